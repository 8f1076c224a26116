package review_test

import (
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestAWaiverReleasesByTodaysRules(t *testing.T) {
	tm := rt.NewTeam(t)
	waive := func(finding int32) *pb.Revision {
		request := &pb.WaiveFindingRequest{Namespace: "team", Name: "notes", Revision: "1", Finding: finding, Reason: "read it"}
		return rt.Call(tm.Client.WaiveFinding(tm.AsMaintainer, request)).OK(t)
	}
	request := rt.Notes("Use " + rt.LeakedKey)
	request.GetInline().License = "GPL-3.0-only"
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, request)).OK(t)
	tm.Exec(`UPDATE namespaces SET allowed_licenses = '{MIT}'; UPDATE head SET access_seq = access_seq + 1`)

	rev := waive(1)
	if rev.Status != "pending" || len(rev.Findings) != 2 || rev.Findings[1].Rule != skill.LicenseRule {
		t.Fatalf("the revision is %s, with the findings %v", rev.Status, rev.Findings)
	}
	if got := waive(2).Status; got != "available" {
		t.Errorf("with both findings waived it is %s", got)
	}
}

func TestOnePrincipalCanFillOnlyItsShareOfTheQueue(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsProposer, "Use "+rt.LeakedKey)
	for i := range 199 {
		tm.PublishRenamed(tm.AsProposer, fmt.Sprint("flood-", i), "text").OK(t)
	}
	tm.PublishRenamed(tm.AsProposer, "one-more", "text").Fails(t, codes.FailedPrecondition, "200 revisions waiting")
	tm.PublishRenamed(tm.AsProposer, "flood-0", "text").OK(t) // The same files add nothing.
	tm.PublishRenamed(rt.As(t.Context(), tm.Token(t, "another", "team", skill.Proposer)), "wanted", "text").OK(t)

	flood := queued(tm.AsMaintainer, t, tm, &pb.ListReviewsRequest{Author: "proposer"})
	if len(flood) != 200 {
		t.Fatalf("the author has %d waiting, want 200", len(flood))
	}
	if skipped := decideBatch(t, tm, "reject", flood...).Skipped; len(skipped) != 0 {
		t.Errorf("the rejection left %v", skipped)
	}
	rt.WantList(t, queued(tm.AsMaintainer, t, tm, &pb.ListReviewsRequest{}), "wanted@1")
	tm.PublishRenamed(tm.AsProposer, "one-more", "text").OK(t)
}

func TestWhatWasTurnedDownIsSwept(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsProposer, "swordfish, overtaken")
	tm.PublishNotes(tm.AsPublisher, "good")
	tm.PublishNotes(tm.AsProposer, "swordfish, rejected")
	tm.PublishNotes(tm.AsProposer, "waiting")
	tm.PublishRenamed(tm.AsProposer, "unwanted", "swordfish").OK(t)
	tm.Decide("notes@3", "reject").OK(t)
	tm.Decide("unwanted@1", "reject").OK(t)
	stored := func() int64 { return tm.Exec(`SELECT FROM blobs WHERE position('swordfish' IN content) > 0`) }

	// The time counts from the decision, however long the revision had waited.
	tm.Exec(`UPDATE revisions SET created_at = now() - interval '1 year', turned_down_at = turned_down_at - interval '29 days'`)
	tm.Sweep(t)
	if stored() < 3 {
		t.Fatal("files were swept before their time")
	}
	tm.Exec(`UPDATE revisions SET turned_down_at = turned_down_at - interval '2 days'`)
	tm.Sweep(t)
	if n := stored() + tm.Exec(`SELECT FROM skills WHERE name = 'unwanted'`); n != 0 {
		t.Errorf("%d files and skills are left", n)
	}
	tm.Serves("notes", "good")
	rt.WantList(t, queued(tm.AsMaintainer, t, tm, &pb.ListReviewsRequest{}), "notes@4")
	if got := tm.PublishRenamed(tm.AsProposer, "unwanted", "better").OK(t).Revision.Number; got != 2 {
		t.Errorf("the name starts again at revision %d, want 2", got)
	}
}

func TestAnApprovalRecordsALicenceThatIsNoLongerAllowed(t *testing.T) {
	tm := rt.NewTeam(t)
	request := rt.Notes("one")
	request.GetInline().License = "GPL-3.0-only"
	rt.Call(tm.Client.PublishSkill(tm.AsProposer, request)).OK(t)
	tm.Exec(`UPDATE namespaces SET allowed_licenses = '{MIT}'; UPDATE head SET access_seq = access_seq + 1`)

	shown := rt.Call(tm.Client.GetRevision(tm.AsMaintainer, &pb.GetRevisionRequest{Namespace: "team", Name: "notes", Revision: "1"})).OK(t)
	approval := &pb.ReviewRevisionRequest{Namespace: "team", Name: "notes", Revision: "1", Decision: "approve"}
	for what, rev := range map[string]*pb.Revision{
		"shown": shown, "approved": rt.Call(tm.Client.ReviewRevision(tm.AsMaintainer, approval)).OK(t),
	} {
		if len(rev.Findings) != 1 || rev.Findings[0].Rule != skill.LicenseRule {
			t.Errorf("as %s, its findings are %v", what, rev.Findings)
		}
	}
}
