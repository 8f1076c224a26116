package registry_test

import (
	"context"
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/registrytest"
)

func (tm *team) include(ctx context.Context, namespace string, names ...string) rt.Result[*pb.Namespace] {
	return rt.Call(tm.Client.UpdateNamespace(ctx, &pb.UpdateNamespaceRequest{Namespace: namespace, Includes: &pb.Names{Names: names}}))
}

func TestIncludes(t *testing.T) {
	tm := newTeam(t)
	tm.Namespace(t, "secret")
	for _, name := range []string{"company", "behind-secret"} {
		rt.Call(tm.Client.CreateNamespace(tm.admin, &pb.CreateNamespaceRequest{Name: name, Public: true})).OK(t)
	}
	for _, s := range [][2]string{
		{"team", "notes"}, {"company", "notes"}, {"company", "travel"}, {"default", "travel"}, {"default", "basics"},
		{"secret", "plans"}, {"behind-secret", "hint"},
	} {
		tm.Publish(t, s[0], s[1], "A skill.", "from "+s[0])
	}
	tm.include(tm.admin, "team", "secret", "company").OK(t)
	tm.include(tm.admin, "company", "default", "team").OK(t) // A cycle does no harm.
	tm.include(tm.admin, "secret", "behind-secret").OK(t)

	tm.serves("notes", "from team")
	tm.serves("travel", "from company")
	tm.serves("basics", "from default")
	tm.load(tm.reader, "plans").Fails(t, codes.NotFound, "no skill")
	tm.load(tm.reader, "hint").Fails(t, codes.NotFound, "no skill")
	tm.load(tm.admin, "plans").OK(t)
	wantList(t, tm.listed(tm.reader, &pb.ListSkillsRequest{Namespace: "team", PageSize: 1}), "default/basics", "team/notes", "company/travel")
	wantList(t, tm.listed(tm.reader, &pb.ListSkillsRequest{Namespace: "team", OwnOnly: true}), "team/notes")
	wantList(t, tm.listed(t.Context(), &pb.ListSkillsRequest{Namespace: "-", PageSize: 2}),
		"default/basics", "behind-secret/hint", "company/notes", "company/travel", "default/travel")

	// A write never reaches through, and a proposal hides nothing from anyone's agent.
	rt.Call(tm.Client.DeleteSkill(tm.admin, &pb.DeleteSkillRequest{Namespace: "team", Name: "travel"})).Fails(t, codes.NotFound, "no skill")
	rt.Call(tm.Client.PublishSkill(tm.proposer, rt.Inline("team", "travel", "A skill.", "proposed"))).OK(t)
	if got := tm.load(tm.maintainer, "travel@1").OK(t).GetInstructions(); got != "from company" {
		t.Errorf("a maintainer's agent got %q", got)
	}
	// Quarantining the team's own skill must not quietly swap in another.
	tm.setStatus(tm.maintainer, "1", "quarantined").OK(t)
	tm.load(tm.reader, "notes").Fails(t, codes.FailedPrecondition, "no default revision")

	// A maintainer can neither see, add nor remove an include that it may not read.
	logged := rt.Call(tm.Client.ListAuditEvents(tm.maintainer, &pb.ListAuditEventsRequest{Namespace: "team", Action: "namespace.update"})).OK(t)
	wantList(t, []string{logged.GetEvents()[0].GetDetails()["includes"]}, "company")
	tm.include(tm.maintainer, "team", "secret").Fails(t, codes.NotFound, "secret")
	wantList(t, tm.include(tm.maintainer, "team", "default").OK(t).GetIncludes(), "default")
	wantList(t, rt.Call(tm.Client.GetNamespace(tm.admin, &pb.GetNamespaceRequest{Namespace: "team"})).OK(t).GetIncludes(), "secret", "default")
}

func TestNamespaceLife(t *testing.T) {
	tm := newTeam(t)
	remove := func(name string) error {
		_, err := tm.Client.DeleteNamespace(tm.admin, &pb.DeleteNamespaceRequest{Namespace: name})
		return err
	}
	rt.Call(tm.Client.CreateNamespace(tm.admin, &pb.CreateNamespaceRequest{Name: "team"})).Fails(t, codes.AlreadyExists, "team")
	rt.Call(tm.Client.CreateNamespace(tm.admin, &pb.CreateNamespaceRequest{Name: "Team A"})).Fails(t, codes.InvalidArgument, "lower-case")
	rt.Call(0, remove("default")).Fails(t, codes.FailedPrecondition, "cannot be deleted")

	// A namespace made again under an old name honours none of the old tokens.
	rt.Call(0, remove("team")).OK(t)
	tm.Namespace(t, "team")
	rt.Call(tm.Client.GetNamespace(tm.maintainer, &pb.GetNamespaceRequest{Namespace: "team"})).Fails(t, codes.NotFound, "team")

	tm.publish(tm.admin, "one")
	rt.Call(0, remove("team")).Fails(t, codes.FailedPrecondition, "holds skills")

	tm.Publish(t, "default", "basics", "A skill.", "text")
	load := &pb.LoadSkillRequest{Namespace: "default", Ref: "basics"}
	rt.Call(tm.Client.LoadSkill(t.Context(), load)).OK(t)
	etag := rt.Call(tm.Client.GetNamespace(tm.admin, &pb.GetNamespaceRequest{Namespace: "default"})).OK(t).GetEtag()
	private := &pb.UpdateNamespaceRequest{Namespace: "default", Public: new(false), Etag: etag}
	rt.Call(tm.Client.UpdateNamespace(tm.admin, private)).OK(t)
	rt.Call(tm.Client.UpdateNamespace(tm.admin, private)).Fails(t, codes.Aborted, "changed")
	rt.Call(tm.Client.LoadSkill(t.Context(), load)).Fails(t, codes.NotFound, "default")
}

func TestListPagesByKey(t *testing.T) {
	tm := newTeam(t)
	publish := func(name string, even bool) {
		req := rt.Inline("team", name, "A skill.", "text")
		req.Labels = map[string]string{"even": fmt.Sprint(even)}
		rt.Call(tm.Client.PublishSkill(tm.publisher, req)).OK(t)
	}
	for i := range 6 {
		publish(fmt.Sprint("s", i), i%2 == 0)
	}
	req := &pb.ListSkillsRequest{Namespace: "team", PageSize: 2, Labels: map[string]string{"even": "true"}}
	token := rt.Call(tm.Client.ListSkills(tm.reader, req)).OK(t).GetNextPageToken()

	// What comes and goes before the key does not shift the next page.
	publish("a", true)
	rt.Call(tm.Client.DeleteSkill(tm.admin, &pb.DeleteSkillRequest{Namespace: "team", Name: "s2"})).OK(t)
	req.PageToken = token
	wantList(t, tm.listed(tm.reader, req), "team/s4")

	for _, forged := range []string{"abc", "!", token[:len(token)-2], "A" + token} {
		req.PageToken = forged
		rt.Call(tm.Client.ListSkills(tm.reader, req)).Fails(t, codes.InvalidArgument, "pageToken")
	}
	rt.Call(tm.Client.ListSkills(tm.reader, &pb.ListSkillsRequest{Namespace: "team", PageToken: token})).Fails(t, codes.InvalidArgument, "pageToken")
	rt.Call(tm.Client.ListSkills(tm.reader, &pb.ListSkillsRequest{Namespace: "team", PageSize: -1})).Fails(t, codes.InvalidArgument, "negative")
}
