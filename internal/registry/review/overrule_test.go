package review_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// withRejected returns a team whose notes serve revision 1, and whose revision 2 the admin has rejected.
func withRejected(t *testing.T) *rt.Team {
	t.Helper()
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "First.")
	tm.PublishNotes(tm.AsProposer, "Second.")
	tm.Review(tm.AsAdmin, "2", "reject").OK(t)
	return tm
}

func lastEvent(t *testing.T, tm *rt.Team, action string) map[string]string {
	t.Helper()
	request := &pb.ListAuditEventsRequest{Namespace: "team", Action: action}
	return rt.Call(tm.Client.ListAuditEvents(tm.AsAdmin, request)).OK(t).Events[0].Details
}

func TestARejectionIsOverruledOnlyOnPurpose(t *testing.T) {
	tm := withRejected(t)
	tm.Review(tm.AsMaintainer, "2", "approve").Fails(t, codes.FailedPrecondition, "skillctl review overrule notes@2 -n team")
	tm.Review(tm.AsMaintainer, "1", "overrule").Fails(t, codes.FailedPrecondition, "no rejection to overrule")
	tm.Review(tm.AsPublisher, "2", "overrule").Fails(t, codes.PermissionDenied, "maintainer")
	author := rt.As(t.Context(), tm.Token(t, "proposer", "team", skill.Maintainer))
	tm.Review(author, "2", "overrule").Fails(t, codes.PermissionDenied, "someone else must review it")
	silent := &pb.ReviewRevisionRequest{Namespace: "team", Name: "notes", Revision: "2", Decision: "overrule"}
	rt.Call(tm.Client.ReviewRevision(tm.AsMaintainer, silent)).Fails(t, codes.InvalidArgument, "comment")
	batch := &pb.ReviewRevisionsRequest{Namespace: "team", Refs: []string{"notes@2"}, Decision: "approve"}
	rt.WantList(t, rt.Call(tm.Client.ReviewRevisions(tm.AsMaintainer, batch)).OK(t).Decided)
	tm.Serves("notes", "First.")

	tm.Review(tm.AsMaintainer, "2", "overrule").OK(t)
	tm.Serves("notes", "Second.")
	if details := lastEvent(t, tm, "revision.approve"); details["overruled"] != "admin" || details["comment"] != "a comment" {
		t.Errorf("the log has %v", details)
	}
	if tm.Exec(`SELECT FROM revisions WHERE turned_down_at IS NOT NULL`) != 0 {
		t.Error("the revision is still to be erased")
	}
}

