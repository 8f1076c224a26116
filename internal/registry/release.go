package registry

import (
	"context"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// SetTag points a tag at the target's revision.
func (r *Registry) SetTag(ctx context.Context, c access.Caller, t Target, tag string) (Outcome, error) {
	return r.write(ctx, c, t, skill.Publisher, func(ch *change) error {
		if err := skill.CheckTag(tag); err != nil {
			return fault.InField("tag", err)
		}
		rev, err := ch.availableRevision(ctx, t.Ref)
		if err != nil {
			return err
		}
		return ch.tag(tag, rev)
	})
}

func (ch *change) tag(tag string, rev *skill.Revision) error {
	if ch.Skill.Tags[tag] != rev.Number {
		ch.Skill.Tags[tag] = rev.Number
		ch.record("tag.set", rev.Number, "tag", tag)
	}
	return fault.CheckCount("tags", len(ch.Skill.Tags), maxTags)
}

// DeleteTag removes a tag.
func (r *Registry) DeleteTag(ctx context.Context, c access.Caller, t Target, tag string) (Outcome, error) {
	return r.write(ctx, c, t, skill.Publisher, func(ch *change) error {
		number, found := ch.Skill.Tags[tag]
		if !found {
			return fault.Errorf(fault.ErrNotFound, "skill %q has no tag %.80q", ch.Skill.Name, tag)
		}
		delete(ch.Skill.Tags, tag)
		ch.record("tag.delete", number, "tag", tag)
		return nil
	})
}

var statusActions = map[skill.Status]string{
	skill.Available:   "revision.restore",
	skill.Yanked:      "revision.yank",
	skill.Quarantined: "revision.quarantine",
}

// SetStatus yanks or quarantines the target's revision, or makes it available again.
// A quarantine, and its lifting, reach the namespace's other revisions with the same files.
func (r *Registry) SetStatus(ctx context.Context, c access.Caller, t Target, status skill.Status, reason string) (Outcome, error) {
	role := skill.Publisher
	if status == skill.Quarantined {
		role = skill.Maintainer
	}
	var lifts bool
	outcome, err := r.write(ctx, c, t, role, func(ch *change) error {
		if statusActions[status] == "" {
			return fault.Errorf(fault.ErrInvalid, "status %.40q is not one of available, yanked or quarantined", status)
		}
		if err := fault.CheckText("reason", reason, fault.MaxLongText); err != nil {
			return err
		}
		rev, err := ch.revision(ctx, t.Ref)
		if err != nil {
			return err
		}
		if err := ch.checkStatusSettable(rev); err != nil {
			return err
		}
		lifts = rev.Status == skill.Quarantined && status != skill.Quarantined
		if err := ch.checkComingBack(ctx, rev, status); err != nil {
			return err
		}
		return ch.setStatus(ctx, rev, status, reason)
	})
	if err != nil || status != skill.Quarantined && !lifts {
		return outcome, err
	}
	err = r.alignCopies(ctx, c, &outcome, reason, lifts)
	return outcome, err
}

// checkComingBack refuses a change of status that would serve files which are withdrawn
// as another revision. Lifting a quarantine lifts the copies' too, so only a purge bars that.
func (ch *change) checkComingBack(ctx context.Context, rev *skill.Revision, status skill.Status) error {
	switch {
	case rev.Status == skill.Yanked && status == skill.Available:
		return ch.refuseWithdrawn(ctx, rev, nil)
	case rev.Status != skill.Quarantined || status == skill.Quarantined:
		return nil
	}
	purge, err := ch.purgeOf(ctx, rev)
	if err != nil {
		return err
	}
	if purge != nil {
		return errWithdrawn(purge)
	}
	return ch.q.ForgetErasedQuarantines(ctx, ch.ns.ID, rev.Digest)
}

func (ch *change) setStatus(ctx context.Context, rev *skill.Revision, status skill.Status, reason string) error {
	if ch.Revision = rev; rev.Status == status && (status == skill.Available || rev.StatusReason == reason) {
		return nil
	}
	if status != skill.Quarantined {
		if err := ch.admitFiles(rev.Digest); err != nil {
			return err
		}
	}
	// This word on it is now the last, and lifting a recall must not undo it.
	if _, err := ch.q.UnmarkRecalled(ctx, rev.ID); err != nil {
		return err
	}
	rev.Status, rev.StatusReason = status, ch.shownReason(reason)
	ch.record(statusActions[status], rev.Number, "reason", reason)
	if err := ch.q.SaveRevision(ctx, rev); err != nil {
		return err
	}
	if status != skill.Available {
		return ch.moveDefaultOff(ctx, rev)
	}
	return ch.fillDefault(ctx, rev)
}

func (ch *change) checkStatusSettable(rev *skill.Revision) error {
	switch {
	case rev.PurgedAt != nil:
		return errPurged(ch.Skill, rev)
	case !rev.Status.Released():
		return fault.Errorf(fault.ErrPrecondition, "revision %d of %q is %s; only review can release it", rev.Number, ch.Skill.Name, rev.Status).
			Because("NOT_AVAILABLE")
	case rev.Status == skill.Quarantined:
		_, err := ch.Require(ch.ns.Name, skill.Maintainer)
		return err
	}
	return nil
}
