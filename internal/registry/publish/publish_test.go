package publish_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestSameFilesReturnTheirRevision(t *testing.T) {
	tm := rt.NewTeam(t)
	first := tm.PublishNotes(tm.AsPublisher, "one")
	tm.PublishNotes(tm.AsPublisher, "two")
	again := tm.PublishNotes(tm.AsPublisher, "one")
	if again.GetCreated() || again.GetRevision().GetUid() != first.GetRevision().GetUid() {
		t.Errorf("got %v, want revision 1 again", again)
	}
	tm.Serves("notes", "one")
	if still := tm.PublishNotes(tm.AsPublisher, "one"); still.GetSkill().GetEtag() != again.GetSkill().GetEtag() {
		t.Error("a publish that changed nothing changed the etag")
	}
}

func TestRepublishingLiftsNothing(t *testing.T) {
	for _, status := range []string{"yanked", "quarantined", "rejected"} {
		t.Run(status, func(t *testing.T) {
			tm := rt.NewTeam(t)
			tm.PublishNotes(tm.AsPublisher, "good")
			if status == "rejected" {
				tm.PublishNotes(tm.AsProposer, "bad")
				tm.Review(tm.AsMaintainer, "2", "reject").OK(t)
			} else {
				tm.PublishNotes(tm.AsPublisher, "bad")
				tm.SetStatus(tm.AsMaintainer, "2", status).OK(t)
			}
			if again := tm.PublishNotes(tm.AsAdmin, "bad"); again.GetRevision().GetStatus() != status ||
				!rt.Warned(again.GetWarnings(), "not-served") {
				t.Errorf("got %v, want it still %s, and a warning", again, status)
			}
			tm.Serves("notes", "good")

			tm.DeleteNotes()
			if status != "rejected" {
				rt.Call(tm.Client.PublishSkill(tm.AsProposer, rt.Notes("bad"))).Fails(t, codes.FailedPrecondition, "cannot be proposed")
			}
			if got := tm.PublishNotes(tm.AsAdmin, "bad").GetRevision(); got.GetStatus() != status || got.GetNumber() != 3 {
				t.Errorf("after a delete got %v, want revision 3, %s", got, status)
			}
			tm.Load(tm.AsAdmin, "notes").Fails(t, codes.FailedPrecondition, "no current revision")
		})
	}
}

func TestRefusalsAndValidationStoreNothing(t *testing.T) {
	tm := rt.NewTeam(t)
	dry := rt.Notes("one")
	dry.ValidateOnly = true
	if got := rt.Call(tm.Client.PublishSkill(tm.AsPublisher, dry)).OK(t); !got.GetCreated() || got.GetRevision().GetNumber() != 1 {
		t.Errorf("validation reports %v, want a new revision 1", got)
	}
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, rt.Inline("team", "notes", "", "one"))).Fails(t, codes.InvalidArgument, "description")
	// This one fails inside the transaction, after its revision is written.
	late := rt.Notes("one")
	for i := range 101 {
		late.Tags = append(late.Tags, fmt.Sprint("t", i))
	}
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, late)).Fails(t, codes.InvalidArgument, "101 tags")

	for _, table := range []string{"skill_names", "skills", "revisions", "blobs", "audit_events WHERE skill <> ''"} {
		if n := tm.Exec("SELECT FROM " + table); n != 0 {
			t.Errorf("%s has %d rows", table, n)
		}
	}
}

func TestRacingPublishersGetDistinctNumbers(t *testing.T) {
	tm := rt.NewTeam(t)
	shared := skill.File{Path: "references/shared.md", Content: []byte("The same in every revision.")}
	numbers := make([]int, 12)
	var racers sync.WaitGroup
	for i := range numbers {
		racers.Go(func() {
			published,
				err := tm.Client.PublishSkill(tm.AsPublisher, rt.Inline("team", "notes", "Takes notes.", fmt.Sprint("text ", i), shared))
			if err != nil {
				t.Error(err)
			}
			numbers[i] = int(published.GetRevision().GetNumber())
		})
	}
	racers.Wait()
	for i, number := range numbers {
		tm.Serves(fmt.Sprint("notes@", number), fmt.Sprint("text ", i))
	}
	tm.Serves("notes", fmt.Sprint("text ", slices.Index(numbers, len(numbers))))
}

func TestStaleETagIsRefused(t *testing.T) {
	tm := rt.NewTeam(t)
	etag := tm.PublishNotes(tm.AsPublisher, "one").GetSkill().GetEtag()
	next := rt.Notes("two")
	next.Etag = etag
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, next)).OK(t)
	rt.Call(tm.Client.RollbackSkill(tm.AsPublisher, &pb.RollbackSkillRequest{Namespace: "team", Name: "notes", Etag: etag})).
		Fails(t, codes.Aborted, "changed")
	tm.Serves("notes", "two")

	tm.DeleteNotes()
	tm.PublishNotes(tm.AsPublisher, "anew")
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, next)).Fails(t, codes.Aborted, "changed")
}

func TestImportActsOnlyWhenItsSourceChanged(t *testing.T) {
	tm := rt.NewTeam(t)
	imported := func(instructions string) *pb.PublishSkillResponse {
		req := rt.Notes(instructions)
		req.ImportSource = "repository"
		return rt.Call(tm.Client.PublishSkill(tm.AsPublisher, req)).OK(t)
	}
	prune := func(source string, dry bool, keep ...string) rt.Result[*pb.PruneSkillsResponse] {
		return rt.Call(tm.Client.PruneSkills(tm.AsPublisher, &pb.PruneSkillsRequest{
			Namespace: "team", ImportSource: source, Keep: keep, ValidateOnly: dry,
		}))
	}
	deprecated := func() bool { return tm.Load(tm.AsReader, "notes").OK(t).GetDeprecation() != nil }
	imported("one")
	imported("two")
	rt.Call(tm.Client.RollbackSkill(tm.AsPublisher, &pb.RollbackSkillRequest{Namespace: "team", Name: "notes"})).OK(t)
	imported("two")
	tm.Serves("notes", "one")

	prune("repository", false).Fails(t, codes.InvalidArgument, "failed to read")
	rt.WantList(t, prune("another repository", false, "other").OK(t).GetDeprecated())
	rt.WantList(t, prune("repository", true, "other").OK(t).GetDeprecated(), "notes")
	if deprecated() {
		t.Error("a dry run deprecated the skill")
	}
	rt.WantList(t, prune("repository", false, "other").OK(t).GetDeprecated(), "notes")
	if !deprecated() {
		t.Error("the pruned skill is not deprecated")
	}
	if imported("two"); deprecated() {
		t.Error("the skill came back to its source and is still deprecated")
	}

	tm.DeleteNotes()
	if again := imported("two"); again.GetCreated() || !rt.Warned(again.GetWarnings(), "deleted") {
		t.Errorf("got %v, want the skill left deleted", again)
	}
	tm.Load(tm.AsReader, "notes").Fails(t, codes.NotFound, "no skill")
	imported("three")
	tm.Serves("notes@3", "three")

	other := rt.Notes("four")
	other.ImportSource = "another repository"
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, other)).OK(t)
	imported("three")
	tm.Serves("notes", "four")
}
