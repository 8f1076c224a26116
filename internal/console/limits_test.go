package console_test

import (
	"html"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestALongAddressIsRefusedAndNotRepeated(t *testing.T) {
	tm := rt.NewTeam(t)
	page := consoletest.SignedIn(t, tm.Server, tm.AdminToken).Get("/?q="+strings.Repeat("a", 20_000)).Is(400, "more than 16 KiB")
	if len(page.HTML) > 10_000 {
		t.Errorf("the page has %d bytes", len(page.HTML))
	}
}

func TestOnlyAPrincipalsLatestDraftsAreKept(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "One.")
	cancel := func(v *consoletest.Visitor) string {
		return html.UnescapeString(v.Post(notes+"/rename", "newName", "minutes").Find(`href="([^"]*)">Cancel`))
	}
	admin := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	other := consoletest.SignedIn(t, tm.Server, tm.Token(t, "morgan", "team", "maintainer"))
	others, first, second := cancel(other), cancel(admin), cancel(admin)
	for range 31 {
		cancel(admin)
	}
	admin.Get(first).Is(404, "more than 32 previews ago")
	admin.Get(second).Is(200).Find(`value="(minutes)"`)
	other.Get(others).Is(200).Find(`value="(minutes)"`)
}
