package skilltx

import (
	"context"
	"fmt"
	"strconv"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file has every move of a skill's default revision. Where the registry chooses
// the revision, it never chooses one that was rolled back or that keeps a purged
// secret. Only a person who names such a revision can make it the default.

// NewestNotRolledBack returns the highest number below before among the available revisions
// that were never rolled back, or 0.
func (ch *Change) NewestNotRolledBack(ctx context.Context, before int) (int, error) {
	return ch.Store.NewestCandidate(ctx, ch.Skill.ID, before, store.ServedAsDefault, store.NeverDefault)
}

// SetDefault makes the revision that ref pins the default, or with no pin none.
func (ch *Change) SetDefault(ctx context.Context, ref skill.Ref) error {
	if !ref.Pinned() {
		return ch.RollBackTo(ctx, 0)
	}
	rev, err := ch.AvailableRevision(ctx, ref)
	if err != nil {
		return err
	}
	return ch.RollBackTo(ctx, rev.Number)
}

// RollBackTo makes an existing revision the default because someone chose it. The
// later revisions that have been the default then count as rolled back.
func (ch *Change) RollBackTo(ctx context.Context, number int) error {
	if number == ch.Skill.DefaultNumber {
		return nil
	}
	ch.Record("skill.rollback", number, "from", strconv.Itoa(ch.Skill.DefaultNumber))
	if err := ch.MoveDefault(ctx, number); err != nil || number == 0 {
		return err
	}
	return ch.Store.MarkRolledBack(ctx, ch.Skill.ID, number)
}

// MoveDefault changes the default, and remembers the one that it replaces. 0 leaves none.
func (ch *Change) MoveDefault(ctx context.Context, number int) error {
	replaced := ch.Skill.DefaultNumber
	ch.Skill.DefaultNumber = number
	if replaced == 0 {
		return nil
	}
	return ch.Store.MarkServed(ctx, ch.Skill.ID, replaced)
}

// MoveDefaultOff gives the default to its successor, if rev was the default.
func (ch *Change) MoveDefaultOff(ctx context.Context, rev *skill.Revision) error {
	if ch.Skill.DefaultNumber != rev.Number {
		return nil
	}
	next, err := ch.Store.Successor(ctx, ch.Skill)
	if err != nil {
		return err
	}
	if next > rev.Number {
		ch.Warn(skill.CodeDefaultAdvanced,
			fmt.Sprintf("revision %d takes the place of revision %d: it is a later one, which was withdrawn "+
				"and has since been restored; if it is bad, yank it too", next, rev.Number))
	}
	return ch.MoveDefault(ctx, next)
}

// FillDefault makes a revision that is available again the default of a skill that has none.
func (ch *Change) FillDefault(ctx context.Context, rev *skill.Revision) error {
	if ch.Skill.DefaultNumber != 0 {
		return nil
	}
	fit, err := ch.NewestNotRolledBack(ctx, rev.Number+1)
	if err != nil || fit != rev.Number {
		return err
	}
	return ch.MoveDefault(ctx, rev.Number)
}
