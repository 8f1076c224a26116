package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// Verdict is a reviewer's decision.
type Verdict struct {
	Approve bool
	// Overrule approves a revision that has been rejected. A plain approval never does, since its
	// sender may not know that another reviewer has just got there first.
	Overrule bool
	// Comment is for the author. It is required to reject and to overrule.
	Comment string
	// Reason says why the findings that hold the revision are acceptable, and waives them.
	Reason string
	// AskReason is set where a person is there to give that reason. Without one, the approval of a
	// held revision is then refused. A program's is not, and the log says which findings it accepted.
	AskReason bool
}

func (v Verdict) check() error {
	checkComment := fault.CheckRequired
	if v.Approve && !v.Overrule {
		checkComment = fault.CheckText
	}
	if err := checkComment("comment", v.Comment, fault.MaxLongText); err != nil {
		return err
	}
	return fault.CheckText("reason", v.Reason, fault.MaxLongText)
}

// Review approves or rejects the target's pending revision, or the request that waits under it.
// A revision that has been superseded can still be decided by itself, and a rejection overruled.
func (sv *Service) Review(ctx context.Context, c access.Caller, t skilltx.Target, verdict Verdict) (skilltx.Outcome, error) {
	return sv.review(ctx, c, t, verdict, func(*skilltx.Change, *skill.Revision) error { return nil })
}

// review is [Service.Review] with a further check, which runs just before the decision.
func (sv *Service) review(
	ctx context.Context, c access.Caller, t skilltx.Target, verdict Verdict, check func(*skilltx.Change, *skill.Revision) error,
) (skilltx.Outcome, error) {
	return sv.writer.Write(ctx, c, t, skill.Maintainer, func(ch *skilltx.Change) error {
		if err := verdict.check(); err != nil {
			return err
		}
		rev, err := findWithRequest(ctx, ch, t.Ref)
		if err != nil {
			return err
		}
		if err := checkDecidable(ctx, ch, rev, verdict); err != nil {
			return err
		}
		if err := check(ch, rev); err != nil {
			return err
		}
		return decide(ctx, ch, rev, verdict)
	})
}

func findWithRequest(ctx context.Context, ch *skilltx.Change, ref skill.Ref) (*skill.Revision, error) {
	rev, err := ch.FindRevision(ctx, ref)
	if err != nil {
		return nil, err
	}
	return rev, catalog.AttachRequest(ctx, ch.Store, ch.Viewer, ch.Skill, rev)
}

// checkDecidable refuses a verdict that the revision's status, the caller's part in it, or an unmet requirement rules out.
func checkDecidable(ctx context.Context, ch *skilltx.Change, rev *skill.Revision, verdict Verdict) error {
	switch {
	case rev.PurgedAt != nil:
		return skill.ErrPurged(ch.Skill, rev)
	case verdict.Overrule && rev.Status != skill.Rejected:
		return fault.Errorf(fault.ErrPrecondition, "revision %d of %q is %s, so there is no rejection to overrule",
			rev.Number, ch.Skill.Name, rev.Status)
	case verdict.Approve && !verdict.Overrule && rev.Status == skill.Rejected:
		return fault.Errorf(fault.ErrPrecondition, "revision %d of %q is rejected, not pending; if that was a mistake, overrule it",
			rev.Number, ch.Skill.Name).
			WithCommand("skillctl review overrule %s -n %s -m REASON", skill.Ref{Name: ch.Skill.Name, Number: rev.Number}, ch.NS.Name)
	case !verdict.Overrule && !rev.Waits() && rev.Status != skill.Superseded:
		return fault.Errorf(fault.ErrPrecondition, "revision %d of %q is %s, not pending", rev.Number, ch.Skill.Name, rev.Status)
	case !rev.ReviewableBy(ch.Principal):
		return fault.Errorf(fault.ErrDenied, "principal %q wrote revision %d or proposed this change, so someone else must review it; "+
			"a token that you make also acts as you, unless an admin gives it another principal", ch.Principal, rev.Number).
			Because("SELF_REVIEW")
	case !verdict.Approve:
		return nil
	case !rev.ApprovableBy(ch.NS, ch.Principal):
		return fault.Errorf(fault.ErrDenied, "principal %q chose what the source of this change brings, "+
			"so under the registry's policy another maintainer must approve it", ch.Principal).Because("SELF_REVIEW")
	}
	if !rev.Waits() {
		if err := checkMayReturn(ctx, ch, rev); err != nil {
			return err
		}
	}
	if unmet := scan.Unmet(ch.NS, rev); len(unmet) > 0 {
		return fault.Errorf(fault.ErrPrecondition, "revision %d of %q is held by %s, which an approval does not override; "+
			"it must pass first, or a maintainer must waive that finding",
			rev.Number, ch.Skill.Name, strings.Join(unmet, ", ")).Because("REQUIREMENT_UNMET")
	}
	return nil
}

