package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// recentDays is how long after a load its conversation may still be open.
const recentDays = 7

// DeleteOptions qualify the deletion of a skill.
type DeleteOptions struct {
	// ValidateOnly reports the warnings and deletes nothing.
	ValidateOnly bool
	// OnlyIfEmpty refuses to delete a skill that has revisions.
	OnlyIfEmpty bool
}

// DeleteSkill deletes a skill, which can be restored for [skill.RestoreWindow].
func (r *Registry) DeleteSkill(ctx context.Context, c access.Caller, t Target, options DeleteOptions) (Outcome, error) {
	return r.write(ctx, c, t, skill.Maintainer, func(ch *change) error {
		if options.OnlyIfEmpty {
			revisions, err := ch.q.Revisions(ctx, ch.Skill.ID, math.MaxInt32, 1)
			if err != nil {
				return err
			}
			if len(revisions) > 0 {
				return fault.Errorf(fault.ErrPrecondition, "skill %q has revisions; force the deletion to delete them too", ch.Skill.Name)
			}
		}
		if err := r.warnOfUse(ctx, ch); err != nil {
			return err
		}
		if options.ValidateOnly {
			return errDryRun
		}
		ch.Skill.DeletedAt = new(time.Now())
		ch.record("skill.delete", 0)
		return nil
	})
}

// warnOfUse warns if a skill about to stop being served was loaded lately.
func (r *Registry) warnOfUse(ctx context.Context, ch *change) error {
	loads, err := r.usage.RecentLoads(ctx, ch.q, ch.Skill, recentDays)
	if err != nil {
		return err
	}
	if loads > 0 {
		ch.warn("recently-loaded", fmt.Sprintf("loads in the last %d days: %d. Agents fetch a loaded skill again on later turns, "+
			"so this breaks their open conversations; deprecating it would not", recentDays, loads))
	}
	return nil
}

// Undelete restores a deleted skill, by default the last of that name. Given a
// number, it restores that revision of the live skill instead.
func (r *Registry) Undelete(ctx context.Context, c access.Caller, t Target) (Outcome, error) {
	if t.Ref.Pinned() {
		return r.write(ctx, c, t, skill.Maintainer, func(ch *change) error { return ch.undeleteRevision(ctx, t.Ref) })
	}
	return r.writeName(ctx, c, t, skill.Maintainer, func(ch *change) error {
		deleted, err := ch.q.DeletedSkills(ctx, ch.ns.ID, t.Ref.Name)
		i := slices.IndexFunc(deleted, func(s *skill.Skill) bool { return restorable(s.DeletedAt) && (t.UID == "" || t.UID == s.UID) })
		switch {
		case err != nil:
			return err
		case i < 0:
			return fault.Errorf(fault.ErrNotFound, "namespace %q has no deleted skill %q that can be restored", ch.ns.Name, t.Ref.Name)
		case ch.Skill != nil:
			return fault.Errorf(fault.ErrExists, "namespace %q already has another skill %q; delete that, and then restore the uid %s",
				ch.ns.Name, t.Ref.Name, deleted[i].UID)
		}
		ch.Skill = deleted[i]
		ch.Skill.DeletedAt = nil
		ch.record("skill.undelete", 0)
		return nil
	})
}

// RecentlyDeleted reports whether a namespace has a deleted skill of that name
// which can still be restored, and which the caller could see.
func (r *Registry) RecentlyDeleted(ctx context.Context, c access.Caller, namespace, name string) (bool, error) {
	v, ns, err := r.access.Authorize(ctx, c, namespace, skill.Reader)
	if err != nil {
		return false, err
	}
	deleted, err := r.store.DeletedSkills(ctx, ns.ID, name)
	return slices.ContainsFunc(deleted, func(s *skill.Skill) bool { return restorable(s.DeletedAt) && v.SeesSkill(s) }), err
}

func restorable(deletedAt *time.Time) bool {
	return deletedAt != nil && time.Since(*deletedAt) < skill.RestoreWindow
}

// DeleteRevision hides a revision, which can be restored for
// [skill.RestoreWindow]. If it was the default, the skill is left without one.
func (r *Registry) DeleteRevision(ctx context.Context, c access.Caller, t Target) (Outcome, error) {
	return r.write(ctx, c, t, skill.Maintainer, func(ch *change) error {
		rev, err := ch.revision(ctx, t.Ref)
		if err != nil {
			return err
		}
		if ch.Skill.DefaultNumber == rev.Number {
			if err := ch.moveDefault(ctx, 0); err != nil {
				return err
			}
		}
		maps.DeleteFunc(ch.Skill.Tags, func(_ string, number int) bool { return number == rev.Number })
		ch.Revision, rev.DeletedAt = rev, new(time.Now())
		ch.record("revision.delete", rev.Number)
		return ch.q.SaveRevision(ctx, rev)
	})
}

func (ch *change) undeleteRevision(ctx context.Context, ref skill.Ref) error {
	rev, err := ch.q.RevisionNumbered(ctx, ch.ns.ID, ref.Name, ref.Number)
	if errors.Is(err, store.ErrNoRow) || err == nil && (rev.SkillID != ch.Skill.ID || !restorable(rev.DeletedAt)) {
		return fault.Errorf(fault.ErrNotFound, "there is no deleted revision %q that can be restored", ref)
	}
	if err != nil {
		return err
	}
	if err := ch.undeleteInMemory(ctx, rev); err != nil {
		return err
	}
	return ch.q.SaveRevision(ctx, rev)
}

// undeleteInMemory undeletes a revision, without the aliases that others have
// taken since. The caller saves it.
func (ch *change) undeleteInMemory(ctx context.Context, rev *skill.Revision) error {
	for _, alias := range slices.Clone(rev.Aliases) {
		taken, err := ch.aliasTaken(ctx, alias)
		if err != nil {
			return err
		}
		rev.Aliases = slices.DeleteFunc(rev.Aliases, func(a string) bool { return taken && a == alias })
	}
	ch.Revision, rev.DeletedAt = rev, nil
	ch.record("revision.undelete", rev.Number)
	return nil
}

func (ch *change) aliasTaken(ctx context.Context, alias string) (bool, error) {
	matches, err := ch.q.Resolve(ctx, []int64{ch.ns.ID}, skill.Ref{Name: ch.name.Name, Alias: alias}, false)
	return len(matches) > 0 && matches[0].Revision != nil, err
}
