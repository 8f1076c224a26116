package browser

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// A browser sends no box that is disabled, which must not pass for one that was cleared.
func TestSavingANamespaceUnderAPolicyKeepsItsOwnSettings(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.RequireReview()
	b := newBrowser(t, tm.Server)
	b.open("/ui/signin?next=/ui/policy")
	b.signIn(tm.AdminToken, "admin")
	b.eval(`document.querySelectorAll("main [type=checkbox]").forEach(box => box.checked = true)`)
	b.typeInto("[name=licenses]", "MIT, Apache-2.0")
	b.typeInto("[name=checks]", "scanner")
	b.click("main .primary")
	b.sees("#changes", "Apache-2.0, MIT")
	b.click("main .primary")
	b.sees(".flash", "The policy is saved.")

	b.open("/ui/namespaces/team")
	b.typeInto("[name=description]", "Our skills.")
	b.click("main .primary")
	b.sees(".flash", "The settings are saved.")

	tm.SetPolicy(&pb.UpdatePolicyRequest{RequireReview: new(false), RecordAccess: new(false), HoldRules: &pb.Names{}})
	ns := rt.Call(tm.Client.GetNamespace(tm.AsAdmin, &pb.GetNamespaceRequest{Namespace: "team"})).OK(t)
	if rt.WantList(t, ns.GetHoldRules(), "credential"); !ns.GetRequireReview() || ns.GetRecordAccess() {
		t.Errorf("the namespace's own settings are now %v", ns)
	}
}
