package sets_test

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// newProtected returns a team whose protected set prod served notes@1, then 2, and now 3, each
// beside tea@1. notes@4 is the default, and is in the set staging.
func newProtected(t *testing.T, options ...rt.Option) team {
	tm := team{rt.NewTeam(t, options...), t}
	tm.publish("one", "tea")
	for _, edition := range []string{"one", "two", "three"} {
		tm.PublishNotes(tm.AsAdmin, edition)
		tm.put(tm.AsPublisher, "prod", "notes", "tea").OK(t)
	}
	tm.PublishNotes(tm.AsAdmin, "four")
	tm.put(tm.AsPublisher, "staging", "notes", "tea").OK(t)
	tm.protect(tm.AsMaintainer, true).OK(t)
	return tm
}

func (tm team) protect(ctx context.Context, on bool) rt.Result[*pb.SetOutcome] {
	return rt.Call(tm.Client.ProtectSet(ctx, &pb.ProtectSetRequest{Namespace: "team", Name: "prod", Unprotect: !on}))
}

func (tm team) decide(ctx context.Context, decision string, proposed *pb.SetOutcome) rt.Result[*pb.SetOutcome] {
	request := &pb.ReviewSetRequest{Namespace: "team", Name: "prod", Decision: decision, Proposal: proposed.GetProposal().GetId()}
	return rt.Call(tm.Client.ReviewSet(ctx, request))
}

func (tm team) rollBack(version int32) *pb.SetOutcome {
	tm.t.Helper()
	request := &pb.RollbackSetRequest{Namespace: "team", Name: "prod", Version: version}
	return rt.Call(tm.Client.RollbackSet(tm.AsPublisher, request)).OK(tm.t)
}

func (tm team) queue(ctx context.Context) []*pb.SetProposal {
	tm.t.Helper()
	return rt.Call(tm.Client.ListReviews(ctx, &pb.ListReviewsRequest{Namespace: "-"})).OK(tm.t).SetProposals
}

func (tm team) as(principal string, role skill.Role) context.Context {
	return rt.As(tm.t.Context(), tm.Token(tm.t, principal, "team", role))
}

func (tm team) waits(o *pb.SetOutcome) *pb.SetOutcome {
	tm.t.Helper()
	if o.Created || o.GetProposal().GetId() == "" || !rt.Warned(o.Warnings, "waits-for-review") {
		tm.t.Fatalf("the change does not wait: %v", o)
	}
	return o
}

func TestEveryChangeToAProtectedSetWaits(t *testing.T) {
	type result = rt.Result[*pb.SetOutcome]
	for name, c := range map[string]struct {
		change func(team) result
		want   []string
	}{
		"put":         {func(tm team) result { return tm.put(tm.AsPublisher, "prod", "notes") }, []string{"notes@4"}},
		"as an admin": {func(tm team) result { return tm.put(tm.AsAdmin, "prod", "notes") }, []string{"notes@4"}},
		"refresh":     {func(tm team) result { return tm.putRule(tm.AsPublisher, "prod", nil, false) }, []string{"notes@4", "tea@1"}},
		"add":         {func(tm team) result { return tm.add(tm.AsPublisher, "prod", "notes") }, []string{"notes@4", "tea@1"}},
		"remove":      {func(tm team) result { return tm.remove(tm.AsPublisher, "prod", "tea") }, []string{"notes@3"}},
		"promote":     {func(tm team) result { return tm.promote(tm.AsPublisher, "staging", "prod") }, []string{"notes@4", "tea@1"}},
		"promote one": {
			func(tm team) result { return tm.promote(tm.AsPublisher, "staging", "prod", "notes") }, []string{"notes@4", "tea@1"},
		},
		"promote back": {func(tm team) result { return tm.promote(tm.AsPublisher, "prod@1", "prod") }, []string{"notes@1", "tea@1"}},
		"far rollback": {func(tm team) result { return rt.Call(tm.rollBack(1), nil) }, []string{"notes@1", "tea@1"}},
	} {
		t.Run(name, func(t *testing.T) {
			tm := newProtected(t)
			proposed := tm.waits(c.change(tm).OK(t))
			tm.has("prod", "notes@3", "tea@1")
			tm.load(tm.AsAdmin, "team.prod@4", "notes").Fails(t, codes.NotFound, "no version 4")
			tm.load(tm.AsAdmin, "team.prod", "notes@4").Fails(t, codes.NotFound, "serves revision 3")
			queue := tm.queue(tm.AsMaintainer)
			if len(queue) != 1 || queue[0].Id != proposed.Proposal.Id {
				t.Fatalf("the queue has %v", queue)
			}
			rt.WantList(t, changed(queue[0].Changes), changed(proposed.Changes)...)

			tm.publish("later", "notes", "tea") // What is approved is not chosen again.
			version := tm.decide(tm.as("second", skill.Maintainer), "approve", proposed).OK(t).Set.Version
			tm.has("prod", c.want...)
			if version.Number != 4 || version.Author != proposed.Proposal.Author || version.Approver != "second" {
				t.Errorf("the version is %v", version)
			}
			if queue := tm.queue(tm.AsMaintainer); len(queue) != 0 {
				t.Errorf("the queue still has %v", queue)
			}
		})
	}
}

