package curate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// recentDays is how long after a load the conversation that made it may still be open.
const recentDays = 7

// DeleteOptions qualify the deletion of a skill.
type DeleteOptions struct {
	// ValidateOnly reports the warnings and deletes nothing.
	ValidateOnly bool
	// OnlyIfEmpty refuses to delete a skill that has revisions.
	OnlyIfEmpty bool
}

// DeleteSkill deletes a skill, which can be restored for [skill.RestoreWindow].
func (sv *Service) DeleteSkill(ctx context.Context, c access.Caller, t skilltx.Target, options DeleteOptions) (skilltx.Outcome, error) {
	var (
		v  *access.Viewer
		ns *skill.Namespace
	)
	outcome, _, err := sv.withdraw(ctx, c, t, skill.Maintainer, wholeSkill, func(ch *skilltx.Change) error {
		if options.OnlyIfEmpty {
			revisions, err := ch.Store.Revisions(ctx, ch.Skill.ID, math.MaxInt32, 1)
			if err != nil {
				return err
			}
			if len(revisions) > 0 {
				return fault.Errorf(fault.ErrPrecondition, "skill %q has revisions; force the deletion to delete them too", ch.Skill.Name)
			}
		}
		if err := sv.warnOfUse(ctx, ch); err != nil {
			return err
		}
		v, ns = ch.Viewer, ch.NS
		if options.ValidateOnly {
			return skilltx.ErrDryRun
		}
		ch.Skill.DeletedAt = new(time.Now())
		ch.Record("skill.delete", 0, "uid", ch.Skill.UID)
		return nil
	})
	if err != nil || ns == nil { // The request may be a repeat, whose outcome was stored.
		return outcome, err
	}
	if holder := sv.catalog.IncludedNamesake(ctx, v, ns, t.Ref.Name); holder != "" {
		outcome.Warn(skill.CodeUncovers, fmt.Sprintf(
			"without it, agents that ask %s for %s get the skill of the included namespace %s", ns.Name, t.Ref.Name, holder))
	}
	return outcome, nil
}

// warnOfUse warns if a skill about to stop being served was used lately, or is installed.
func (sv *Service) warnOfUse(ctx context.Context, ch *skilltx.Change) error {
	uses, installed, err := sv.usage.InUse(ctx, ch.Store, ch.Skill, recentDays)
	if err != nil {
		return err
	}
	var harms []string
	if uses > 0 {
		harms = append(harms, fmt.Sprintf("uses in the last %d days: %d. Agents fetch a loaded skill again on later turns, "+
			"so this breaks their open conversations", recentDays, uses))
	}
	if installed > 0 {
		harms = append(harms, fmt.Sprintf("installations that have it: %d. This stops them from fetching it again", installed))
	}
	if len(harms) > 0 {
		ch.Warn("recently-loaded", strings.Join(harms, "; ")+"; deprecating it would not")
	}
	return nil
}

// Undelete restores a deleted skill, by default the last of that name. Given a
// number, it restores that revision of the live skill instead.
func (sv *Service) Undelete(ctx context.Context, c access.Caller, t skilltx.Target) (skilltx.Outcome, error) {
	if t.Ref.Pinned() {
		return sv.writer.Write(ctx, c, t, skill.Maintainer, func(ch *skilltx.Change) error { return undeleteRevision(ctx, ch, t.Ref) })
	}
	return sv.writer.WriteName(ctx, c, t, skill.Maintainer, func(ch *skilltx.Change) error {
		deleted, err := ch.Store.DeletedSkills(ctx, ch.NS.ID, t.Ref.Name)
		i := slices.IndexFunc(deleted, func(s *skill.Skill) bool {
			return skill.Restorable(s.DeletedAt) && (t.UID == "" || t.UID == s.UID)
		})
		switch {
		case err != nil:
			return err
		case i < 0:
			return fault.Errorf(fault.ErrNotFound, "namespace %q has no deleted skill %q that can be restored", ch.NS.Name, t.Ref.Name)
		case ch.Skill != nil:
			return fault.Errorf(fault.ErrExists, "namespace %q already has another skill %q; delete that, and then restore the uid %s",
				ch.NS.Name, t.Ref.Name, deleted[i].UID)
		}
		if err := ch.CheckNotFormer(ctx); err != nil {
			return err
		}
		ch.Skill = deleted[i]
		ch.Skill.DeletedAt = nil
		ch.Record("skill.undelete", 0, "uid", ch.Skill.UID)
		return nil
	})
}

// DeleteRevision hides a revision, which can be restored for
// [skill.RestoreWindow]. If it was the default, the skill is left without one.
func (sv *Service) DeleteRevision(ctx context.Context, c access.Caller, t skilltx.Target) (skilltx.Outcome, error) {
	outcome, _, err := sv.withdraw(ctx, c, t, skill.Maintainer, oneRevision, func(ch *skilltx.Change) error {
		rev, err := ch.FindRevision(ctx, t.Ref)
		if err != nil {
			return err
		}
		if ch.Skill.DefaultNumber == rev.Number {
			if err := ch.MoveDefault(ctx, 0); err != nil {
				return err
			}
		}
		maps.DeleteFunc(ch.Skill.Tags, func(_ string, number int) bool { return number == rev.Number })
		ch.Revision, rev.DeletedAt = rev, new(time.Now())
		ch.Record("revision.delete", rev.Number)
		return ch.Store.SaveRevision(ctx, rev)
	})
	return outcome, err
}

func undeleteRevision(ctx context.Context, ch *skilltx.Change, ref skill.Ref) error {
	rev, err := ch.Store.RevisionNumbered(ctx, ch.NS.ID, ch.Name.Name, ref.Number)
	if errors.Is(err, store.ErrNoRow) || err == nil && (rev.SkillID != ch.Skill.ID || !skill.Restorable(rev.DeletedAt)) {
		return fault.Errorf(fault.ErrNotFound, "there is no deleted revision %q that can be restored", ref)
	}
	if err != nil {
		return err
	}
	if err := ch.UndeleteInMemory(ctx, rev); err != nil {
		return err
	}
	return ch.Store.SaveRevision(ctx, rev)
}
