package sets_test

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestADeprecatedMemberStaysUnlessItsSourceRemovedIt(t *testing.T) {
	tm := newTeam(t)
	gold := map[string]string{"tier": "gold"}
	edit := func(name string, request *pb.UpdateSkillRequest) {
		request.Namespace, request.Name = "team", name
		rt.Call(tm.Client.UpdateSkill(tm.AsAdmin, request)).OK(t)
	}
	for _, name := range []string{"jam", "rice", "tea"} {
		request := rt.Inline("team", name, "d", "one")
		request.ImportSource = "upstream"
		rt.Call(tm.Client.PublishSkill(tm.AsAdmin, request)).OK(t)
		edit(name, &pb.UpdateSkillRequest{Labels: gold})
	}
	all := &pb.SetRule{All: true}
	tm.putRule(tm.AsPublisher, "following", all, true).OK(t)
	tm.putRule(tm.AsPublisher, "labelled", &pb.SetRule{Labels: gold}, true).OK(t)
	tm.putRule(tm.AsPublisher, "refreshed", all, false).OK(t)
	tm.putRule(tm.AsPublisher, "repeated", all, false).OK(t)

	edit("tea", &pb.UpdateSkillRequest{State: new("deprecated")})
	prune := &pb.PruneSkillsRequest{Namespace: "team", ImportSource: "upstream", Keep: []string{"rice", "tea"}}
	rt.Call(tm.Client.PruneSkills(tm.AsAdmin, prune)).OK(t)
	tm.putRule(tm.AsPublisher, "refreshed", nil, false).OK(t)
	tm.putRule(tm.AsPublisher, "repeated", all, false).OK(t)
	for _, name := range []string{"following", "labelled", "refreshed", "repeated"} {
		set := tm.get(tm.AsReader, name)
		rt.WantList(t, members(set), "rice@1", "tea@1")
		if len(set.Outdated) > 0 {
			t.Errorf("%s is called out of date: %v", name, set.Outdated)
		}
	}

	// It still gets fixes, still leaves with its label, and joins no set that did not have it.
	fix := rt.Inline("team", "tea", "d", "two")
	fix.ImportSource = "upstream"
	rt.Call(tm.Client.PublishSkill(tm.AsAdmin, fix)).OK(t)
	rt.WantList(t, members(tm.get(tm.AsReader, "following")), "rice@1", "tea@2")
	edit("tea", &pb.UpdateSkillRequest{Labels: map[string]string{"tier": "tin"}})
	rt.WantList(t, members(tm.get(tm.AsReader, "labelled")), "rice@1")
	tm.putRule(tm.AsPublisher, "new", all, false).OK(t)
	rt.WantList(t, members(tm.get(tm.AsReader, "new")), "rice@1")

	// If its source then removes it, it leaves after all.
	prune.Keep = []string{"rice"}
	rt.Call(tm.Client.PruneSkills(tm.AsAdmin, prune)).OK(t)
	rt.WantList(t, members(tm.get(tm.AsReader, "following")), "rice@1")
}
