package browser

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestJourneyInBrowser(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t)
	s.Namespace(t, "payments")
	s.Publish(t, "payments", "invoices", "Drafts an invoice from a timesheet.", "Add the tax.")
	if reply := s.HTTP(t, "POST", "/api/v1/namespaces/payments/skills:upload", s.AdminToken,
		string(consoletest.SkillMD("refunds", "# Refunds\n\nRefund up to **50** euros."))); reply.Status != 200 {
		t.Fatal(reply.Body)
	}
	served := func() string {
		return s.HTTP(t, "GET", "/api/v1/namespaces/payments/skills/refunds:load", s.AdminToken, "").Body
	}
	b := newBrowser(t, s)

	b.open("/")
	b.click(".account a")
	b.signIn(s.Token(t, "pat", "payments", skill.Proposer), "pat")
	if cookies := b.eval("document.cookie"); cookies != "" {
		t.Errorf("scripts can read %q", cookies)
	}

	// By keyboard alone, and with no Enter until a result is chosen.
	b.sees("#results h3", "invoices")
	// chromedp types the shortcut's slash even though the page cancels its key press.
	b.do("search", chromedp.KeyEvent("/"+kb.Backspace+"money back"))
	b.sees("#results h2", "“money back”")
	b.sees("#results h3", "refunds")
	b.sees("#results .why", "meaning")
	b.sees("#results .why", "money")
	if query := b.eval("location.search"); query != "?q=money+back" {
		t.Errorf("the address has %q", query)
	}
	b.do("move to the first result", chromedp.KeyEvent(kb.ArrowDown))
	b.follow("open it", chromedp.KeyEvent(kb.Enter))
	b.sees("h1", "refunds")
	b.sees(".prose strong", "50")

	b.click(`header.site a[href="/ui/publish"]`)
	b.eval(fmt.Sprintf(`(() => {
		const dataTransfer = new DataTransfer();
		dataTransfer.items.add(new File([%q], "SKILL.md"));
		document.querySelector(".drop").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
	})()`, "---\nname: refunds\n---\n"))
	b.sees("#report [role=alert]", "description")
	b.choose("SKILL.md", consoletest.SkillMD("refunds", "# Refunds\n\nRefund up to **200** euros. See [the limits](limits.md)."))
	b.sees("#report", "missing-file")
	if strings.Contains(s.HTTP(t, "GET", "/api/v1/namespaces/payments/reviews", s.AdminToken, "").Body, "refunds") {
		t.Error("checking the file stored it")
	}
	b.click("#report button")
	b.sees(".flash", "Revision 2 is sent for review")
	if !strings.Contains(served(), "**50**") {
		t.Errorf("before review, agents get %s", served())
	}

	b.click(".account button")
	b.signIn(s.Token(t, "morgan", "payments", skill.Maintainer), "morgan")
	b.click(`header.site a[href="/ui/reviews"]`)
	b.click(".rows h3 a")
	b.sees(".diff .added", "**200**")
	b.typeInto("[name=comment]", "Agreed with finance")
	b.click("[value=approve]")
	b.sees(".flash", "Revision 2 is approved")
	b.sees("main", "From revision 1 to 2")
	b.sees("main", "reviewed by morgan")
	b.sees(".diff .removed", "8Refund up to **50** euros.") // With its line number.
	b.sees(".diff .added", "8Refund up to **200** euros.")
	if !strings.Contains(served(), "**200**") {
		t.Errorf("after review, agents get %s", served())
	}
}
