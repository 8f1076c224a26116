package sets_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/migrations"
)

func (tm team) add(ctx context.Context, name string, refs ...string) rt.Result[*pb.SetOutcome] {
	return rt.Call(tm.Client.EditSet(ctx, &pb.EditSetRequest{Namespace: "team", Name: name, Add: refs}))
}

func (tm team) remove(ctx context.Context, name string, skills ...string) rt.Result[*pb.SetOutcome] {
	return rt.Call(tm.Client.EditSet(ctx, &pb.EditSetRequest{Namespace: "team", Name: name, Remove: skills}))
}

func (tm team) promote(ctx context.Context, from, to string, only ...string) rt.Result[*pb.SetOutcome] {
	return rt.Call(tm.Client.PromoteSet(ctx, &pb.PromoteSetRequest{Namespace: "team", Name: to, From: from, Only: only}))
}

func (tm team) has(name string, want ...string) {
	tm.t.Helper()
	rt.WantList(tm.t, members(tm.get(tm.AsAdmin, name)), want...)
}

func (tm team) include(namespace string, names ...string) {
	tm.t.Helper()
	request := &pb.UpdateNamespaceRequest{Namespace: namespace, Includes: &pb.Names{Names: names}}
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, request)).OK(tm.t)
}

// publish gives each of the team's skills of those names a revision with that text.
func (tm team) publish(text string, names ...string) {
	tm.t.Helper()
	for _, name := range names {
		tm.Publish(tm.t, "team", name, "d", text)
	}
}

func changed(changes []*pb.SetChange) (lines []string) {
	for _, c := range changes {
		lines = append(lines, fmt.Sprintf("%s %d>%d", c.Name, c.From.GetRevision(), c.To.GetRevision()))
	}
	return lines
}

func TestChangingOneSkillMovesNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		change func(team) rt.Result[*pb.SetOutcome]
		want   string
	}{
		"add":     {func(tm team) rt.Result[*pb.SetOutcome] { return tm.add(tm.AsPublisher, "prod", "notes") }, "notes 1>2"},
		"remove":  {func(tm team) rt.Result[*pb.SetOutcome] { return tm.remove(tm.AsPublisher, "prod", "notes") }, "notes 1>0"},
		"promote": {func(tm team) rt.Result[*pb.SetOutcome] { return tm.promote(tm.AsPublisher, "staging", "prod", "notes") }, "notes 1>2"},
	} {
		t.Run(name, func(t *testing.T) {
			tm := newTeamWithVault(t)
			tag := func(revision string) {
				request := &pb.SetTagRequest{Namespace: "team", Name: "tagged", Tag: "stable", Revision: revision}
				rt.Call(tm.Client.SetTag(tm.AsAdmin, request)).OK(t)
			}
			tm.publish("one", "moved", "tagged", "described", "withdrawn")
			tag("1")
			tm.putRule(tm.AsAdmin, "prod", &pb.SetRule{All: true, Refs: []string{"tagged@stable"}}, false).OK(t)
			tm.publish("two", "notes", "moved", "tagged", "newcomer")
			tag("2")
			tm.Publish(t, "vault", "classified", "d", "two")
			describe := &pb.UpdateSkillRequest{Namespace: "team", Name: "described", Description: new("NEW")}
			rt.Call(tm.Client.UpdateSkill(tm.AsAdmin, describe)).OK(t)
			tm.SetStatusOf("withdrawn@1", "quarantined").OK(t)
			tm.putRule(tm.AsAdmin, "staging", &pb.SetRule{All: true}, false).OK(t)

			rt.WantList(t, changed(c.change(tm).OK(t).Changes), c.want)
			diff := rt.Call(tm.Client.DiffSets(tm.AsAdmin, &pb.DiffSetsRequest{Namespace: "team", Name: "prod"})).OK(t)
			rt.WantList(t, changed(diff.Changes), c.want)
		})
	}
}

