package browser

import (
	"testing"

	"github.com/chromedp/chromedp"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestASetsPreviewSurvivesBackAndCancel(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	tm.PutSet("prod", "notes")
	tm.PublishNotes(tm.AsAdmin, "two")
	tm.PutSet("staging", "notes")
	tm.Publish(t, "team", "tea", "Brews tea.", "Boil.")
	// A page that the browser has kept in memory would come back whatever the console does.
	b := newBrowser(t, tm.Server, chromedp.Flag("disable-back-forward-cache", true))
	b.open("/ui/signin")
	b.signIn(tm.AdminToken, "admin")

	b.open("/ui/namespaces/team/sets/staging")
	b.typeInto("[name=to]", "prdo")
	b.click("form[action$=promote] button")
	b.sees("main", "close to that of team.prod,")
	b.click("[name=cancel]")
	b.holds("to", "prdo")
	b.set("to", "prod")
	b.click("form[action$=promote] button")
	b.typeInto("[name=message]", "After a look.")
	b.click(".changes a[href*=diff]")
	b.sees(".diff", "two")
	b.eval("history.back()")
	b.sees("h1", "Promote version 1 of team.staging to team.prod")
	b.holds("message", "After a look.")
	b.click("main button.primary")
	b.sees("#history", "After a look.")
	if got := tm.ServedThrough("team.prod", "notes"); got != 2 {
		t.Errorf("production serves revision %d", got)
	}

	b.set("refs", "notes@1\ntea")
	b.press("[name=follow]")
	b.click("#form-put button")
	b.typeInto("[name=message]", "Tea too.")
	b.click("[name=cancel]")
	b.holds("refs", "notes@1\ntea")
	b.has(`document.querySelector("[name=follow]").checked`, "true")
	b.click("#form-put button")
	b.holds("message", "Tea too.")
	b.click("main button.primary")
	b.sees(`[data-skill=tea][data-served="1"]`, "Revision 1")
}
