package browser

import (
	"slices"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestCancellingAQuestionKeepsWhatWasTyped(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "One.")
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", RecordAccess: new(true)})).OK(t)
	b := newBrowser(t, tm.Server)
	b.open("/ui/signin")
	b.signIn(tm.AdminToken, "admin")

	for _, form := range []struct {
		page, untick, button string
		// fields alternate names and values.
		fields []string
	}{
		{notesPage + "/manage", "", quarantine, []string{"reason", "It leaks."}},
		{notesPage + "/manage", "", recall, []string{"reason", "It leaks."}},
		{notesPage + "/manage", "", saveState, []string{"state", "disabled", "labels", "tier=1"}},
		{notesPage + "/manage", "", `form[action$="/rename"] button`, []string{"newName", "minutes"}},
		{"/ui/namespaces/team", "[name=recordAccess]", "main .primary", []string{"description", "Our own skills."}},
		{"/ui/policy", "", "main .primary", []string{"checks", "scanner"}},
	} {
		if b.open(form.page); form.untick != "" {
			b.press(form.untick)
		}
		for pair := range slices.Chunk(form.fields, 2) {
			b.set(pair[0], pair[1])
		}
		b.click(form.button)
		b.click("[name=confirmed] + a")
		for pair := range slices.Chunk(form.fields, 2) {
			b.holds(pair[0], pair[1])
		}
	}
	tm.Serves("notes", "One.")
}