func TestNeitherFollowingNorARefreshUndoesAChange(t *testing.T) {
	for _, follow := range []bool{true, false} {
		t.Run(fmt.Sprint("follow=", follow), func(t *testing.T) {
			tm := newTeam(t)
			tm.publish("one", "jam", "mugs", "rice", "tea")
			tm.put(tm.AsPublisher, "old", "mugs").OK(t)
			tm.publish("two", "jam", "mugs", "rice", "tea")
			tm.putRule(tm.AsPublisher, "prod", &pb.SetRule{All: true, Refs: []string{"tea@2"}}, follow).OK(t)
			tm.add(tm.AsPublisher, "prod", "jam@1").OK(t)
			tm.remove(tm.AsPublisher, "prod", "tea").OK(t)
			if got := tm.promote(tm.AsPublisher, "old", "prod", "mugs").OK(t).Set; got.Follow != follow {
				t.Errorf("the set is now %v", got)
			}
			publish := func(text string) {
				if tm.publish(text, "jam", "mugs", "rice", "tea"); !follow {
					tm.putRule(tm.AsPublisher, "prod", nil, false).OK(t)
				}
			}
			publish("three")
			tm.has("prod", "jam@1", "mugs@1", "rice@3")
			rt.WantList(t, tm.get(tm.AsReader, "prod").Rule.Except, "tea")

			tm.add(tm.AsPublisher, "prod", "jam", "tea").OK(t)
			publish("four")
			tm.has("prod", "jam@4", "mugs@1", "rice@4", "tea@4")
			rt.WantList(t, tm.get(tm.AsReader, "prod").Rule.Except)
		})
	}
}

func TestPromotingOnlySomeCarriesARemoval(t *testing.T) {
	tm := newTeam(t)
	tm.publish("one", "jam", "rice", "tea")
	tm.put(tm.AsPublisher, "prod", "jam", "rice").OK(t)
	tm.put(tm.AsPublisher, "staging", "tea").OK(t)
	tm.promote(tm.AsPublisher, "staging", "prod", "jam", "tae").
		Fails(t, codes.NotFound, `neither team.staging@1 nor team.prod has a member "tae"`)
	rt.WantList(t, changed(tm.promote(tm.AsPublisher, "staging", "prod", "jam", "tea").OK(t).Changes), "jam 1>0", "tea 0>1")
	tm.putRule(tm.AsPublisher, "prod", nil, false).OK(t)
	tm.has("prod", "rice@1", "tea@1")
	tm.promote(tm.AsPublisher, "prod", "canary", "rice").OK(t)
	tm.has("canary", "rice@1")
}

func TestAnEditThatIsRefusedChangesNothing(t *testing.T) {
	tm := newTeamWithVault(t)
	tm.publish("one", "tea")
	tm.put(tm.AsAdmin, "prod", "notes", "classified").OK(t)
	edit := func(request *pb.EditSetRequest) rt.Result[*pb.SetOutcome] {
		request.Namespace, request.Name = "team", "prod"
		return rt.Call(tm.Client.EditSet(tm.AsPublisher, request))
	}
	tm.add(tm.AsPublisher, "prdo", "tea").Fails(t, codes.NotFound, "no set")
	tm.add(tm.AsPublisher, "prod").Fails(t, codes.InvalidArgument, "name a skill")
	tm.add(tm.AsPublisher, "prod", "tea", "notes@9").Fails(t, codes.FailedPrecondition, "not a released revision")
	tm.remove(tm.AsPublisher, "prod", "notes@1").Fails(t, codes.InvalidArgument, "name alone")
	edit(&pb.EditSetRequest{Add: []string{"notes"}, Remove: []string{"notes"}}).Fails(t, codes.InvalidArgument, "both")
	for _, name := range []string{"classified", "unheard-of"} { // A hidden member looks like none.
		tm.add(tm.AsPublisher, "prod", name).Fails(t, codes.NotFound, "no released skill")
		tm.remove(tm.AsPublisher, "prod", "notes", name).Fails(t, codes.NotFound, "has no member")
		tm.promote(tm.AsPublisher, "prod", "other", name).Fails(t, codes.NotFound, "neither")
	}
	preview := edit(&pb.EditSetRequest{Add: []string{"tea"}, Remove: []string{"notes"}, ValidateOnly: true}).OK(t)
	rt.WantList(t, changed(preview.Changes), "notes 1>0", "tea 0>1")
	tm.publish("two", "tea")
	edit(&pb.EditSetRequest{Add: []string{"tea"}, Remove: []string{"notes"}, Plan: preview.Plan}).
		Fails(t, codes.Aborted, "since the preview")
	tm.has("prod", "classified@1", "notes@1")
}

