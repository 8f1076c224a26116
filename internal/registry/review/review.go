package review

import (
	"context"
	"fmt"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

func checkComment(approve bool, comment string) error {
	if approve {
		return fault.CheckText("comment", comment, fault.MaxLongText)
	}
	return fault.CheckRequired("comment", comment, fault.MaxLongText)
}

// Review approves or rejects the target's pending revision, or the request that waits
// under it. A revision that has been superseded can still be decided by itself.
func (sv *Service) Review(ctx context.Context, c access.Caller, t skilltx.Target, approve bool, comment string) (skilltx.Outcome, error) {
	return sv.review(ctx, c, t, approve, comment, func(*skilltx.Change, *skill.Revision) error { return nil })
}

// review is [Service.Review] with a further check, which runs just before the decision.
func (sv *Service) review(
	ctx context.Context, c access.Caller, t skilltx.Target, approve bool, comment string,
	check func(*skilltx.Change, *skill.Revision) error,
) (skilltx.Outcome, error) {
	return sv.writer.Write(ctx, c, t, skill.Maintainer, func(ch *skilltx.Change) error {
		if err := checkComment(approve, comment); err != nil {
			return err
		}
		rev, err := ch.FindRevision(ctx, t.Ref)
		if err != nil {
			return err
		}
		if err := catalog.AttachRequest(ctx, ch.Store, ch.Viewer, ch.Skill, rev); err != nil {
			return err
		}
		switch {
		case rev.PurgedAt != nil:
			return skill.ErrPurged(ch.Skill, rev)
		case !rev.Waits() && rev.Status != skill.Superseded:
			return fault.Errorf(fault.ErrPrecondition, "revision %d of %q is %s, not pending", rev.Number, ch.Skill.Name, rev.Status)
		case approve && rev.Status == skill.Superseded && rev.RenamesTo != "":
			return fault.Errorf(fault.ErrPrecondition, "revision %d came with a rename to %q, which has left the queue; "+
				"rename the skill yourself, or publish its files", rev.Number, rev.RenamesTo)
		case !rev.ReviewableBy(ch.Principal):
			return fault.Errorf(fault.ErrDenied, "principal %q wrote revision %d, or asked for its change, so another must review it; "+
				"a token belongs to its creator's principal unless an admin names another", ch.Principal, rev.Number).Because("SELF_REVIEW")
		case approve && !rev.ApprovableBy(ch.NS, ch.Principal):
			return fault.Errorf(fault.ErrDenied, "principal %q chose what the source of this change brings, "+
				"so under the registry's policy another maintainer must approve it", ch.Principal).Because("SELF_REVIEW")
		}
		if unmet := scan.Unmet(ch.NS, rev); approve && len(unmet) > 0 {
			return fault.Errorf(fault.ErrPrecondition, "revision %d of %q is held by %s, which an approval does not override; "+
				"it must pass first, or a maintainer must waive that finding",
				rev.Number, ch.Skill.Name, strings.Join(unmet, ", ")).Because("REQUIREMENT_UNMET")
		}
		if err := check(ch, rev); err != nil {
			return err
		}
		if rev.Request != nil {
			return decideRequest(ctx, ch, rev, approve, comment)
		}
		ch.Revision, rev.Reviewer, rev.StatusReason = rev, ch.Principal, comment
		if !approve {
			rev.Status = skill.Rejected
			ch.Record("revision.reject", rev.Number, "comment", comment)
			return ch.Store.SaveRevision(ctx, rev)
		}
		rev.Findings = scan.FindingsToday(ch.NS, rev)
		ch.Record("revision.approve", rev.Number, "comment", comment)
		return ch.Release(ctx, rev)
	})
}

// decideRequest approves or rejects the request that waits under a revision.
func decideRequest(ctx context.Context, ch *skilltx.Change, rev *skill.Revision, approve bool, comment string) error {
	request := rev.Request
	ch.Revision, rev.Request = rev, nil
	if !approve {
		request.Rejected = true
		ch.Record("change.reject", rev.Number, "kind", string(request.Kind), "comment", comment)
		ch.Warn(skill.CodeChangeDecided, fmt.Sprintf("the %s is rejected", request.Kind))
		return ch.Store.SaveRequest(ctx, rev.ID, request)
	}
	ch.Record("change.approve", rev.Number, "kind", string(request.Kind), "comment", comment)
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
