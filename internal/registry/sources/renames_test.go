package sources_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const brewing = "Warm the pot and measure one spoon of leaves for each cup. Heat fresh water until it nearly boils, " +
	"then pour it over them. Cover and wait three minutes for black kinds, or two for green. Strain before serving."

func brew(name, description, instructions string) files {
	return files{name + "/SKILL.md": fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n%s\n", name, description, instructions)}
}

// kitchen is a team whose source has tea.
type kitchen struct {
	team
	repo *rt.Repository
	uid  string
}

func newKitchen(t *testing.T) kitchen {
	repo := rt.NewRepository(t)
	k := kitchen{team: newTeam(t, repo), repo: repo}
	repo.Commit(brew("tea", "Brews a pot of tea.", brewing))
	repo.Commit(edition("one", "jam"))
	k.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL, Every: "0"})
	k.uid = k.get("tea").Uid
	return k
}

func (k kitchen) renameUpstream(from, to, instructions string) {
	commit := brew(to, "Brews a pot of tea.", instructions)
	commit[from] = ""
	k.repo.Commit(commit)
	k.sync("up")
}

// isCalled checks that the skill which began as tea is active under a name, and is listed under no other.
func (k kitchen) isCalled(name, instructions string) {
	k.t.Helper()
	if s := k.get("tea"); s.Uid != k.uid || s.Name != name || s.State != "active" {
		k.t.Errorf("tea is now %v", s)
	}
	k.Serves(name, instructions)
	if listed := k.Listed(k.AsReader, &pb.ListSkillsRequest{Namespace: "team"}); len(listed) != 2 {
		k.t.Errorf("the team has %v", listed)
	}
}

func TestASourceFollowsARename(t *testing.T) {
	for how, instructions := range map[string]string{"alone": brewing, "with an edit": brewing + " Offer milk."} {
		t.Run(how, func(t *testing.T) {
			k := newKitchen(t)
			k.renameUpstream("tea", "chai", instructions)
			k.reports("1 renamed, 1 unchanged", "renamed chai@2: it was called tea")
			k.isCalled("chai", instructions)
			k.Serves("tea@1", brewing)

			k.renameUpstream("chai", "tea", brewing)
			k.isCalled("tea", brewing)
			k.repo.Commit(edition("two", "jam"))
			k.found(k.sync("up"), "1 published, 1 unchanged")
		})
	}
}

func TestASourceTakesOnlyALikeSkillForARename(t *testing.T) {
	for how, commit := range map[string]files{
		"other instructions":  brew("chai", "Brews a pot of tea.", brewing[:60]+" Boil it with milk and spices for ten minutes."),
		"from the same mould": brew("coffee", "Makes coffee in a press.", brewing),
		"one of two that fit": {"a/SKILL.md": brew("a", "Brews a pot of tea.", brewing)["a/SKILL.md"],
			"b/SKILL.md": brew("b", "Brews a pot of tea.", brewing)["b/SKILL.md"]},
	} {
		t.Run(how, func(t *testing.T) {
			k := newKitchen(t)
			commit["tea"] = ""
			k.repo.Commit(commit)
			if k.sync("up"); k.get("tea").Name != "tea" || k.get("tea").State != "deprecated" {
				t.Errorf("tea is now %v", k.get("tea"))
			}
		})
	}
}

func TestARenameWaitsAsOneChange(t *testing.T) {
	k := newKitchen(t)
	k.requireReview()
	k.renameUpstream("tea", "matcha", brewing)
	k.reject("tea@2")
	k.repo.Commit(files{"README.md": "Hello."})
	k.sync("up")
	rt.WantList(t, k.queue(&pb.ListReviewsRequest{}))
	k.isCalled("tea", brewing)

	k.renameUpstream("matcha", "oolong", brewing)
	k.renameUpstream("oolong", "chai", brewing+" Offer milk.")
	k.Decide("tea@3", "approve").Fails(t, codes.FailedPrecondition, "has left the queue")
	queue := rt.Call(k.Client.ListReviews(k.AsMaintainer, &pb.ListReviewsRequest{Namespace: "team"})).OK(t).Revisions
	if len(queue) != 1 || !strings.Contains(queue[0].Warnings[0].Message, `renames the skill to "chai"`) {
		t.Fatalf("the queue has %v", queue)
	}
	k.isCalled("tea", brewing)
	k.Load(k.AsReader, "chai").Fails(t, codes.NotFound, "no skill")
	k.reports("1 pending, 1 unchanged", "pending tea@4: the source has renamed it to chai")

	k.approve("tea@4")
	k.isCalled("chai", brewing+" Offer milk.")
	k.reports("1 renamed, 1 unchanged", "renamed tea@4: the source has renamed it to chai")

	// Going back brings no new files, and still waits as one change.
	k.renameUpstream("chai", "tea", brewing)
	rt.WantList(t, k.queue(&pb.ListReviewsRequest{}), "chai@1")
	k.isCalled("chai", brewing+" Offer milk.")
	k.approve("chai@1")
	k.isCalled("tea", brewing)
}

