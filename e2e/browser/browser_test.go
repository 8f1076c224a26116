package browser

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testenv"
)

// patience is how long one step may take on a loaded machine.
const patience = 3 * time.Minute

// browser is a tab of a real headless Chromium.
type browser struct {
	t    *testing.T
	ctx  context.Context
	base string
	// files is the folder that it uploads from.
	files string
}

func newBrowser(t *testing.T, s *registrytest.Server, more ...chromedp.ExecAllocatorOption) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Chromium(t)), chromedp.WindowSize(1280, 900),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(patience))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(options, more...)...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	return &browser{t, ctx, s.URL(), t.TempDir()}
}

func (b *browser) do(what string, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do("open "+path, chromedp.Navigate(b.base+path))
}

// follow does something that leads to another page, and waits for that page.
func (b *browser) follow(what string, step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if _, err := chromedp.RunResponse(ctx, step); err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.follow("click "+selector, chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) typeInto(selector, text string) {
	b.t.Helper()
	b.do("type into "+selector, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// eval returns the value of a JavaScript expression, as text.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return registrytest.Call(chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))).OK(b.t)
}

// sees waits until the first element that a selector finds holds some text.
func (b *browser) sees(selector, want string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		// A look fails if the page is replaced at that moment, and is then tried again.
		ctx, cancel := context.WithDeadline(b.ctx, deadline)
		got, err := chromedp.Run(ctx, chromedp.Evaluate[string](fmt.Sprintf("String(document.querySelector(%q)?.textContent)", selector)))
		if cancel(); err == nil && strings.Contains(got, want) {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("%s holds %q (%v), want %q; the page says:\n%.1500s", selector, got, err, want, b.eval("document.body.innerText"))
		}
	}
}

func (b *browser) signIn(token, principal string) {
	b.t.Helper()
	b.typeInto("[name=token]", token)
	b.click("main button")
	b.sees(".account", principal)
}

// choose picks a file. One of the same name as before is that file, edited.
func (b *browser) choose(name string, content []byte) {
	b.t.Helper()
	b.do("choose "+name, chromedp.SetUploadFiles(chromedp.CSS("[name=package]"), []string{b.save(name, content)}))
}

func (b *browser) save(name string, content []byte) string {
	b.t.Helper()
	path := filepath.Join(b.files, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		b.t.Fatal(err)
	}
	return path
}

// user is a browser in which a maintainer of the namespace "team" has signed in.
func user(t *testing.T, s *registrytest.Server, principal string) *browser {
	t.Helper()
	b := newBrowser(t, s)
	b.open("/ui/signin")
	b.signIn(s.Token(t, principal, "team", skill.Maintainer), principal)
	return b
}

// set replaces what a field holds.
func (b *browser) set(name, value string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`document.querySelector("main [name=%s]").value = %q`, name, value))
}

// press clicks something that does not leave the page.
func (b *browser) press(selector string) {
	b.t.Helper()
	b.do("press "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// has checks the value of a JavaScript expression.
func (b *browser) has(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func (b *browser) holds(name, want string) {
	b.t.Helper()
	b.has(fmt.Sprintf(`document.querySelector("main [name=%s]").value`, name), want)
}