func TestASkillAddedFromALaterNamespaceBringsNoOthers(t *testing.T) {
	tm := newTeam(t)
	tm.Namespace(t, "shared")
	gold := map[string]string{"tier": "gold"}
	for _, s := range [][2]string{{"team", "jam"}, {"shared", "rice"}, {"shared", "tea"}} {
		tm.Publish(t, s[0], s[1], "d", "one")
		rt.Call(tm.Client.UpdateSkill(tm.AsAdmin, &pb.UpdateSkillRequest{Namespace: s[0], Name: s[1], Labels: gold})).OK(t)
	}
	tm.putRule(tm.AsAdmin, "prod", &pb.SetRule{Labels: gold}, true).OK(t)
	tm.include("team", "shared")
	tm.add(tm.AsAdmin, "prod", "tea").OK(t)
	tm.Publish(t, "shared", "tea", "d", "two")
	tm.has("prod", "jam@1", "tea@2")
	if rule := tm.get(tm.AsPublisher, "prod").Rule; rule != nil {
		t.Errorf("someone who cannot read shared is shown %v", rule)
	}
}

func TestFollowingAllTakesInALaterNamespace(t *testing.T) {
	tm := newTeamWithVault(t)
	for _, name := range []string{"shared", "open", "theirs"} {
		tm.Namespace(t, name)
		tm.Publish(t, name, "of-"+name, "d", "one")
	}
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "open", Public: new(true)})).OK(t)
	tm.include("shared", "open", "theirs")
	tm.putRule(tm.AsPublisher, "staging", &pb.SetRule{All: true}, true).OK(t)
	tm.putRule(tm.AsPublisher, "still", &pb.SetRule{All: true}, false).OK(t)
	tm.has("staging", "notes@1")

	tm.include("team", "vault", "shared")
	rt.Eventually(t, "an agent to get the new namespace's skill unaided", func() bool {
		_, err := tm.Client.LoadSkill(tm.AsAdmin, &pb.LoadSkillRequest{Namespace: "team.staging", Ref: "of-shared"})
		return err == nil
	})
	tm.has("staging", "notes@1", "of-open@1", "of-shared@1")
	tm.has("still", "notes@1")
	rt.WantList(t, members(tm.get(tm.AsPublisher, "staging")), "notes@1", "of-open@1")
	tm.load(tm.AsPublisher, "team.staging", "of-shared").Fails(t, codes.NotFound, "serves no skill")

	// Nobody has asked for the other two, until someone who may read them does.
	rt.WantList(t, changed(tm.get(tm.AsAdmin, "staging").Outdated), "classified 0>1", "of-theirs 0>1")
	tm.putRule(tm.AsAdmin, "staging", nil, true).OK(t)
	tm.has("staging", "classified@1", "notes@1", "of-open@1", "of-shared@1", "of-theirs@1")
}

func TestAnUpgradeGivesAFollowingSetNoHiddenNamespace(t *testing.T) {
	tm := newTeamWithVault(t)
	tm.putRule(tm.AsPublisher, "staging", &pb.SetRule{All: true}, true).OK(t)
	// One statement stores the rule as earlier releases did, and the migration's last one upgrades it.
	file := rt.Call(fs.Glob(migrations.Files, "*_protected_sets.sql")).OK(t)[0]
	_, upgrade, _ := strings.Cut(string(rt.Call(fs.ReadFile(migrations.Files, file)).OK(t)), "UPDATE set_versions")
	tm.Exec(`UPDATE set_versions SET rule = rule - 'passed'; UPDATE set_versions` + upgrade)
	tm.PublishNotes(tm.AsPublisher, "two")
	tm.has("staging", "notes@2")
}
