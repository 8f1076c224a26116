package webhooks_test

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestTextSpellsOutEscapeAndDirectionCharacters(t *testing.T) {
	to := rt.NewReceiver(t)
	tm := rt.NewTeam(t, rt.Allow(to.URL))
	add(t, tm, to, "revision")
	tm.PublishNotes(tm.AsPublisher, "one")
	const reason = "\x1b[2Jred\u009b \u202Egnp.exe\u2066\u200F\U000E0041 👩\u200D💻"
	rt.Call(tm.Client.SetRevisionStatus(tm.AsMaintainer, &pb.SetRevisionStatusRequest{
		Namespace: "team", Name: "notes", Revision: "1", Status: "yanked", Reason: reason,
	})).OK(t)

	got := to.Await(t, "revision.yank", 1)[0]
	want := `maintainer yanked notes@1 in team (reason: \x1b[2Jred\u009b \u202egnp.exe\u2066\u200f\U000e0041 ` + "👩\u200D💻)"
	if got.Text != want {
		t.Errorf("the text is %q, want %q", got.Text, want)
	}
	if got.Data.Details["reason"] != reason {
		t.Errorf("the data, which is for programs, has the reason %q", got.Data.Details["reason"])
	}
}
