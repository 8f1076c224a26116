package curate_test

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// publishAs publishes the very files of rt.Notes under another name.
func publishAs(ctx context.Context, tm *rt.Team, name, instructions string) rt.Result[*pb.PublishSkillResponse] {
	request := rt.Notes(instructions)
	request.Name = name
	return rt.Call(tm.Client.PublishSkill(ctx, request))
}

func purge(tm *rt.Team, ref, file string) rt.Result[*pb.Revision] {
	name, revision, _ := strings.Cut(ref, "@")
	return rt.Call(tm.Client.PurgeRevision(tm.AsAdmin, &pb.PurgeRevisionRequest{
		Namespace: "team", Name: name, Revision: revision, File: file,
	}))
}

func TestWithdrawnFilesAreRefusedUnderAnyName(t *testing.T) {
	for _, status := range []string{"quarantined", "purged"} {
		t.Run(status, func(t *testing.T) {
			tm := rt.NewTeam(t)
			tm.PublishNotes(tm.AsPublisher, "bad")
			tm.PublishRenamed(tm.AsProposer, "waiting", "bad").OK(t)
			if status == "purged" {
				purge(tm, "notes@1", "").OK(t)
			} else {
				tm.SetStatusOf("notes@1", status).OK(t)
			}
			refused := func() {
				t.Helper()
				publishAs(tm.AsAdmin, tm, "sales-notes", "bad").Fails(t, codes.FailedPrecondition, status)
				tm.PublishRenamed(tm.AsAdmin, "minutes", "bad").Fails(t, codes.FailedPrecondition, status)
				publishAs(tm.AsProposer, tm, "proposed", "bad").Fails(t, codes.FailedPrecondition, status)
			}
			refused()
			tm.Decide("waiting@1", "approve").Fails(t, codes.FailedPrecondition, status)

			// The withdrawal outlives the skill.
			tm.DeleteNotes()
			tm.Exec(`UPDATE skills SET deleted_at = now() - interval '31 days' WHERE deleted_at IS NOT NULL`)
			tm.Sweep(t)
			refused()
			publishAs(tm.AsAdmin, tm, "notes", "bad").Fails(t, codes.FailedPrecondition, status)

			publishAs(tm.AsPublisher, tm, "sales-notes", "mended").OK(t)
			elsewhere := rt.Notes("bad")
			elsewhere.Namespace = "default"
			rt.Call(tm.Client.PublishSkill(tm.AsAdmin, elsewhere)).OK(t)
		})
	}
}

func TestTheQuarantineOfAnErasedRevisionCanBeLifted(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "bad")
	tm.SetStatusOf("notes@1", "quarantined").OK(t)
	tm.DeleteNotes()
	tm.Exec(`UPDATE skills SET deleted_at = now() - interval '31 days'`)
	tm.Sweep(t)
	publishAs(tm.AsAdmin, tm, "notes", "bad").Fails(t, codes.FailedPrecondition, "restore notes@1 --everywhere")
	rt.Call(tm.Client.RecallRevision(tm.AsMaintainer, &pb.RecallRevisionRequest{
		Namespace: "team", Name: "notes", Revision: "1", Lift: true,
	})).OK(t)
	publishAs(tm.AsAdmin, tm, "notes", "bad").OK(t)
	tm.Serves("notes", "bad")
}

func TestAQuarantineReachesEveryCopyInTheNamespace(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "bad")
	publishAs(tm.AsPublisher, tm, "copy", "good").OK(t)
	publishAs(tm.AsPublisher, tm, "copy", "bad").OK(t)
	publishAs(tm.AsProposer, tm, "waiting", "bad").OK(t)
	tm.PublishRenamed(tm.AsPublisher, "renamed", "bad").OK(t)

	warnings := tm.SetStatusOf("notes@1", "quarantined").OK(t).Warnings
	tm.Load(tm.AsReader, "copy@2").Fails(t, codes.FailedPrecondition, "quarantined")
	tm.Serves("copy", "good")
	tm.Decide("waiting@1", "approve").Fails(t, codes.FailedPrecondition, "rejected")
	if !rt.Warned(warnings, "copies-changed") || !rt.Warned(warnings, "renamed-copies") {
		t.Errorf("the reply does not name the copies: %v", warnings)
	}

	// Lifting another namespace's recall of the same files leaves this namespace's own quarantine whole.
	elsewhere := rt.Notes("bad")
	elsewhere.Namespace = "default"
	rt.Call(tm.Client.PublishSkill(tm.AsAdmin, elsewhere)).OK(t)
	for _, lift := range []bool{false, true} {
		rt.Call(tm.Client.RecallRevision(tm.AsAdmin, &pb.RecallRevisionRequest{
			Namespace: "default", Name: "notes", Revision: "1", Lift: lift,
		})).OK(t)
	}
	tm.Load(tm.AsReader, "copy@2").Fails(t, codes.FailedPrecondition, "quarantined")

	tm.SetStatusOf("copy@2", "available").OK(t)
	tm.Serves("copy@2", "bad")
	tm.Serves("notes", "bad")
}

func TestAPurgeStopsCopiesForGood(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "bad")
	publishAs(tm.AsPublisher, tm, "copy", "bad").OK(t)
	purge(tm, "notes@1", "").OK(t)
	tm.Load(tm.AsReader, "copy@1").Fails(t, codes.FailedPrecondition, "quarantined")
	tm.SetStatusOf("copy@1", "available").Fails(t, codes.FailedPrecondition, "purged")
}

func TestAYankOrRejectionFollowsTheFilesToAnotherName(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "faulty")
	tm.SetStatusOf("notes@1", "yanked").OK(t)
	tm.PublishNotes(tm.AsProposer, "unwanted")
	tm.Decide("notes@2", "reject").OK(t)
	if got := publishAs(tm.AsPublisher, tm, "a", "faulty").OK(t).Revision.Status; got != "yanked" {
		t.Errorf("yanked files are %s under another name", got)
	}
	if got := publishAs(tm.AsProposer, tm, "b", "unwanted").OK(t).Revision.Status; got != "rejected" {
		t.Errorf("rejected files are %s under another name", got)
	}

	// Rejecting a needless copy says nothing against the original.
	tm.PublishNotes(tm.AsPublisher, "good")
	publishAs(tm.AsProposer, tm, "needless", "good").OK(t)
	tm.Decide("needless@1", "reject").OK(t)
	publishAs(tm.AsPublisher, tm, "moved", "good").OK(t)
	tm.Serves("moved", "good")
}

func TestAPublishUnderWayDoesNotOutrunAQuarantine(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "bad")
	// The publish passes its first checks, and then waits for its files.
	release := tm.Hold(t, `SELECT FROM blobs FOR UPDATE`)
	done := make(chan rt.Result[*pb.PublishSkillResponse])
	go func() { done <- publishAs(tm.AsPublisher, tm, "copy", "bad") }()
	tm.AwaitBlocked(t, 1)
	tm.SetStatusOf("notes@1", "quarantined").OK(t)
	release()
	(<-done).Fails(t, codes.FailedPrecondition, "quarantined")
}
