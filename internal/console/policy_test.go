package console_test

import (
	"html"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestThePolicyIsPreviewedAndNotCopiedIntoANamespace(t *testing.T) {
	tm := rt.NewTeam(t)
	team := func() *pb.Namespace {
		return rt.Call(tm.Client.GetNamespace(tm.AsAdmin, &pb.GetNamespaceRequest{Namespace: "team"})).OK(t)
	}
	admin := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	form := []string{"requireReview", "on", "recordAccess", "on", "hold", "credential", "hold", "hidden-unicode", "checks", "scanner"}
	admin.Post("/ui/policy", form...).Is(200, "8 changes", "team", "Require review")
	if team().GetRequireReview() {
		t.Fatal("the preview changed the policy")
	}
	admin.Post("/ui/policy", "licenses", "typo").Is(400, "not an SPDX ID")
	admin.Post("/ui/policy", append(form, "confirmed", "yes")...).Is(200, "The policy is saved")
	admin.Post("/ui/policy", "etag", "old").Is(409, "Nothing was saved")

	maintainer := consoletest.SignedIn(t, tm.Server, tm.Token(t, "lead", "team", skill.Maintainer))
	maintainer.Get("/ui/policy").Is(200, "Only an admin").Lacks("Preview")
	page := maintainer.Get("/ui/namespaces/team").Is(200, "the policy requires it", "The policy also requires scanner")
	// A browser sends no box that is disabled.
	maintainer.Post("/ui/namespaces/team", "was", html.UnescapeString(page.Find(`name="was" value="([^"]*)"`)), "checks", "evals",
		"hold", page.Find(`type="hidden" name="hold" value="([^"]*)"`)).Is(200, "The settings are saved")

	admin.Post("/ui/policy", "confirmed", "yes").Is(200, "The policy is saved")
	ns := team()
	rt.WantList(t, append(ns.GetHoldRules(), ns.GetRequiredChecks()...), "credential", "evals")
	if ns.GetRequireReview() || ns.GetRecordAccess() {
		t.Errorf("the namespace has kept the policy: %v", ns)
	}
}
