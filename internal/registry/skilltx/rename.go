package skilltx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Rename gives the change's skill another name, in that namespace. From then on the change is on the
// new name. The caller has checked the role in both namespaces, and that the skill may enter the new one.
// With trial it does only the checks, for a change that ends in [ErrDryRun].
func (ch *Change) Rename(ctx context.Context, to *skill.Namespace, name string, trial bool) error {
	s, from := ch.Skill, ch.Skill.Address()
	next := skill.Address{NamespaceID: to.ID, Name: name}
	if err := ch.CheckChangeable(); err != nil {
		return err
	}
	if s.Proposed() || ch.Name.LastNumber == 0 {
		return fault.Errorf(fault.ErrPrecondition, "skill %q has no released revision yet; publish it under the name that you want", s.Name)
	}
	if err := ch.takeName(ctx, to, next); err != nil {
		return err
	}
	if name != s.Name && !trial {
		if err := ch.storeNamedCopies(ctx, name); err != nil {
			return err
		}
	}
	if err := ch.storeNames(ctx, next); err != nil {
		return err
	}

	left := store.NameRecord{NamespaceID: from.NamespaceID, Name: from.Name, LastNumber: ch.Name.LastNumber}
	if to.ID == ch.NS.ID {
		// Within a namespace, the import that brought the skill goes on owning it.
		ch.Name.Name = name
		if ch.Name.ImportName = cmp.Or(ch.Name.ImportName, from.Name); ch.Name.ImportName == name || ch.Name.ImportSource == "" {
			ch.Name.ImportName = ""
		}
		ch.Record("skill.rename", 0, "uid", s.UID, "from", from.Name)
	} else {
		// A move is in the logs of both namespaces.
		ch.Record("skill.rename", 0, "uid", s.UID, "to", shownOutside(to, name))
		ch.left, ch.NS, ch.Name = ch.NS, to, store.NameRecord{NamespaceID: to.ID, Name: name, LastNumber: left.LastNumber}
		ch.Record("skill.rename", 0, "uid", s.UID, "from", shownOutside(ch.left, from.Name))
	}
	return ch.Store.SaveName(ctx, left)
}

// TakeSourcesName gives the change's skill the name that its source has for it, unless that is empty or it has it.
func (ch *Change) TakeSourcesName(ctx context.Context, name string) error {
	if name == "" || name == ch.Skill.Name {
		return nil
	}
	err := ch.Rename(ctx, ch.NS, name, false)
	ch.Name.ImportName = ""
	return err
}

// shownOutside is what another namespace's log and webhooks are told of a name. They can match a move's two events by the uid.
func shownOutside(ns *skill.Namespace, name string) string {
	if !ns.Public {
		return "a private namespace"
	}
	return ns.Name + "/" + name
}

// takeName locks the name that the change's skill is to have, and checks that the skill may have it.
func (ch *Change) takeName(ctx context.Context, to *skill.Namespace, next skill.Address) error {
	if next == ch.Skill.Address() {
		return fault.Errorf(fault.ErrInvalid, "skill %q already has that name", next.Name)
	}
	checkFree := func() error {
		live, err := ch.Store.SkillsNamed(ctx, []int64{to.ID}, next.Name)
		if err == nil && len(live) > 0 {
			return skill.ErrSkillExists(to.Name, next.Name)
		}
		return err
	}
	// Looking before the lock too keeps two skills that are swapping names from waiting for each other.
	if err := checkFree(); err != nil {
		return err
	}
	record, err := ch.Store.LockName(ctx, to.ID, next.Name)
	if errors.Is(err, store.ErrNoRow) {
		return access.ErrNoNamespace(to.Name)
	} else if err != nil {
		return err
	}
	if err := checkFree(); err != nil {
		return err
	}
	// A revision keeps its number, so a name that has given out numbers to another skill would give them out twice.
	if ch.Skill.FormerNames, _, err = ch.Store.LockNames(ctx, ch.Skill.ID); err != nil {
		return err
	}
	own := ch.Skill.Formerly(next)
	free := record.LastNumber == 0 || own != nil && (own.Leads() || own.FreedAt == record.LastNumber)
	if !free {
		free, err = ch.Store.NeverServed(ctx, next) // Or else any proposer could use a name up.
	}
	if free || err != nil {
		return err
	}
	return fault.Errorf(fault.ErrExists, "another skill has had the name %q in namespace %q, and a pin such as %[1]s@%[3]d "+
		"must never come to mean other files; choose another name, or publish the files under this one as a new skill",
		next.Name, to.Name, record.LastNumber).Because("NAME_USED")
}

