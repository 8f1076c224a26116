package sets_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func (tm team) rename(from, to string) {
	tm.t.Helper()
	rt.Call(tm.Client.RenameSkill(tm.AsAdmin, &pb.RenameSkillRequest{Namespace: "team", Name: from, NewName: to})).OK(tm.t)
}

func TestOneSkillIsChangedByEitherOfItsNames(t *testing.T) {
	for _, name := range []string{"tea", "brew"} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t)
			tm.publish("one", "jam", "tea")
			for _, set := range []string{"added", "removed", "promoted"} {
				tm.put(tm.AsPublisher, set, "jam", "tea@1").OK(t)
			}
			tm.rename("tea", "brew")
			tm.publish("two", "brew")
			tm.put(tm.AsPublisher, "staging", "brew").OK(t)

			tm.add(tm.AsPublisher, "added", name).OK(t)
			tm.remove(tm.AsPublisher, "removed", name).OK(t)
			tm.promote(tm.AsPublisher, "staging", "promoted", name).OK(t)
			both := []string{"brew@2", "jam@1"}
			for set, want := range map[string][]string{"added": both, "removed": {"jam@1"}, "promoted": both} {
				tm.has(set, want...)
				if o := tm.putRule(tm.AsPublisher, set, nil, false).OK(t); o.Created || len(o.Warnings) > 0 {
					t.Errorf("refreshing %s gives %v", set, o)
				}
			}
		})
	}
}

func TestARuleSurvivesARename(t *testing.T) {
	tm := newTeam(t)
	tm.publish("one", "jam", "rice", "tea")
	tm.publish("two", "jam", "rice")
	tm.putRule(tm.AsPublisher, "prod", &pb.SetRule{All: true, Refs: []string{"jam@1", "rice@1"}}, true).OK(t)
	tm.remove(tm.AsPublisher, "prod", "tea").OK(t)
	tm.SetStatusOf("rice@1", "quarantined").OK(t)
	for from, to := range map[string]string{"jam": "jelly", "rice": "grain", "tea": "brew"} {
		tm.rename(from, to)
	}
	tm.has("prod", "jelly@1", "rice@1 quarantined")

	for _, name := range []string{"jam", "tea"} {
		rt.Call(tm.Client.FreeSkillName(tm.AsAdmin, &pb.FreeSkillNameRequest{Namespace: "team", Name: name})).OK(t)
	}
	tm.publish("new", "jam")
	tm.has("prod", "jam@3", "jelly@1", "rice@1 quarantined")
}

func TestARenameIsOneChangeToASet(t *testing.T) {
	tm := newTeam(t)
	tm.publish("one", "jam", "tea")
	tm.put(tm.AsPublisher, "prod", "jam", "tea").OK(t)
	tm.rename("tea", "brew")
	o := tm.putRule(tm.AsPublisher, "prod", nil, false).OK(t)
	if c := o.Changes; len(c) != 1 || c[0].Change != "renamed" || c[0].From.Name != "tea" || c[0].Name != "brew" || len(o.Warnings) > 0 {
		t.Errorf("refreshing gives %v", o)
	}
	tm.has("prod", "brew@1", "jam@1")
	tm.has("prod@1", "jam@1", "tea@1")
}

func TestAFormerNameLeadsNoSetIntoAHiddenNamespace(t *testing.T) {
	tm := newTeamWithVault(t)
	tm.publish("one", "tea")
	tm.putRule(tm.AsPublisher, "prod", &pb.SetRule{Refs: []string{"notes", "tea"}}, true).OK(t)
	tm.rename("tea", "vault/secret-tea")
	tm.Publish(t, "vault", "secret-tea", "d", "two")
	tm.has("prod", "notes@1", "tea@1")
	tm.put(tm.AsPublisher, "other", "tea").Fails(t, codes.NotFound, `no released skill "tea"`)
	tm.add(tm.AsPublisher, "prod", "tea@9").Fails(t, codes.NotFound, `no released skill "tea"`)
}
