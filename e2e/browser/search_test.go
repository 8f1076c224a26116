package browser

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// searcher is a browser at the home page of a registry that has two pages of skills.
func searcher(t *testing.T) *browser {
	t.Helper()
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	for i := range 30 {
		s.Publish(t, "default", fmt.Sprintf("chore-%02d", i), "Does a chore.", "Do it.")
	}
	s.Publish(t, "default", "postgres", "Tunes a postgres database.", "Add an index.")
	s.Publish(t, "default", "refunds", "Refunds an order.", "Be kind.")
	b := newBrowser(t, s)
	b.open("/")
	b.press("#search [name=q]")
	return b
}

func (b *browser) keys(keys string) {
	b.t.Helper()
	b.do("press keys", chromedp.KeyEvent(keys))
}

// searchFor replaces the words in the box, and waits for their results.
func (b *browser) searchFor(words string) {
	b.t.Helper()
	b.eval(`(box => (box.focus(), box.select()))(document.querySelector("#search [name=q]"))`)
	b.keys(words)
	b.sees("#results h2", "“"+words+"”")
}

// step goes through the history, and waits for the page.
func (b *browser) step(by int) {
	b.t.Helper()
	b.follow("step through the history", chromedp.Evaluate[chromedp.Void](fmt.Sprintf("setTimeout(() => history.go(%d))", by)))
}

func TestBackReturnsToThePreviousSearch(t *testing.T) {
	b := searcher(t)
	b.eval("window.entries = history.length")
	for i, key := range "order" {
		b.keys(string(key))
		b.sees("#results h2", "“"+"order"[:i+1]+"”")
	}
	time.Sleep(1100 * time.Millisecond) // The pause in which someone reads the results.
	b.searchFor("tunes")
	b.keys(kb.Enter)
	b.sees("#results:not([aria-busy]) h2", "“tunes”")
	b.keys(" database")
	b.sees("#results h2", "“tunes database”")
	b.has("history.length - entries", "3")

	for _, words := range []string{"tunes", "order"} {
		b.step(-1)
		b.sees("#results h2", "“"+words+"”")
		b.holds("q", words)
	}
	b.step(-1)
	b.sees("#results h2", "Skills by name")
	b.step(1)
	b.sees("#results h3", "refunds")
}

func TestSearchAsTypedHoldsForOneSearch(t *testing.T) {
	b := searcher(t)
	b.searchFor("postgers")
	b.click("#corrected a")
	b.click(`[aria-label=Namespace] a[href*="namespace=default"]`)
	b.sees("#verbatim", "as typed")
	b.searchFor("refnuds")
	b.click(`[aria-label=State] a[href*="state=active"]`)
	b.has(`document.querySelector("#corrected b")?.textContent`, "refunds")
}

func TestResultsByKeyboard(t *testing.T) {
	b := searcher(t)
	// Results wait until the test lets them through.
	b.eval(`(real => window.fetch = (...args) => window.gate.then(() => real(...args)))(fetch)`)
	hold := func() { b.eval(`window.gate = new Promise((open) => (window.release = open))`) }
	hold()
	b.keys("order" + kb.ArrowDown)
	b.eval("release()")
	b.sees("#results h2", "“order”")
	b.has("document.activeElement.textContent", "refunds")

	hold()
	b.keys(kb.ArrowUp + kb.End + " tunes")
	b.eval(`document.querySelector("#results h3 a").focus()`) // As Tab would.
	b.eval("release()")
	b.sees("#results h2", "“order tunes”")
	b.has(`document.activeElement === document.querySelector("#results h3 a")`, "true")

	b.searchFor("chore")
	b.keys(kb.Tab + kb.Tab + kb.Enter + kb.Tab)
	b.has("document.activeElement.textContent", "Next →")
	b.follow("turn the page", chromedp.KeyEvent(kb.Enter))
	b.sees(".pager", "Page 2")
}