func TestOnlyAnotherMaintainerApproves(t *testing.T) {
	tm := newProtected(t)
	tm.protect(tm.AsPublisher, false).Fails(t, codes.PermissionDenied, "maintainer")
	for _, ctx := range []context.Context{tm.AsMaintainer, tm.AsAdmin} {
		tm.decide(ctx, "approve", tm.add(ctx, "prod", "notes").OK(t)).Fails(t, codes.PermissionDenied, "someone else must approve")
	}
	proposed, colleague := tm.add(tm.AsPublisher, "prod", "notes").OK(t), tm.as("colleague", skill.Publisher)
	tm.decide(colleague, "approve", proposed).Fails(t, codes.PermissionDenied, "maintainer")
	tm.decide(colleague, "reject", proposed).Fails(t, codes.PermissionDenied, "its author or a maintainer")
	if len(tm.queue(colleague)) != 0 || len(tm.queue(tm.AsPublisher)) != 1 || tm.get(tm.AsReader, "prod").Proposal != nil {
		t.Error("the proposal is not shown to the right people")
	}
	tm.decide(tm.AsPublisher, "reject", proposed).OK(t)
	tm.decide(tm.AsMaintainer, "approve", proposed).Fails(t, codes.FailedPrecondition, "no change")
	if got := tm.decide(tm.AsMaintainer, "approve", tm.remove(tm.AsPublisher, "prod", "tea").OK(t)).OK(t).Set.CurrentVersion; got != 4 {
		t.Errorf("proposals that were never approved have used numbers: the version is %d", got)
	}
}

func TestNothingIsApprovedBlindly(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(team)
		refusal   string
	}{
		"replaced": {func(tm team) {
			if o := tm.remove(tm.AsPublisher, "prod", "tea").OK(tm.t); !rt.Warned(o.Warnings, "superseded-proposal") {
				tm.t.Errorf("nothing says that a proposal was replaced: %v", o)
			}
		}, "not the change that now waits"},
		"rolled back": {func(tm team) {
			if o := tm.rollBack(0); !rt.Warned(o.Warnings, "superseded-proposal") {
				tm.t.Errorf("nothing says that a proposal was dropped: %v", o)
			}
		}, "no change"},
		"unprotected": {func(tm team) { tm.protect(tm.AsAdmin, false).OK(tm.t) }, "no change"},
		"quarantined": {func(tm team) { tm.SetStatus(tm.AsAdmin, "4", "quarantined").OK(tm.t) }, "notes@4 has been withdrawn"},
		"yanked":      {func(tm team) { tm.SetStatus(tm.AsAdmin, "4", "yanked").OK(tm.t) }, "notes@4 has been withdrawn"},
		"deleted":     {func(tm team) { tm.DeleteNotes() }, "notes@4 has been withdrawn"},
	} {
		t.Run(name, func(t *testing.T) {
			tm := newProtected(t)
			proposed := tm.add(tm.AsPublisher, "prod", "notes").OK(t)
			c.meanwhile(tm)
			before := tm.get(tm.AsMaintainer, "prod")
			tm.decide(tm.AsMaintainer, "approve", proposed).Fails(t, codes.FailedPrecondition, c.refusal)
			if tm.get(tm.AsMaintainer, "prod").Etag != before.Etag {
				t.Error("the set has changed")
			}
			if strings.Contains(c.refusal, "withdrawn") && !strings.Contains(before.Proposal.GetObstacle(), c.refusal) {
				t.Errorf("the reviewer is shown %v", before.Proposal)
			}
		})
	}
}

