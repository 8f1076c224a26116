package browser

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testenv"
)

// screenshotsVariable may name a folder, which then gets a picture of every page in every view.
const screenshotsVariable = "SKILLREG_TEST_SCREENSHOTS"

// notPages are the console's GET routes that have no page to look at.
var notPages = map[string]string{
	"GET /ui/static/{name}":                                       "files that pages load",
	"GET /ui/oidc/start":                                          "a redirect",
	"GET /ui/oidc/callback":                                       "a redirect",
	"GET /ui/results":                                             "a part of the home page",
	"GET /ui/skills/{namespace}/{ref}/raw/{path...}":              "a download",
	"GET /ui/skills/{namespace}/{ref}/archive":                    "a download",
	"GET /ui/namespaces/{namespace}/sets/{name}/report/cyclonedx": "a download",
}

// TestEveryPage holds each page of the console, wide and narrow, light and dark, to WCAG 2.2 AA
// and axe-core's best practices, and checks that nothing runs off the screen. A new page needs
// a stop in [showcase.tour].
func TestEveryPage(t *testing.T) {
	t.Parallel()
	sc := newShowcase(t)
	in, b := newInspector(t), newBrowser(t, sc.Server)
	routes := http.NewServeMux()
	for _, pattern := range sc.Edge().Routes() {
		routes.Handle(pattern, http.NotFoundHandler())
	}
	seen, tour, made, signedIn := map[string]bool{}, sc.tour(), 0, ""
	for _, stop := range tour {
		t.Run(stop.name, func(t *testing.T) {
			b := &browser{t, b.ctx, b.base, b.files}
			if made++; stop.as != signedIn {
				b.become(stop.as, sc.tokens[stop.as])
				signedIn = stop.as
			}
			if b.open(stop.path); stop.then != nil {
				stop.then(b)
			}
			template := b.eval("document.documentElement.dataset.template")
			if template != stop.template {
				t.Fatalf("this is the page %q, not %q:\n%.700s", template, stop.template, b.eval("document.body.innerText"))
			}
			if stop.then == nil {
				_, pattern := routes.Handler(httptest.NewRequest(http.MethodGet, stop.path, nil))
				seen[pattern] = true
			}
			seen[template+".html"] = true
			for _, fault := range in.inspect(b, stop.name) {
				t.Error(fault)
			}
		})
	}
	if made < len(tour) { // -run chose only some.
		return
	}
	for _, pattern := range sc.Edge().Routes() {
		if (pattern == "GET /{$}" || strings.HasPrefix(pattern, "GET /ui/")) && !seen[pattern] && notPages[pattern] == "" {
			t.Errorf("the tour does not visit the route %s", pattern)
		}
	}
	for _, file := range rt.Call(os.ReadDir("../../internal/console/templates")).OK(t) {
		if !strings.HasPrefix(file.Name(), "shared-") && !seen[file.Name()] {
			t.Errorf("the tour does not visit the template %s", file.Name())
		}
	}
}

func TestInspectionFindsPlantedFaults(t *testing.T) {
	t.Parallel()
	in, b := newInspector(t), newBrowser(t, rt.New(t, rt.KeywordsOnly))
	in.screenshots = ""
	b.open("/ui/signin")
	b.eval(`document.querySelector("main").insertAdjacentHTML("beforeend",
		"<details><summary class=button>More</summary><input></details>" +
		"<p id=dark>Only for a light page</p><div class=table tabindex=0><p id=wide>Too wide for a phone</p></div>")`)
	b.eval(`(document.getElementById("dark").style.color = "#222", document.getElementById("wide").style.width = "600px")`)
	var got []string
	for _, fault := range in.inspect(b, "planted") {
		got = append(got, strings.Join(strings.Split(fault, ": ")[:2], ": "))
	}
	rt.WantList(t, got, "wide-light, wide-dark, narrow-dark, narrow-light: label",
		"wide-dark, narrow-dark: color-contrast", "narrow-dark, narrow-light: off-screen")
}

// become signs in as someone else, or with no token signs out.
func (b *browser) become(principal, token string) {
	b.t.Helper()
	if b.open("/ui/signin"); token == "" {
		b.click(".account button")
	} else {
		b.signIn(token, principal)
	}
}

// inspector runs testdata/inspect.js on pages.
type inspector struct{ script, screenshots string }

func newInspector(t *testing.T) *inspector {
	t.Helper()
	in := &inspector{screenshots: os.Getenv(screenshotsVariable)}
	for _, path := range []string{filepath.Join(testenv.Node(t, "testdata"), "node_modules/axe-core/axe.min.js"), "testdata/inspect.js"} {
		in.script += string(rt.Call(os.ReadFile(path)).OK(t)) + ";\n"
	}
	if in.screenshots != "" {
		rt.Call(0, os.MkdirAll(in.screenshots, 0o755)).OK(t)
	}
	return in
}

// view is a width of screen and a colour scheme.
type view struct {
	size   string
	width  int64
	scheme string
}

var views = []view{{"wide", 1280, "light"}, {"wide", 1280, "dark"}, {"narrow", 375, "dark"}, {"narrow", 375, "light"}}

func (b *browser) show(v view) {
	b.t.Helper()
	b.do("change the view", chromedp.EmulateViewport(v.width, 900), chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
		scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: v.scheme}}
		_, err := cdp.Call(ctx, t, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: scheme})
		return err
	}))
	// The page's script hears of the change as the next frame is drawn.
	result(b, chromedp.Evaluate[float64]("new Promise(requestAnimationFrame)", chromedp.EvalAwaitPromise))
}

// inspect returns the faults of the page that is open, each after the views that have it.
func (in *inspector) inspect(b *browser, name string) (faults []string) {
	b.t.Helper()
	result(b, chromedp.Evaluate[bool](in.script+"true"))
	where := map[string][]string{}
	for _, v := range views {
		label := v.size + "-" + v.scheme
		if b.show(v); in.screenshots != "" {
			picture := result(b, chromedp.FullScreenshot(100))
			rt.Call(0, os.WriteFile(filepath.Join(in.screenshots, name+"."+label+".png"), picture, 0o644)).OK(b.t)
		}
		for _, fault := range result(b, chromedp.Evaluate[[]string]("inspect()", chromedp.EvalAwaitPromise)) {
			if where[fault] = append(where[fault], label); !slices.Contains(faults, fault) {
				faults = append(faults, fault)
			}
		}
	}
	b.show(views[0])
	for i, fault := range faults {
		faults[i] = fmt.Sprintf("%s: %s", strings.Join(where[fault], ", "), fault)
	}
	return faults
}

// result runs an action that has a value.
func result[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return rt.Call(chromedp.Run(ctx, action)).OK(b.t)
}
