package curate

import (
	"context"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

var statusActions = map[skill.Status]string{
	skill.Available:   "revision.restore",
	skill.Yanked:      "revision.yank",
	skill.Quarantined: "revision.quarantine",
}

// SetStatus yanks or quarantines the target's revision, or makes it available again.
// A quarantine, and its lifting, reach the namespace's other revisions with the same files.
// With validateOnly it says who would be affected, and changes nothing.
func (sv *Service) SetStatus(
	ctx context.Context, c access.Caller, t skilltx.Target, status skill.Status, reason string, validateOnly bool,
) (skilltx.Outcome, error) {
	role, takes := skill.Publisher, nothing
	if status == skill.Quarantined {
		role, takes = skill.Maintainer, withCopies
	}
	var lifts bool
	outcome, report, err := sv.withdraw(ctx, c, t, role, takes, func(ch *skilltx.Change) error {
		if statusActions[status] == "" {
			return fault.Errorf(fault.ErrInvalid, "status %.40q is not one of available, yanked or quarantined", status)
		}
		if err := fault.CheckText("reason", reason, fault.MaxLongText); err != nil {
			return err
		}
		rev, err := ch.FindRevision(ctx, t.Ref)
		if err != nil {
			return err
		}
		if err := checkStatusSettable(ch, rev); err != nil {
			return err
		}
		lifts = rev.Status == skill.Quarantined && status != skill.Quarantined
		if err := checkComingBack(ctx, ch, rev, status); err != nil {
			return err
		}
		if err := setStatus(ctx, ch, rev, status, reason); err != nil || !validateOnly {
			return err
		}
		return skilltx.ErrDryRun
	})
	if err != nil || validateOnly || status != skill.Quarantined && !lifts {
		return outcome, err
	}
	err = sv.alignCopies(ctx, c, &outcome, recallOrder{reason: reason, lift: lifts, report: report})
	return outcome, err
}

// checkComingBack refuses a change of status that would serve files which are withdrawn
// as another revision. Lifting a quarantine lifts the copies' too, so only a purge bars that.
func checkComingBack(ctx context.Context, ch *skilltx.Change, rev *skill.Revision, status skill.Status) error {
	switch {
	case rev.Status == skill.Yanked && status == skill.Available:
		return ch.RefuseWithdrawn(ctx, rev, nil)
	case rev.Status != skill.Quarantined || status == skill.Quarantined:
		return nil
	}
	purge, err := purgeOf(ctx, ch, rev)
	if err != nil {
		return err
	}
	if purge != nil {
		return skilltx.ErrWithdrawn(purge)
	}
	return ch.Store.ForgetErasedQuarantines(ctx, ch.NS.ID, rev.Digest)
}

func setStatus(ctx context.Context, ch *skilltx.Change, rev *skill.Revision, status skill.Status, reason string) error {
	if ch.Revision = rev; rev.Status == status && (status == skill.Available || rev.StatusReason == reason) {
		return nil
	}
	if status != skill.Quarantined {
		if err := ch.AdmitFiles(rev.Digest); err != nil {
			return err
		}
	}
	// A status that is set by hand stays, even if a recall of the files is lifted later.
	if _, err := ch.Store.UnmarkRecalled(ctx, rev.ID); err != nil {
		return err
	}
	rev.Status, rev.StatusReason = status, ch.ShownReason(reason)
	ch.Record(statusActions[status], rev.Number, "reason", reason)
	if err := ch.Store.SaveRevision(ctx, rev); err != nil {
		return err
	}
	if status != skill.Available {
		return ch.MoveDefaultOff(ctx, rev)
	}
	return ch.FillDefault(ctx, rev)
}

func checkStatusSettable(ch *skilltx.Change, rev *skill.Revision) error {
	switch {
	case rev.PurgedAt != nil:
		return skill.ErrPurged(ch.Skill, rev)
	case !rev.Status.Released():
		return fault.Errorf(fault.ErrPrecondition,
			"revision %d of %q is %s; its status can be changed only after it has been approved in review",
			rev.Number, ch.Skill.Name, rev.Status).Because("NOT_AVAILABLE")
	case rev.Status == skill.Quarantined:
		_, err := ch.Require(ch.NS.Name, skill.Maintainer)
		return err
	}
	return nil
}