func TestAProposalThatIsReplacedDuringItsApproval(t *testing.T) {
	tm := newProtected(t)
	proposed := tm.add(tm.AsPublisher, "prod", "notes").OK(t)
	release := tm.Hold(t, `SELECT FROM set_proposals FOR UPDATE`)
	replaced, approved := make(chan rt.Result[*pb.SetOutcome]), make(chan rt.Result[*pb.SetOutcome])
	go func() { replaced <- tm.remove(tm.AsPublisher, "prod", "tea") }()
	tm.AwaitBlocked(t, 1)
	go func() { approved <- tm.decide(tm.AsMaintainer, "approve", proposed) }()
	tm.AwaitBlocked(t, 2)
	release()
	(<-replaced).OK(t)
	(<-approved).Fails(t, codes.FailedPrecondition, "not the change that now waits")
	tm.has("prod", "notes@3", "tea@1")
}

func TestOneRollbackAndARecallNeverWait(t *testing.T) {
	tm := newProtected(t)
	if o := tm.rollBack(0); !o.Created || o.Proposal != nil {
		t.Fatalf("the rollback gives %v", o)
	}
	tm.serves("team.prod", "two")
	tm.waits(tm.rollBack(0)) // Further back.
	tm.waits(tm.rollBack(3)) // To what was just rolled back.
	tm.serves("team.prod", "two")

	tm.decide(tm.AsMaintainer, "approve", tm.add(tm.AsPublisher, "prod", "notes").OK(t)).OK(t)
	tm.serves("team.prod", "four")
	tm.rollBack(4)
	tm.serves("team.prod", "two")

	recall := &pb.RecallRevisionRequest{Namespace: "team", Name: "notes", Revision: "2", Reason: "Bad."}
	rt.Call(tm.Client.RecallRevision(tm.AsMaintainer, recall)).OK(t)
	tm.has("prod", "notes@2 quarantined", "tea@1")
}

func TestEndingProtectionNeedsASecondPersonOrAnAdmin(t *testing.T) {
	remove := func(tm team, ctx context.Context) error {
		_, err := tm.Client.DeleteSet(ctx, &pb.DeleteSetRequest{Namespace: "team", Name: "prod"})
		return err
	}
	follow := func(tm team, ctx context.Context) *pb.SetOutcome { return tm.putRule(ctx, "prod", nil, true).OK(tm.t) }
	unprotect := func(tm team, ctx context.Context) *pb.SetOutcome { return tm.protect(ctx, false).OK(tm.t) }
	changesAtOnce := func(tm team) {
		tm.put(tm.AsPublisher, "prod", "notes").OK(tm.t)
		tm.serves("team.prod", "four")
	}
	for name, c := range map[string]struct {
		ask     func(team, context.Context) *pb.SetOutcome
		asAdmin func(team)
		check   func(team)
	}{
		"unprotect": {unprotect, func(tm team) { unprotect(tm, tm.AsAdmin) }, changesAtOnce},
		"follow": {follow, func(tm team) { follow(tm, tm.AsAdmin) }, func(tm team) {
			tm.PublishNotes(tm.AsPublisher, "five")
			tm.has("prod", "notes@5", "tea@1")
			tm.waits(tm.remove(tm.AsPublisher, "prod", "tea").OK(tm.t))
		}},
		"delete": {func(tm team, ctx context.Context) *pb.SetOutcome {
			rt.Call(0, remove(tm, ctx)).Fails(tm.t, codes.FailedPrecondition, "protected")
			return rt.Call(tm.Client.ProposeSetDeletion(ctx, &pb.ProposeSetDeletionRequest{Namespace: "team", Name: "prod"})).OK(tm.t)
		}, func(tm team) { rt.Call(0, remove(tm, tm.AsAdmin)).OK(tm.t) }, func(tm team) {
			tm.load(tm.AsReader, "team.prod", "notes").Fails(tm.t, codes.NotFound, "no set")
			changesAtOnce(tm)
		}},
	} {
		for _, who := range []string{"second", "admin"} {
			t.Run(name+" by "+who, func(t *testing.T) {
				tm := newProtected(t)
				before := tm.get(tm.AsReader, "prod").Etag
				proposed := tm.waits(c.ask(tm, tm.AsMaintainer))
				tm.decide(tm.AsMaintainer, "approve", proposed).Fails(t, codes.PermissionDenied, "someone else must approve")
				if tm.get(tm.AsReader, "prod").Etag != before {
					t.Fatal("the set has changed already")
				}
				if who == "admin" {
					c.asAdmin(tm)
				} else {
					tm.decide(tm.as("second", skill.Maintainer), "approve", proposed).OK(t)
				}
				if queue := tm.queue(tm.AsAdmin); len(queue) != 0 {
					t.Errorf("the queue still has %v", queue)
				}
				c.check(tm)
			})
		}
	}
}

