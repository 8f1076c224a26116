package registry

import (
	"context"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Examples are a skill's example requests: what a user would ask when they need it.
type Examples struct {
	Skill *skill.Skill
	// Packaged are the default revision's.
	store.Examples
}

// Examples returns a skill's example requests.
func (r *Registry) Examples(ctx context.Context, c access.Caller, namespace, name string) (e Examples, err error) {
	if e.Skill, err = r.GetSkill(ctx, c, namespace, name); err == nil {
		e.Examples, err = r.store.Examples(ctx, e.Skill.ID, e.Skill.DefaultNumber)
	}
	return e, err
}

// SetExamples replaces a skill's own example requests.
func (r *Registry) SetExamples(ctx context.Context, c access.Caller, t Target, requests []string) (Examples, error) {
	return r.editExamples(ctx, c, t, requests, func([]string) []string { return skill.DistinctRequests(requests) })
}

// AddExamples gives a skill more example requests.
func (r *Registry) AddExamples(ctx context.Context, c access.Caller, t Target, requests []string) (Examples, error) {
	return r.editExamples(ctx, c, t, requests, func(own []string) []string { return skill.DistinctRequests(own, requests) })
}

func (r *Registry) editExamples(ctx context.Context, c access.Caller, t Target, sent []string, edit func(own []string) []string) (Examples, error) {
	var examples store.Examples
	outcome, err := r.write(ctx, c, t, skill.Publisher, func(ch *change) (err error) {
		if err := skill.CheckExamples(sent); err != nil {
			return err
		}
		if examples, err = ch.q.Examples(ctx, ch.Skill.ID, ch.Skill.DefaultNumber); err != nil {
			return err
		}
		before := examples.Own
		if examples.Own = edit(before); slices.Equal(examples.Own, before) {
			return nil
		}
		if err := skill.CheckExamples(examples.Own); err != nil {
			return err
		}
		added, removed := without(examples.Own, before), without(before, examples.Own)
		if len(added) > 0 && ch.proseNeedsReview() {
			return fault.Errorf(fault.ErrDenied, "namespace %q requires review, so only a maintainer can add example requests outside a revision; "+
				"put them in the package's %s", ch.ns.Name, skill.ExamplesFile)
		}
		ch.record("skill.examples", 0, "added", strings.Join(added, "\n"), "removed", strings.Join(removed, "\n"))
		return ch.q.SaveExamples(ctx, ch.Skill.ID, examples.Own)
	})
	return Examples{Skill: outcome.Skill, Examples: examples}, err
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}
