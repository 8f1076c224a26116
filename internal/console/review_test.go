package console_test

import (
	"net/http"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestReviewingARemovalAndARestore(t *testing.T) {
	tm := rt.NewTeam(t)
	importNotes := func(instructions string) {
		request := rt.Notes(instructions)
		request.ImportSource = "repo"
		rt.Call(tm.Client.PublishSkill(tm.AsPublisher, request)).OK(t)
	}
	importNotes("First words.")
	importNotes("Second words.")
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{Namespace: "team", RequireReview: new(true)})).OK(t)
	const queue, notes = "/ui/reviews?namespace=team&author=publisher", "/ui/skills/team/notes"
	lead := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	reader :=
		consoletest.SignedIn(t, tm.Server, tm.Token(t, "ann", "team", skill.Reader))

	importNotes("First words.")
	lead.Get(queue).Is(http.StatusOK, "notes @1 restore", "by publisher", "Approve 1")
	lead.Get(notes+"@1/diff").Is(http.StatusOK, "A restore waits for review", "From revision 2 to 1", "Your review")
	reader.Get(notes+"@1/diff").Is(http.StatusOK).Lacks("waits for review", "Your review")
	lead.Post(notes+"@1/review", "verdict", "approve").Is(http.StatusOK, "The restore is approved", "get revision 1")

	prune := &pb.PruneSkillsRequest{Namespace: "team", ImportSource: "repo", Keep: []string{"another"}, Commit: "abc123"}
	rt.Call(tm.Client.PruneSkills(tm.AsPublisher, prune)).OK(t)
	lead.Get(notes+"@1/diff").Is(http.StatusOK, "A removal waits for review", "abc123", "Your review").Lacks("First words.")
	// A page that still lists the restore does not approve the removal that has taken its ref.
	lead.Post(queue, "verdict", "approve", "ref", "notes@1 1 restore").Is(http.StatusBadRequest, "None was approved", "now a removal")
	lead.Post(queue, "verdict", "approve", "ref", "notes@1 1 removal").Is(http.StatusOK, "You approved 1 revision")
	reader.Get(notes).Is(http.StatusOK, "This skill is deprecated")
}
