package sets_test

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// newTeamWithVault returns a team that includes the namespace "vault", which only the admin may read.
func newTeamWithVault(t *testing.T) team {
	tm := newTeam(t)
	tm.Namespace(t, "vault")
	includes := &pb.UpdateNamespaceRequest{Namespace: "team", Includes: &pb.Names{Names: []string{"vault"}}}
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, includes)).OK(t)
	tm.PublishNotes(tm.AsAdmin, "one")
	tm.Publish(t, "vault", "classified", "d", "one")
	return tm
}

func (tm team) putRule(ctx context.Context, name string, rule *pb.SetRule, follow bool) rt.Result[*pb.SetOutcome] {
	request := &pb.PutSetRequest{Namespace: "team", Name: name, Rule: rule, Refresh: rule == nil, Follow: &follow}
	return rt.Call(tm.Client.PutSet(ctx, request))
}

func TestNobodyChangesMembersThatTheyCannotSee(t *testing.T) {
	tm := newTeamWithVault(t)
	tm.put(tm.AsAdmin, "prod", "notes").OK(t)
	tm.put(tm.AsAdmin, "prod", "notes", "classified").OK(t)
	tm.put(tm.AsAdmin, "plain", "notes").OK(t)
	tm.Publish(t, "vault", "classified", "d", "two")
	tm.put(tm.AsAdmin, "staging", "notes", "classified").OK(t)

	for _, dryRun := range []bool{true, false} {
		put := func(request *pb.PutSetRequest) error {
			request.Namespace, request.ValidateOnly = "team", dryRun
			_, err := tm.Client.PutSet(tm.AsPublisher, request)
			return err
		}
		promote := func(from, to string) error {
			request := &pb.PromoteSetRequest{Namespace: "team", Name: to, From: from, ValidateOnly: dryRun}
			_, err := tm.Client.PromoteSet(tm.AsPublisher, request)
			return err
		}
		_, rollback := tm.Client.RollbackSet(tm.AsPublisher, &pb.RollbackSetRequest{Namespace: "team", Name: "prod", ValidateOnly: dryRun})
		_, deletion := tm.Client.DeleteSet(tm.AsMaintainer, &pb.DeleteSetRequest{Namespace: "team", Name: "prod"})
		for what, err := range map[string]error{
			"a put that removes":        put(&pb.PutSetRequest{Name: "prod", Rule: &pb.SetRule{All: true}}),
			"a refresh":                 put(&pb.PutSetRequest{Name: "prod", Refresh: true}),
			"following, when current":   put(&pb.PutSetRequest{Name: "staging", Refresh: true, Follow: new(true)}),
			"a promotion that updates":  promote("staging", "prod"),
			"a promotion that removes":  promote("plain", "prod"),
			"a promotion that adds":     promote("staging", "plain"),
			"a promotion to a new set":  promote("staging", "copy"),
			"a rollback":                rollback,
			"deleting the set outright": deletion,
		} {
			t.Run(what, func(t *testing.T) {
				rt.Call(0, err).Fails(t, codes.PermissionDenied, "may not read")
				if err != nil && (strings.Contains(err.Error(), "classified") || strings.Contains(err.Error(), "vault")) {
					t.Errorf("the refusal names what is hidden: %v", err)
				}
			})
		}
	}
	rt.WantList(t, members(tm.get(tm.AsAdmin, "prod")), "classified@1", "notes@1")

	// A change that leaves the hidden members alone is the publisher's to make.
	tm.PublishNotes(tm.AsPublisher, "two")
	tm.putRule(tm.AsPublisher, "staging", nil, false).OK(t)
	rt.WantList(t, members(tm.get(tm.AsAdmin, "staging")), "classified@2", "notes@2")
	tm.putRule(tm.AsPublisher, "plain", nil, true).OK(t)
}

func TestAFollowingSetUpdatesItsHiddenMembers(t *testing.T) {
	tm := newTeamWithVault(t)
	tm.putRule(tm.AsAdmin, "prod", &pb.SetRule{All: true}, true).OK(t)
	tm.Publish(t, "vault", "classified", "d", "two")
	tm.putRule(tm.AsPublisher, "prod", nil, true).OK(t)
	tm.Publish(t, "vault", "classified", "d", "three")
	rt.WantList(t, members(tm.get(tm.AsAdmin, "prod")), "classified@3", "notes@1")
}

func TestARefusedRefreshDoesNotQuoteAHiddenRule(t *testing.T) {
	tm := newTeamWithVault(t)
	label := &pb.UpdateSkillRequest{Namespace: "vault", Name: "classified", Labels: map[string]string{"project": "merger"}}
	rt.Call(tm.Client.UpdateSkill(tm.AsAdmin, label)).OK(t)
	tm.putRule(tm.AsAdmin, "prod", &pb.SetRule{Labels: label.Labels}, false).OK(t)
	label.Labels = map[string]string{"project": "none"}
	rt.Call(tm.Client.UpdateSkill(tm.AsAdmin, label)).OK(t)
	_, err := tm.Client.PutSet(tm.AsPublisher, &pb.PutSetRequest{Namespace: "team", Name: "prod", Refresh: true})
	if err == nil || strings.Contains(err.Error(), "merger") {
		t.Errorf("got %v", err)
	}
}