func TestOverrulingOverridesNothingElse(t *testing.T) {
	elsewhere := func(t *testing.T, tm *rt.Team) (recall func()) {
		t.Helper()
		tm.Namespace(t, "other")
		request := rt.Notes("Second.")
		request.Namespace = "other"
		rt.Call(tm.Client.PublishSkill(tm.AsAdmin, request)).OK(t)
		both := rt.Call(tm.Client.CreateToken(tm.AsAdmin, &pb.CreateTokenRequest{Principal: "both", Grants: []*pb.Grant{
			{Namespace: "team", Role: "maintainer"}, {Namespace: "other", Role: "maintainer"},
		}})).OK(t)
		return func() {
			order := &pb.RecallRevisionRequest{Namespace: "other", Name: "notes", Revision: "1", Reason: "it leaks"}
			rt.Call(tm.Client.RecallRevision(rt.As(t.Context(), both.Secret), order)).OK(t)
		}
	}
	t.Run("a later revision", func(t *testing.T) {
		tm := withRejected(t)
		tm.PublishNotes(tm.AsPublisher, "Third.")
		tm.Review(tm.AsMaintainer, "2", "overrule").OK(t)
		tm.Serves("notes", "Third.")
		tm.Serves("notes@2", "Second.")
	})
	t.Run("a required check", func(t *testing.T) {
		tm := withRejected(t)
		tm.SetPolicy(&pb.UpdatePolicyRequest{RequiredChecks: &pb.Names{Names: []string{"scanner"}}})
		tm.Review(tm.AsMaintainer, "2", "overrule").Fails(t, codes.FailedPrecondition, "check:scanner")
	})
	t.Run("a purge", func(t *testing.T) {
		tm := withRejected(t)
		rt.Call(tm.Client.PurgeRevision(tm.AsAdmin, &pb.PurgeRevisionRequest{Namespace: "team", Name: "notes", Revision: "2"})).OK(t)
		tm.Review(tm.AsMaintainer, "2", "overrule").Fails(t, codes.FailedPrecondition, "purged")
	})
	t.Run("a recall that rejected it", func(t *testing.T) {
		tm := rt.NewTeam(t)
		tm.PublishNotes(tm.AsProposer, "Second.")
		elsewhere(t, tm)()
		tm.Review(tm.AsMaintainer, "1", "overrule").Fails(t, codes.FailedPrecondition, "recalled")
	})
	t.Run("a recall after its rejection", func(t *testing.T) {
		tm := withRejected(t)
		elsewhere(t, tm)()
		// This maintainer cannot read the namespace in which the files are quarantined.
		tm.Review(tm.AsMaintainer, "2", "overrule").Fails(t, codes.FailedPrecondition, "recalled")
		rev := rt.Call(tm.Client.GetRevision(tm.AsAdmin, &pb.GetRevisionRequest{Namespace: "team", Name: "notes", Revision: "2"})).OK(t)
		if want := "recalled: it leaks; before that it was rejected: a comment"; rev.StatusReason != want {
			t.Errorf("the reason is %q, want %q", rev.StatusReason, want)
		}

		lift := &pb.RecallRevisionRequest{Namespace: "other", Name: "notes", Revision: "1", Lift: true}
		rt.Call(tm.Client.RecallRevision(tm.AsAdmin, lift)).OK(t)
		tm.Serves("notes", "First.")
		tm.Review(tm.AsMaintainer, "2", "overrule").OK(t)
	})
	t.Run("a file that was purged where its skill has since moved", func(t *testing.T) {
		tm, secret := rt.NewTeam(t), skill.File{Path: "keys.txt", Content: []byte("a secret")}
		tm.Namespace(t, "other")
		tm.Publish(t, "other", "leak", "Leaks.", "Read keys.txt.", secret)
		purge := &pb.PurgeRevisionRequest{Namespace: "other", Name: "leak", Revision: "1", File: secret.Path}
		rt.Call(tm.Client.PurgeRevision(tm.AsAdmin, purge)).OK(t)
		tm.PublishNotes(tm.AsPublisher, "First.")
		rt.Call(tm.Client.PublishSkill(tm.AsProposer, rt.Inline("team", "notes", "Takes notes.", "Second.", secret))).OK(t)
		tm.Review(tm.AsMaintainer, "2", "reject").OK(t)
		rt.Call(tm.Client.RenameSkill(tm.AsAdmin, &pb.RenameSkillRequest{Namespace: "team", Name: "notes", NewName: "other/notes"})).OK(t)
		overrule := &pb.ReviewRevisionRequest{Namespace: "other", Name: "notes", Revision: "2", Decision: "overrule", Comment: "Fine."}
		rt.Call(tm.Client.ReviewRevision(tm.AsAdmin, overrule)).Fails(t, codes.FailedPrecondition, "purged this file")
	})
	t.Run("another source's name", func(t *testing.T) {
		former, next := rt.NewRepository(t), rt.NewRepository(t)
		former.Commit(map[string]string{"notes/SKILL.md": rt.SkillMD("notes", "Former.")})
		next.Commit(map[string]string{"notes/SKILL.md": rt.SkillMD("notes", "Next.")})
		tm := rt.NewTeam(t, rt.Allow(former.URL, next.URL))
		tm.RequireReview()
		follow := func(name, url string) {
			rt.Call(tm.Client.CreateSource(tm.AsAdmin, &pb.CreateSourceRequest{Namespace: "team", Name: name, Url: url})).OK(t)
			rt.Eventually(t, "a revision waits", func() bool { return tm.Exec(`SELECT FROM revisions WHERE status = 'pending'`) == 1 })
		}
		follow("former", former.URL)
		tm.Review(tm.AsMaintainer, "1", "reject").OK(t)
		follow("next", next.URL)
		tm.Review(tm.AsMaintainer, "1", "overrule").Fails(t, codes.FailedPrecondition, `now belongs to source "next"`)
	})
}

func TestAProgramsApprovalSaysWhichFindingsItAccepted(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsPublisher, "Use the key AKIA"+"Q7RZ3XW5LM2NB6TY.")
	batch := &pb.ReviewRevisionsRequest{Namespace: "team", Refs: []string{"notes@1"}, Decision: "approve", Comment: "Fine."}
	rt.WantList(t, rt.Call(tm.Client.ReviewRevisions(tm.AsMaintainer, batch)).OK(t).Decided)
	request := &pb.ReviewRevisionRequest{Namespace: "team", Name: "notes", Revision: "1", Decision: "approve"}
	rt.Call(tm.Client.ReviewRevision(tm.AsMaintainer, request)).OK(t)
	if details := lastEvent(t, tm, "revision.approve"); details["accepted"] != "credential" {
		t.Errorf("the log has %v", details)
	}
}

func TestACommentDoesNotPassForARecall(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.PublishNotes(tm.AsProposer, "One.")
	rt.Call(tm.Client.ReviewRevision(tm.AsMaintainer, &pb.ReviewRevisionRequest{
		Namespace: "team", Name: "notes", Revision: "1", Decision: "reject", Comment: "recalled: its author asked",
	})).OK(t)
	tm.Review(tm.AsMaintainer, "1", "overrule").OK(t)
	tm.Serves("notes", "One.")
}
