package finder_test

import (
	"fmt"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestAVersionIsSearchedAlikeWhicheverWasSearchedBefore(t *testing.T) {
	t.Parallel()
	s := rt.New(t)
	admin := s.Admin(t)
	for _, food := range []string{"tea", "jam", "soup", "bread", "rice"} {
		s.Publish(t, "default", food, "Make "+food+" at home.", "Heat the "+food+".")
	}
	version := 0
	put := func(except ...string) {
		rule := &pb.SetRule{All: true, Except: except}
		rt.Call(s.Client.PutSet(admin, &pb.PutSetRequest{Namespace: "default", Name: "prod", Rule: rule})).OK(t)
		version++
	}
	found := func(on *rt.Server, number int) (rows []string) {
		for _, query := range []string{"make at home", "steep leaves", "preserve fruit", "broth"} {
			reply, _ := on.Search(t, &pb.SearchSkillsRequest{
				Namespace: fmt.Sprint("default.prod@", number), Query: query, MinScore: new(0.0),
			})
			for _, r := range reply.Results {
				rows = append(rows, fmt.Sprintf("%s: %s@%d %.6f %s", query, r.Name, r.Revision, r.Score, r.Description))
			}
		}
		return rows
	}
	put("rice")
	found(s, version)
	for _, change := range []func(){
		func() { s.Publish(t, "default", "tea", "Steep tea leaves.", "Wait."); put("rice") },
		func() { put("bread") },
		func() {
			rt.Call(s.Client.UpdateSkill(admin, &pb.UpdateSkillRequest{
				Namespace: "default", Name: "jam", Description: new("Preserve fruit."),
			})).OK(t)
			rt.Call(s.Client.RenameSkill(admin, &pb.RenameSkillRequest{Namespace: "default", Name: "soup", NewName: "broth"})).OK(t)
			put("bread")
		},
		func() {
			put()
			rt.Call(s.Client.RecallRevision(admin, &pb.RecallRevisionRequest{
				Namespace: "default", Name: "rice", Revision: "1", Reason: "bad",
			})).OK(t)
		},
	} {
		change()
		rt.WantList(t, found(s, version), found(s.Replica(t), version)...)
	}
	rt.WantList(t, found(s, 1), found(s.Replica(t), 1)...)
}

func TestANewVersionReadsOnlyTheMembersThatDiffer(t *testing.T) {
	tm := rt.NewTeam(t)
	put := func() {
		rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	}
	described := func(query string) string {
		reply, _ := tm.Search(t, &pb.SearchSkillsRequest{Namespace: "team.prod", Query: query})
		return reply.Results[0].Description
	}
	tm.Publish(t, "team", "tea", "Brew tea.", "Steep.")
	put()
	described("tea")
	tm.Publish(t, "team", "jam", "Make jam.", "Boil.")
	put()
	tm.Exec(`UPDATE revisions SET frontmatter = frontmatter || '{"description": "Read anew."}'`) // No index is told of this.
	rt.WantList(t, []string{described("tea"), described("jam")}, "Brew tea.", "Read anew.")
}