func TestProtectingASetStopsItFromFollowing(t *testing.T) {
	tm := newTeam(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	tm.putRule(tm.AsPublisher, "prod", &pb.SetRule{All: true}, true).OK(t)
	if o := tm.protect(tm.AsMaintainer, true).OK(t); !rt.Warned(o.Warnings, "stopped-following") {
		t.Errorf("the reply is %v", o)
	}
	tm.PublishNotes(tm.AsPublisher, "two")
	tm.has("prod", "notes@1")

	dryRun := &pb.PutSetRequest{Namespace: "team", Name: "prod", Refresh: true, ValidateOnly: true}
	if o := rt.Call(tm.Client.PutSet(tm.AsPublisher, dryRun)).OK(t); o.Created || o.Proposal == nil || len(tm.queue(tm.AsAdmin)) != 0 {
		t.Errorf("a dry run gives %v", o)
	}
}

func TestAProposalShowsItsTextAndLosesWhatIsRemoved(t *testing.T) {
	tm := newProtected(t)
	describe := func(text string) {
		rt.Call(tm.Client.UpdateSkill(tm.AsAdmin, &pb.UpdateSkillRequest{Namespace: "team", Name: "notes", Description: &text})).OK(t)
	}
	describe("OLD")
	proposed := tm.add(tm.AsPublisher, "prod", "notes").OK(t)
	if got := tm.get(tm.AsMaintainer, "prod").Proposal.Changes[0]; got.Description != "OLD" {
		t.Errorf("the reviewer is shown %v", got)
	}
	describe("")
	describe("NEW")
	tm.decide(tm.AsMaintainer, "approve", proposed).OK(t)
	got := rt.Call(tm.Client.GetSkill(tm.AsReader, &pb.GetSkillRequest{Namespace: "team.prod", Name: "notes"})).OK(t).Description
	if got == "OLD" || got == "NEW" {
		t.Errorf("the set describes it as %q", got)
	}
}

func TestAProposalIsAnnouncedWithoutWhatIsHidden(t *testing.T) {
	receiver := rt.NewReceiver(t)
	tm := newProtected(t, rt.Allow(receiver.URL), func(c *daemon.Config) { c.PublicURL = "https://skills.example.com" })
	webhook := rt.Call(tm.Client.CreateWebhook(tm.AsMaintainer, &pb.CreateWebhookRequest{Namespace: "team", Url: receiver.URL})).OK(t)
	receiver.Secret.Store(&webhook.Secret)
	tm.Namespace(t, "vault")
	tm.include("team", "vault")
	tm.Publish(t, "vault", "classified", "d", "one")
	proposed := tm.add(tm.AsAdmin, "prod", "notes", "classified").OK(t)

	event := receiver.Await(t, "set.propose", 1)[0]
	if event.Data.Details["proposal"] != proposed.Proposal.Id || !strings.Contains(event.Text, "change notes@3 to @4") ||
		!strings.HasSuffix(event.Text, "/ui/namespaces/team/sets/prod") || strings.Contains(event.Text, "classified") {
		t.Errorf("the event is %+v", event)
	}
	for _, shown := range []*pb.SetProposal{tm.queue(tm.AsMaintainer)[0], tm.get(tm.AsMaintainer, "prod").Proposal} {
		if text := shown.String(); shown.Obstacle == "" || strings.Contains(text, "classified") || strings.Contains(text, "vault") {
			t.Errorf("a maintainer who cannot read the vault is shown %v", shown)
		}
	}
	tm.decide(tm.AsMaintainer, "approve", proposed).Fails(t, codes.PermissionDenied, "may not read")

	both := rt.Call(tm.Client.CreateToken(tm.AsAdmin, &pb.CreateTokenRequest{
		Principal: "both", Grants: []*pb.Grant{{Namespace: "team", Role: "maintainer"}, {Namespace: "vault", Role: "reader"}},
	})).OK(t)
	tm.decide(rt.As(t.Context(), both.Secret), "approve", proposed).OK(t)
	tm.load(tm.AsAdmin, "team.prod", "classified").OK(t)
	receiver.Await(t, "set.approve", 1)
	if details := receiver.Await(t, "set.add", 1)[0].Data.Details; details["version"] != "4" || details["author"] != "admin" {
		t.Errorf("the new version's event has %v", details)
	}
}

func TestAProposalToFollowShowsTheRule(t *testing.T) {
	tm := newProtected(t)
	tm.waits(tm.putRule(tm.AsPublisher, "prod", nil, true).OK(t))
	rt.WantList(t, tm.get(tm.AsMaintainer, "prod").Proposal.GetRule().GetRefs(), "notes", "tea")
}
