package curate_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestAWithdrawalNeverFallsBackOnWhatWasRolledBack(t *testing.T) {
	withdrawals := map[string]func(tm *rt.Team, ref string) rt.Result[*pb.Revision]{
		"yank":       func(tm *rt.Team, ref string) rt.Result[*pb.Revision] { return tm.SetStatusOf(ref, "yanked") },
		"quarantine": func(tm *rt.Team, ref string) rt.Result[*pb.Revision] { return tm.SetStatusOf(ref, "quarantined") },
		"purge":      func(tm *rt.Team, ref string) rt.Result[*pb.Revision] { return purge(tm, ref, "") },
	}
	for name, withdraw := range withdrawals {
		t.Run(name, func(t *testing.T) {
			tm := rt.NewTeam(t)
			for _, instructions := range []string{"one", "two", "three"} {
				tm.PublishNotes(tm.AsPublisher, instructions)
			}
			tm.RollBack("").OK(t)
			tm.PublishNotes(tm.AsPublisher, "four")
			withdraw(tm, "notes@4").OK(t)
			tm.Serves("notes", "two")
			withdraw(tm, "notes@2").OK(t)
			tm.Serves("notes", "one")
			withdraw(tm, "notes@1").OK(t)
			tm.Load(tm.AsReader, "notes").Fails(t, codes.FailedPrecondition, "no current revision")

			// Lifting a quarantine does not undo the rollback either, but asking for the revision does.
			tm.SetStatusOf("notes@3", "quarantined").OK(t)
			tm.SetStatusOf("notes@3", "available").OK(t)
			tm.Load(tm.AsReader, "notes").Fails(t, codes.FailedPrecondition, "no current revision")
			tm.RollBack("3").OK(t)
			tm.PublishNotes(tm.AsPublisher, "five")
			withdraw(tm, "notes@5").OK(t)
			tm.Serves("notes", "three")
		})
	}
}

func TestARollbackSkipsWhatWasRolledBack(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "good")
	tm.PublishNotes(tm.AsPublisher, "bad")
	tm.PublishNotes(tm.AsPublisher, "good") // Publishing earlier files is a rollback too.
	tm.PublishNotes(tm.AsPublisher, "worse")
	tm.RollBack("").OK(t)
	tm.Serves("notes", "good")
}

func TestAWithdrawalFallsBackOnlyOnEarlierDefaults(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	tm.PublishNotes(tm.AsProposer, "overtaken")
	tm.PublishNotes(tm.AsPublisher, "three")
	tm.Review(tm.AsMaintainer, "2", "approve").OK(t)
	tm.SetStatusOf("notes@3", "yanked").OK(t)
	tm.Serves("notes", "one")
}