// decide carries out a verdict that has been checked.
func decide(ctx context.Context, ch *skilltx.Change, rev *skill.Revision, verdict Verdict) error {
	details := []string{"comment", verdict.Comment}
	if holds := scan.HeldBy(ch.NS, rev); verdict.Approve && len(holds) > 0 {
		if err := acceptHolds(ctx, ch, rev, holds, verdict); err != nil {
			return err
		}
		if details = append(details, "accepted", strings.Join(holds, " ")); verdict.Reason != "" {
			details = append(details, "reason", verdict.Reason)
		}
	}
	if rev.Request != nil {
		return decideRequest(ctx, ch, rev, verdict.Approve, details)
	}
	if verdict.Overrule {
		details = append(details, "overruled", cmp.Or(rev.Reviewer, "an earlier rejection of the same files"))
	}
	ch.Revision, rev.Reviewer, rev.StatusReason = rev, ch.Principal, verdict.Comment
	if !verdict.Approve {
		if rev.Status = skill.Rejected; strings.HasPrefix(rev.StatusReason, skill.RecalledPrefix) {
			rev.StatusReason = "“" + rev.StatusReason + "”" // It must not pass for the mark of a recall.
		}
		ch.Record("revision.reject", rev.Number, details...)
		return ch.Store.SaveRevision(ctx, rev)
	}
	rev.Findings = scan.FindingsToday(ch.NS, rev)
	ch.Record("revision.approve", rev.Number, details...)
	return ch.Release(ctx, rev)
}

// acceptHolds puts an approval's reason on each finding of the rules that hold the revision, as a waiver.
func acceptHolds(ctx context.Context, ch *skilltx.Change, rev *skill.Revision, holds []string, verdict Verdict) error {
	given := strings.TrimSpace(verdict.Reason) != ""
	if !given && verdict.AskReason {
		return fault.InField("reason", fault.Errorf(fault.ErrInvalid, "revision %d is held by findings (%s); to approve it, "+
			"say why they are acceptable", rev.Number, strings.Join(holds, ", ")))
	}
	// The author of a revision may approve its restore, and may not waive its findings. The log then has the reason.
	if !given || !rev.WaivableBy(ch.NS, ch.Principal) {
		return nil
	}
	rev.Findings = scan.FindingsToday(ch.NS, rev)
	for i, f := range rev.Findings {
		if f.Waiver == nil && slices.Contains(holds, f.Rule) {
			waive(ch, rev, &rev.Findings[i], verdict.Reason)
		}
	}
	return ch.Store.SaveRevision(ctx, rev)
}

// decideRequest approves or rejects the request that waits under a revision.
func decideRequest(ctx context.Context, ch *skilltx.Change, rev *skill.Revision, approve bool, details []string) error {
	request := rev.Request
	details = append(details, "kind", string(request.Kind))
	ch.Revision, rev.Request = rev, nil
	if !approve {
		request.Rejected = true
		ch.Record("change.reject", rev.Number, details...)
		ch.Warn(skill.CodeChangeDecided, fmt.Sprintf("the %s is rejected", request.Kind))
		return ch.Store.SaveRequest(ctx, rev.ID, request)
	}
	ch.Record("change.approve", rev.Number, details...)
	ch.Warn(skill.CodeChangeDecided, fmt.Sprintf("the %s is approved", request.Kind))
	if err := ch.Store.SaveRequest(ctx, rev.ID, nil); err != nil {
		return err
	}
	if request.Kind == skill.Removal {
		ch.Remove(request.ImportSource)
		return nil
	}
	if err := ch.TakeSourcesName(ctx, request.NewName); err != nil || request.Kind == skill.Rename {
		return err
	}
	if err := ch.AdmitFiles(rev.Digest); err != nil {
		return err
	}
	if err := ch.RefuseWithdrawn(ctx, rev, nil); err != nil {
		return err
	}
	ch.UndoRemoval()
	return ch.RollBackTo(ctx, rev.Number)
}
