package access_test

import (
	"context"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func include(tm *rt.Team, ctx context.Context, namespace string, names ...string) rt.Result[*pb.Namespace] {
	return rt.Call(tm.Client.UpdateNamespace(ctx, &pb.UpdateNamespaceRequest{Namespace: namespace, Includes: &pb.Names{Names: names}}))
}

func TestIncludes(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Namespace(t, "secret")
	for _, name := range []string{"company", "behind-secret"} {
		rt.Call(tm.Client.CreateNamespace(tm.AsAdmin, &pb.CreateNamespaceRequest{Name: name, Public: true})).OK(t)
	}
	for _, s := range [][2]string{
		{"team", "notes"}, {"company", "notes"}, {"company", "travel"}, {"default", "travel"}, {"default", "basics"},
		{"secret", "plans"}, {"behind-secret", "hint"},
	} {
		tm.Publish(t, s[0], s[1], "A skill.", "from "+s[0])
	}
	include(tm, tm.AsAdmin, "team", "secret", "company").OK(t)
	include(tm, tm.AsAdmin, "company", "default", "team").OK(t) // A cycle does no harm.
	include(tm, tm.AsAdmin, "secret", "behind-secret").OK(t)

	tm.Serves("notes", "from team")
	tm.Serves("travel", "from company")
	tm.Serves("basics", "from default")
	tm.Load(tm.AsReader, "plans").Fails(t, codes.NotFound, "no skill")
	tm.Load(tm.AsReader, "hint").Fails(t, codes.NotFound, "no skill")
	tm.Load(tm.AsAdmin, "plans").OK(t)
	rt.WantList(t, tm.Listed(tm.AsReader, &pb.ListSkillsRequest{
		Namespace: "team", PageSize: 1,
	}), "default/basics", "team/notes", "company/travel")
	rt.WantList(t, tm.Listed(tm.AsReader, &pb.ListSkillsRequest{Namespace: "team", OwnOnly: true}), "team/notes")
	rt.WantList(t, tm.Listed(t.Context(), &pb.ListSkillsRequest{Namespace: "-", PageSize: 2}),
		"default/basics", "behind-secret/hint", "company/notes", "company/travel", "default/travel")

	// A write never reaches through, and a proposal hides nothing from anyone's agent.
	rt.Call(tm.Client.DeleteSkill(tm.AsAdmin, &pb.DeleteSkillRequest{Namespace: "team", Name: "travel"})).
		Fails(t, codes.NotFound, "no skill")
	rt.Call(tm.Client.PublishSkill(tm.AsProposer, rt.Inline("team", "travel", "A skill.", "proposed"))).OK(t)
	if got := tm.Load(tm.AsMaintainer, "travel@1").OK(t).GetInstructions(); got != "from company" {
		t.Errorf("a maintainer's agent got %q", got)
	}
	// Quarantining the team's own skill must not quietly swap in another.
	tm.SetStatus(tm.AsMaintainer, "1", "quarantined").OK(t)
	tm.Load(tm.AsReader, "notes").Fails(t, codes.FailedPrecondition, "no current revision")

	// A maintainer can neither see, add nor remove an include that it may not read.
	logged := rt.Call(tm.Client.ListAuditEvents(tm.AsMaintainer, &pb.ListAuditEventsRequest{
		Namespace: "team", Action: "namespace.update",
	})).OK(t)
	rt.WantList(t, []string{logged.GetEvents()[0].GetDetails()["includes"]}, "company")
	include(tm, tm.AsMaintainer, "team", "secret").Fails(t, codes.NotFound, "secret")
	rt.WantList(t, include(tm, tm.AsMaintainer, "team", "default").OK(t).GetIncludes(), "default")
	rt.WantList(t, rt.Call(tm.Client.GetNamespace(tm.AsAdmin, &pb.GetNamespaceRequest{Namespace: "team"})).OK(t).GetIncludes(), "secret",
		"default")
}

func TestNamespaceLife(t *testing.T) {
	tm := rt.NewTeam(t)
	remove := func(name string) error {
		_, err := tm.Client.DeleteNamespace(tm.AsAdmin, &pb.DeleteNamespaceRequest{Namespace: name})
		return err
	}
	rt.Call(tm.Client.CreateNamespace(tm.AsAdmin, &pb.CreateNamespaceRequest{Name: "team"})).Fails(t, codes.AlreadyExists, "team")
	rt.Call(tm.Client.CreateNamespace(tm.AsAdmin, &pb.CreateNamespaceRequest{Name: "Team A"})).Fails(t, codes.InvalidArgument, "lower-case")
	rt.Call(0, remove("default")).Fails(t, codes.FailedPrecondition, "cannot be deleted")

	// A namespace made again under an old name honours none of the old tokens.
	rt.Call(0, remove("team")).OK(t)
	tm.Namespace(t, "team")
	rt.Call(tm.Client.GetNamespace(tm.AsMaintainer, &pb.GetNamespaceRequest{Namespace: "team"})).Fails(t, codes.NotFound, "team")

	tm.PublishNotes(tm.AsAdmin, "one")
	rt.Call(0, remove("team")).Fails(t, codes.FailedPrecondition, "holds skills")

	tm.Publish(t, "default", "basics", "A skill.", "text")
	load := &pb.LoadSkillRequest{Namespace: "default", Ref: "basics"}
	rt.Call(tm.Client.LoadSkill(t.Context(), load)).OK(t)
	etag := rt.Call(tm.Client.GetNamespace(tm.AsAdmin, &pb.GetNamespaceRequest{Namespace: "default"})).OK(t).GetEtag()
	private := &pb.UpdateNamespaceRequest{Namespace: "default", Public: new(false), Etag: etag}
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, private)).OK(t)
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, private)).Fails(t, codes.Aborted, "changed")
	rt.Call(tm.Client.LoadSkill(t.Context(), load)).Fails(t, codes.NotFound, "default")
}
