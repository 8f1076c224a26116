package registry

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file has every move of a skill's default revision. Where the registry chooses
// the revision, it never chooses one that was rolled back or that keeps a purged
// secret. Only a person who names such a revision can make it the default.

// Rollback makes the target's revision the default or, given none, the newest
// available one before the present default that has not been rolled back.
func (r *Registry) Rollback(ctx context.Context, c access.Caller, t Target) (Outcome, error) {
	return r.write(ctx, c, t, skill.Publisher, func(ch *change) (err error) {
		ref := t.Ref
		if !ref.Pinned() {
			if ref.Number, err = ch.newestNotRolledBack(ctx, ch.Skill.DefaultNumber); err != nil {
				return err
			}
			if ref.Number == 0 {
				return fault.Errorf(fault.ErrPrecondition, "skill %q has no earlier available revision to roll back to; "+
					"one that was itself rolled back must be named, as NAME@NUMBER", ref.Name)
			}
		}
		return ch.setDefault(ctx, ref)
	})
}

func (ch *change) newestNotRolledBack(ctx context.Context, before int) (int, error) {
	return ch.q.NewestCandidate(ctx, ch.Skill.ID, before, store.ServedAsDefault, store.NeverDefault)
}

// setDefault makes the revision that ref pins the default, or with no pin none.
func (ch *change) setDefault(ctx context.Context, ref skill.Ref) error {
	if !ref.Pinned() {
		return ch.rollBackTo(ctx, 0)
	}
	rev, err := ch.availableRevision(ctx, ref)
	if err != nil {
		return err
	}
	return ch.rollBackTo(ctx, rev.Number)
}

// rollBackTo makes an existing revision the default because someone chose it. The
// later revisions that have been the default then count as rolled back.
func (ch *change) rollBackTo(ctx context.Context, number int) error {
	if number == ch.Skill.DefaultNumber {
		return nil
	}
	ch.record("skill.rollback", number, "from", strconv.Itoa(ch.Skill.DefaultNumber))
	if err := ch.moveDefault(ctx, number); err != nil || number == 0 {
		return err
	}
	return ch.q.MarkRolledBack(ctx, ch.Skill.ID, number)
}

// moveDefault changes the default, and remembers the one that it replaces. 0 leaves none.
func (ch *change) moveDefault(ctx context.Context, number int) error {
	replaced := ch.Skill.DefaultNumber
	ch.Skill.DefaultNumber = number
	if replaced == 0 {
		return nil
	}
	return ch.q.MarkServed(ctx, ch.Skill.ID, replaced)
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

// successor returns the newest of a skill's earlier defaults that is fit to serve again.
func successor(ctx context.Context, q *store.Queries, s *skill.Skill) (int, error) {
	newest, err := q.NewestCandidate(ctx, s.ID, math.MaxInt32, store.ServedAsDefault)
	if err != nil || newest != s.DefaultNumber {
		return newest, err
	}
	return q.NewestCandidate(ctx, s.ID, newest, store.ServedAsDefault)
}

// moveDefaultOff gives the default to its successor, if rev was the default.
func (ch *change) moveDefaultOff(ctx context.Context, rev *skill.Revision) error {
	if ch.Skill.DefaultNumber != rev.Number {
		return nil
	}
	next, err := successor(ctx, ch.q, ch.Skill)
	if err != nil {
		return err
	}
	if next > rev.Number {
		ch.warn(skill.CodeDefaultAdvanced, fmt.Sprintf("revision %d takes the place of revision %d: it is a later one, which was withdrawn "+
			"and has since been restored; if it is bad, yank it too", next, rev.Number))
	}
	return ch.moveDefault(ctx, next)
}

// fillDefault makes a revision that is available again the default of a skill that has none.
func (ch *change) fillDefault(ctx context.Context, rev *skill.Revision) error {
	if ch.Skill.DefaultNumber != 0 {
		return nil
	}
	fit, err := ch.newestNotRolledBack(ctx, rev.Number+1)
	if err != nil || fit != rev.Number {
		return err
	}
	return ch.moveDefault(ctx, rev.Number)
}