func TestANewPrefixRenamesEverySkill(t *testing.T) {
	k := newKitchen(t)
	k.requireReview()
	k.edit(&pb.UpdateSourceRequest{Name: "up", Prefix: new("old")})
	k.edit(&pb.UpdateSourceRequest{Name: "up", Prefix: new("")})
	rt.WantList(t, k.queue(&pb.ListReviewsRequest{}))

	k.edit(&pb.UpdateSourceRequest{Name: "up", Prefix: new("acme")})
	k.isCalled("tea", brewing)
	k.approve("jam@1", "tea@1")
	k.isCalled("acme-tea", brewing)
	k.repo.Commit(edition("two", "jam"))
	k.sync("up")
	rt.WantList(t, k.queue(&pb.ListReviewsRequest{}), "acme-jam@2")
}

func TestASourceGoesOnUpdatingASkillThatWasRenamedByHand(t *testing.T) {
	k := newKitchen(t)
	for _, names := range [][2]string{{"tea", "cuppa"}, {"cuppa", "chai"}} {
		rt.Call(k.Client.RenameSkill(k.AsMaintainer, &pb.RenameSkillRequest{Namespace: "team", Name: names[0], NewName: names[1]})).OK(t)
	}
	k.found(k.settled("up"), "2 published")
	k.repo.Commit(brew("tea", "Brews a pot of tea.", "Use a bag."))
	k.found(k.sync("up"), "1 published, 1 unchanged")
	k.isCalled("chai", "Use a bag.")
	if loaded := k.Load(k.AsReader, "chai").OK(t); loaded.Frontmatter.AsMap()["name"] != "chai" || k.get("chai").DisplayName != "chai" {
		t.Errorf("the new revision has the old name: %v", loaded)
	}

	// Once upstream has caught up, another skill of the old name is a newcomer.
	k.renameUpstream("tea", "chai", "Use two bags.")
	k.repo.Commit(edition("new", "tea"))
	k.found(k.sync("up"), "2 unchanged, 1 refused")
	k.isCalled("chai", "Use two bags.")
	rt.Call(k.Client.FreeSkillName(k.AsMaintainer, &pb.FreeSkillNameRequest{Namespace: "team", Name: "tea"})).OK(t)
	k.sync("up")
	k.Serves("tea", "tea new")
}

func TestARenameUndoesNoWithdrawal(t *testing.T) {
	newKitchenOfTwo := func(t *testing.T) kitchen {
		k := newKitchen(t)
		k.repo.Commit(brew("tea", "Brews a pot of tea.", brewing+" Add salt."))
		k.sync("up")
		return k
	}
	for _, status := range []string{"yanked", "quarantined"} {
		t.Run(status+" before", func(t *testing.T) {
			k := newKitchenOfTwo(t)
			k.setStatus("tea", "2", status)
			k.renameUpstream("tea", "chai", brewing+" Add salt.")
			k.Serves("tea", brewing)
		})
		t.Run(status+" after", func(t *testing.T) {
			k := newKitchenOfTwo(t)
			k.renameUpstream("tea", "chai", brewing+" Add salt.")
			k.setStatus("chai", "3", status)
			k.Serves("chai", brewing)
			if status == "quarantined" { // Production may still be pinned to the same text under the old name.
				k.Load(k.AsReader, "tea@2").Fails(t, codes.FailedPrecondition, "quarantined")
				k.setStatus("chai", "3", "available")
				k.Serves("tea@2", brewing+" Add salt.")
			}
		})
	}
}

func TestARenameServesNoSkillThatWasNotServed(t *testing.T) {
	for how, withdraw := range map[string]func(k kitchen){
		"disabled": func(k kitchen) {
			rt.Call(k.Client.UpdateSkill(k.AsAdmin, &pb.UpdateSkillRequest{Namespace: "team", Name: "tea", State: new("disabled")})).OK(k.t)
		},
		"wholly yanked": func(k kitchen) { k.SetStatusOf("tea@1", "yanked").OK(k.t) },
	} {
		t.Run(how, func(t *testing.T) {
			k := newKitchen(t)
			withdraw(k)
			k.renameUpstream("tea", "chai", brewing)
			rt.WantList(t, k.Listed(k.AsReader, &pb.ListSkillsRequest{Namespace: "team"}), "team/jam")
			rt.Call(k.Client.UpdateSource(k.AsAdmin, &pb.UpdateSourceRequest{Namespace: "team", Name: "up", Prefix: new("up-")})).OK(t)
			k.sync("up")
			rt.WantList(t, k.Listed(k.AsReader, &pb.ListSkillsRequest{Namespace: "team"}), "team/up-jam")
			if s := k.get("tea"); s.Uid != k.uid {
				t.Errorf("tea is now %v", s)
			}
		})
	}
}
