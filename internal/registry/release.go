package registry

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Rollback makes the target's revision the default or, given none, the newest
// available one before the present default.
func (r *Registry) Rollback(ctx context.Context, c access.Caller, t Target) (Outcome, error) {
	return r.write(ctx, c, t, skill.Publisher, func(ch *change) (err error) {
		ref := t.Ref
		if !ref.Pinned() {
			if ref.Number, err = ch.q.NewestRevision(ctx, ch.Skill.ID, ch.Skill.DefaultNumber, skill.Available); err != nil {
				return err
			}
			if ref.Number == 0 {
				return skill.Errorf(skill.ErrPrecondition, "skill %q has no earlier available revision to roll back to", ref.Name)
			}
		}
		return ch.setDefault(ctx, ref)
	})
}

// setDefault makes the revision that ref pins the default, or with no pin none.
func (ch *change) setDefault(ctx context.Context, ref skill.Ref) error {
	number := 0
	if ref.Pinned() {
		rev, err := ch.availableRevision(ctx, ref)
		if err != nil {
			return err
		}
		number = rev.Number
	}
	if number != ch.Skill.DefaultNumber {
		ch.record("skill.rollback", number, "from", strconv.Itoa(ch.Skill.DefaultNumber))
		ch.Skill.DefaultNumber = number
	}
	return nil
}

// SetTag points a tag at the target's revision.
func (r *Registry) SetTag(ctx context.Context, c access.Caller, t Target, tag string) (Outcome, error) {
	return r.write(ctx, c, t, skill.Publisher, func(ch *change) error {
		if err := skill.CheckTag(tag); err != nil {
			return skill.InField("tag", err)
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
	return skill.CheckCount("tags", len(ch.Skill.Tags), maxTags)
}

// DeleteTag removes a tag.
func (r *Registry) DeleteTag(ctx context.Context, c access.Caller, t Target, tag string) (Outcome, error) {
	return r.write(ctx, c, t, skill.Publisher, func(ch *change) error {
		number, found := ch.Skill.Tags[tag]
		if !found {
			return skill.Errorf(skill.ErrNotFound, "skill %q has no tag %.80q", ch.Skill.Name, tag)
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
func (r *Registry) SetStatus(ctx context.Context, c access.Caller, t Target, status skill.Status, reason string) (Outcome, error) {
	role := skill.Publisher
	if status == skill.Quarantined {
		role = skill.Maintainer
	}
	return r.write(ctx, c, t, role, func(ch *change) error {
		if statusActions[status] == "" {
			return skill.Errorf(skill.ErrInvalid, "status %.40q is not one of available, yanked or quarantined", status)
		}
		if err := skill.CheckText("reason", reason, skill.MaxLongText); err != nil {
			return err
		}
		rev, err := ch.revision(ctx, t.Ref)
		if err != nil {
			return err
		}
		if err := ch.checkStatusSettable(rev); err != nil {
			return err
		}
		return ch.setStatus(ctx, rev, status, reason)
	})
}

// Successor returns the revision that would become a skill's default if the present
// one were withdrawn, or 0.
func (r *Registry) Successor(ctx context.Context, c access.Caller, namespace, name string) (int, error) {
	s, err := r.GetSkill(ctx, c, namespace, name)
	if err != nil {
		return 0, err
	}
	return successor(ctx, &r.store.Queries, s)
}

// successor returns the newest available revision but for the default.
func successor(ctx context.Context, q *store.Queries, s *skill.Skill) (int, error) {
	newest, err := q.NewestRevision(ctx, s.ID, math.MaxInt32, skill.Available)
	if err != nil || newest != s.DefaultNumber {
		return newest, err
	}
	return q.NewestRevision(ctx, s.ID, newest, skill.Available)
}

// moveDefaultOff gives the default to its successor, if rev was the default.
func (ch *change) moveDefaultOff(ctx context.Context, rev *skill.Revision) (err error) {
	s := ch.Skill
	if s.DefaultNumber != rev.Number {
		return nil
	}
	if s.DefaultNumber, err = successor(ctx, ch.q, s); s.DefaultNumber > rev.Number {
		ch.warn(skill.CodeDefaultAdvanced, fmt.Sprintf("the skill had been held at revision %d, as by a rollback, and revision %d takes its place; "+
			"if that one is bad, yank it too", rev.Number, s.DefaultNumber))
	}
	return err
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
	if ch.Skill.DefaultNumber == 0 && rev.DeletedAt == nil {
		ch.Skill.DefaultNumber = rev.Number
	}
	return nil
}

func (ch *change) checkStatusSettable(rev *skill.Revision) error {
	switch {
	case rev.PurgedAt != nil:
		return errPurged(ch.Skill, rev)
	case !rev.Status.Released():
		return skill.Errorf(skill.ErrPrecondition, "revision %d of %q is %s; only review can release it", rev.Number, ch.Skill.Name, rev.Status).
			Because("NOT_AVAILABLE")
	case rev.Status == skill.Quarantined:
		_, err := ch.Require(ch.ns.Name, skill.Maintainer)
		return err
	}
	return nil
}
