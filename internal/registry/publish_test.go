package registry_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/registrytest"
	"github.com/skillreg/skillreg/internal/skill"
)

func TestSameFilesReturnTheirRevision(t *testing.T) {
	tm := newTeam(t)
	first := tm.publish(tm.publisher, "one")
	tm.publish(tm.publisher, "two")
	again := tm.publish(tm.publisher, "one")
	if again.GetCreated() || again.GetRevision().GetUid() != first.GetRevision().GetUid() {
		t.Errorf("got %v, want revision 1 again", again)
	}
	tm.serves("notes", "one")
	if still := tm.publish(tm.publisher, "one"); still.GetSkill().GetEtag() != again.GetSkill().GetEtag() {
		t.Error("a publish that changed nothing changed the etag")
	}
}

func TestRepublishingLiftsNothing(t *testing.T) {
	for _, status := range []string{"yanked", "quarantined", "rejected"} {
		t.Run(status, func(t *testing.T) {
			tm := newTeam(t)
			tm.publish(tm.publisher, "good")
			if status == "rejected" {
				tm.publish(tm.proposer, "bad")
				tm.review(tm.maintainer, "2", "reject").OK(t)
			} else {
				tm.publish(tm.publisher, "bad")
				tm.setStatus(tm.maintainer, "2", status).OK(t)
			}
			if again := tm.publish(tm.admin, "bad"); again.GetRevision().GetStatus() != status || !warned(again.GetWarnings(), "not-served") {
				t.Errorf("got %v, want it still %s, and a warning", again, status)
			}
			tm.serves("notes", "good")

			tm.remove()
			if status != "rejected" {
				rt.Call(tm.Client.PublishSkill(tm.proposer, notes("bad"))).Fails(t, codes.FailedPrecondition, "cannot be proposed")
			}
			if got := tm.publish(tm.admin, "bad").GetRevision(); got.GetStatus() != status || got.GetNumber() != 3 {
				t.Errorf("after a delete got %v, want revision 3, %s", got, status)
			}
			tm.load(tm.admin, "notes").Fails(t, codes.FailedPrecondition, "no default revision")
		})
	}
}

func TestRefusalsAndValidationStoreNothing(t *testing.T) {
	tm := newTeam(t)
	dry := notes("one")
	dry.ValidateOnly = true
	if got := rt.Call(tm.Client.PublishSkill(tm.publisher, dry)).OK(t); !got.GetCreated() || got.GetRevision().GetNumber() != 1 {
		t.Errorf("validation reports %v, want a new revision 1", got)
	}
	rt.Call(tm.Client.PublishSkill(tm.publisher, rt.Inline("team", "notes", "", "one"))).Fails(t, codes.InvalidArgument, "description")
	// This one fails inside the transaction, after its revision is written.
	late := notes("one")
	for i := range 101 {
		late.Tags = append(late.Tags, fmt.Sprint("t", i))
	}
	rt.Call(tm.Client.PublishSkill(tm.publisher, late)).Fails(t, codes.InvalidArgument, "101 tags")

	for _, table := range []string{"skill_names", "skills", "revisions", "blobs", "audit_events WHERE skill <> ''"} {
		if n := tm.count("SELECT FROM " + table); n != 0 {
			t.Errorf("%s has %d rows", table, n)
		}
	}
}

func TestRacingPublishersGetDistinctNumbers(t *testing.T) {
	tm := newTeam(t)
	shared := skill.File{Path: "references/shared.md", Content: []byte("The same in every revision.")}
	numbers := make([]int, 12)
	var racers sync.WaitGroup
	for i := range numbers {
		racers.Go(func() {
			published, err := tm.Client.PublishSkill(tm.publisher, rt.Inline("team", "notes", "Takes notes.", fmt.Sprint("text ", i), shared))
			if err != nil {
				t.Error(err)
			}
			numbers[i] = int(published.GetRevision().GetNumber())
		})
	}
	racers.Wait()
	for i, number := range numbers {
		tm.serves(fmt.Sprint("notes@", number), fmt.Sprint("text ", i))
	}
	tm.serves("notes", fmt.Sprint("text ", slices.Index(numbers, len(numbers))))
}

func TestStaleETagIsRefused(t *testing.T) {
	tm := newTeam(t)
	etag := tm.publish(tm.publisher, "one").GetSkill().GetEtag()
	next := notes("two")
	next.Etag = etag
	rt.Call(tm.Client.PublishSkill(tm.publisher, next)).OK(t)
	rt.Call(tm.Client.RollbackSkill(tm.publisher, &pb.RollbackSkillRequest{Namespace: "team", Name: "notes", Etag: etag})).Fails(t, codes.Aborted, "changed")
	tm.serves("notes", "two")

	tm.remove()
	tm.publish(tm.publisher, "anew")
	rt.Call(tm.Client.PublishSkill(tm.publisher, next)).Fails(t, codes.Aborted, "changed")
}

func TestImportActsOnlyWhenItsSourceChanged(t *testing.T) {
	tm := newTeam(t)
	imported := func(instructions string) *pb.PublishSkillResponse {
		req := notes(instructions)
		req.ImportSource = "repository"
		return rt.Call(tm.Client.PublishSkill(tm.publisher, req)).OK(t)
	}
	prune := func(source string, dry bool, keep ...string) rt.Result[*pb.PruneSkillsResponse] {
		return rt.Call(tm.Client.PruneSkills(tm.publisher, &pb.PruneSkillsRequest{Namespace: "team", ImportSource: source, Keep: keep, ValidateOnly: dry}))
	}
	deprecated := func() bool { return tm.load(tm.reader, "notes").OK(t).GetDeprecation() != nil }
	imported("one")
	imported("two")
	rt.Call(tm.Client.RollbackSkill(tm.publisher, &pb.RollbackSkillRequest{Namespace: "team", Name: "notes"})).OK(t)
	imported("two")
	tm.serves("notes", "one")

	prune("repository", false).Fails(t, codes.InvalidArgument, "failed scan")
	wantList(t, prune("another repository", false, "other").OK(t).GetDeprecated())
	wantList(t, prune("repository", true, "other").OK(t).GetDeprecated(), "notes")
	if deprecated() {
		t.Error("a dry run deprecated the skill")
	}
	wantList(t, prune("repository", false, "other").OK(t).GetDeprecated(), "notes")
	if !deprecated() {
		t.Error("the pruned skill is not deprecated")
	}
	if imported("two"); deprecated() {
		t.Error("the skill came back to its source and is still deprecated")
	}

	tm.remove()
	if again := imported("two"); again.GetCreated() || !warned(again.GetWarnings(), "deleted") {
		t.Errorf("got %v, want the skill left deleted", again)
	}
	tm.load(tm.reader, "notes").Fails(t, codes.NotFound, "no skill")
	imported("three")
	tm.serves("notes@3", "three")

	other := notes("four")
	other.ImportSource = "another repository"
	rt.Call(tm.Client.PublishSkill(tm.publisher, other)).OK(t)
	imported("three")
	tm.serves("notes", "four")
}
