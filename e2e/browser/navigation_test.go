package browser

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/registry/access/oidc/oidctest"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestBrowserSignsOnAndSearchesUnderAProxysPath(t *testing.T) {
	t.Parallel()
	provider := oidctest.Listen(t)
	s := rt.BehindProxy(t, true, rt.KeywordsOnly, func(c *daemon.Config) {
		c.OIDC = daemon.OIDCConfig{Issuers: []string{provider.Issuer}, ClientID: oidctest.ClientID, ClientSecret: oidctest.ClientSecret}
	})
	provider.Serve(t, s.Config.PublicURL+"/ui/oidc/callback")
	s.Publish(t, "default", "refunds", "Refunds an order.", "Be kind.")
	b := newBrowser(t, s)
	b.base = s.Config.PublicURL
	b.open("/")
	b.typeInto("[name=q]", "order")
	b.sees("#results h2", "“order”")
	if got := b.eval("location.href"); got != b.base+"/?q=order" {
		t.Errorf("the address is %s", got)
	}
	b.click("#results h3 a")
	b.click(".account a")
	b.click(`a[href*="/ui/oidc/start"]`)
	b.typeInto("[name=login]", "finance")
	b.click("button")
	b.sees(".account", "finance")
	b.sees(".prose", "Be kind.")
	b.click(".account button")
	b.sees(".flash", "signed out")
}

func TestASessionThatEndsKeepsWhatWasTyped(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	token := rt.Call(tm.Client.CreateToken(tm.AsAdmin, &pb.CreateTokenRequest{
		Principal: "rita", Grants: []*pb.Grant{{Namespace: "team", Role: "reader"}},
	})).OK(t)
	b := newBrowser(t, tm.Server)
	b.open("/ui/signin")
	b.signIn(token.Secret, "rita")
	b.typeInto("#search [name=q]", "notes"+kb.Enter)
	b.sees("#results h2", "“notes”")
	b.has("document.activeElement.name", "q")
	rt.Call(tm.Client.RevokeToken(tm.AsAdmin, &pb.RevokeTokenRequest{Id: token.Token.Id})).OK(t)
	b.follow("search on", chromedp.KeyEvent("x"))
	b.sees("main", "Your session has ended")
	b.holds("next", "/?q=notesx")
}

func TestFiltersAndHeadingLinksOnANarrowScreen(t *testing.T) {
	tm := rt.NewTeam(t)
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	tm.PublishNotes(tm.AsAdmin, "[a](#Café-à-emporter) [b](#安装) [c](#max_size) [d](#安装-1)\n\n"+
		"# Café à *emporter*!\n\n# 安装\n\n# `max_size`\n\n# 安装")
	v.Post(notes+"/edit", "state", "active", "labels", "tier=1")
	v.Get("/?namespace=team").Is(200, "namespace: team ×")
	b := user(t, tm.Server, "ann")
	b.do("narrow", chromedp.EmulateViewport(375, 700))
	b.open("/?namespace=team")
	b.press(".facets > summary")
	b.click(".labels a")
	b.has(`[...document.querySelectorAll("#filters .chip")].filter((e) => e.checkVisibility()).map((e) => e.innerText)`,
		"namespace: team ×,label: tier=1 ×")
	b.open(notes)
	b.has(`document.querySelector(".finder input").checkVisibility()`, "true")
	b.has(`[...document.querySelectorAll(".prose a")].map((a) => (a.click(), `+
		`[...document.querySelectorAll(".prose h1")].indexOf(document.querySelector(":target"))))`, "0,1,2,3")
}