// storeNames makes the skill's present name a former one. A name that it goes back to is former no more,
// so no name leads to another former one, and no loop can form.
func (ch *Change) storeNames(ctx context.Context, next skill.Address) error {
	now, err := ch.Store.Now(ctx)
	if err != nil {
		return err
	}
	s := ch.Skill
	first, err := ch.Store.LowestNumber(ctx, s.ID)
	if err != nil {
		return err
	}
	s.FormerNames = append(slices.DeleteFunc(s.FormerNames, func(f skill.FormerName) bool { return f.Address == next }),
		skill.FormerName{Address: s.Address(), Next: next, Time: now, FirstNumber: max(first, 1), LastNumber: ch.Name.LastNumber})
	if err := fault.CheckCount("former names of a skill", len(s.FormerNames), skill.MaxFormerNames); err != nil {
		return err
	}
	s.NamespaceID, s.Name = next.NamespaceID, next.Name
	return ch.Store.SaveNames(ctx, s)
}

// RenamedSkill returns the skill, even a deleted one, to which the change's name leads as a former name, or nil.
func (ch *Change) RenamedSkill(ctx context.Context) (*skill.Skill, error) {
	if ch.Name.LastNumber == 0 { // No skill has had it.
		return nil, nil
	}
	return ch.Store.SkillOnceCalled(ctx, ch.NS.ID, skill.Ref{Name: ch.Name.Name})
}

// CheckNotFormer refuses to put a skill under the change's name while that leads to another.
// So nobody takes over a former name until a maintainer has freed it.
func (ch *Change) CheckNotFormer(ctx context.Context) error {
	s, err := ch.RenamedSkill(ctx)
	if s != nil {
		return ch.ErrRenamed(s)
	}
	return err
}

// ErrRenamed refuses a write to the change's name, which leads to s. It names no namespace that the caller may not read.
func (ch *Change) ErrRenamed(s *skill.Skill) error {
	what := fmt.Sprintf("skill %q has left namespace %q", ch.Name.Name, ch.NS.Name)
	if ch.Has(s.NamespaceID, skill.Reader) {
		what = fmt.Sprintf("skill %q has been renamed to %s, so use that name", ch.Name.Name, ch.FullName(s.Address()))
	}
	return fault.Errorf(fault.ErrPrecondition, "%s; a maintainer can free the old name for another skill", what).
		WithCommand("skillctl rename --free %s -n %s", ch.Name.Name, ch.NS.Name).Because("RENAMED")
}

// pinRenamed ends an attempt whose target pins a revision by a former name. The write starts again under the present one.
type pinRenamed struct{ namespace, name string }

func (e *pinRenamed) Error() string { return "the skill is now " + e.namespace + "/" + e.name }

// followPin lets an old pin such as refunds@2 be yanked or recalled as it is written. A name
// without a number is never followed, so that a script which deletes an old name deletes no skill.
func (ch *Change) followPin(ctx context.Context, ref skill.Ref) error {
	if ref.Number == 0 {
		return nil
	}
	s, err := ch.Store.SkillOnceCalled(ctx, ch.NS.ID, ref)
	switch {
	case err != nil || s == nil:
		return err
	case !ch.Has(s.NamespaceID, skill.Reader):
		return ch.ErrRenamed(s)
	}
	return &pinRenamed{ch.Namespace(s.NamespaceID).Name, s.Name}
}
