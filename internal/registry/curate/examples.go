package curate

import (
	"context"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Examples are a skill's example requests: what a user would ask when they need it.
type Examples struct {
	Skill *skill.Skill
	// Own are stored with the skill, and Packaged come from its default revision.
	store.Examples
}

// Examples returns a skill's example requests.
func (sv *Service) Examples(ctx context.Context, c access.Caller, namespace, name string) (e Examples, err error) {
	if e.Skill, err = sv.catalog.GetSkill(ctx, c, namespace, name); err != nil {
		return e, err
	}
	if e.Examples, err = sv.store.Examples(ctx, e.Skill.ID, e.Skill.DefaultNumber); e.Skill.OutOfReach {
		e.Own = nil
	}
	return e, err
}

// SetExamples replaces a skill's own example requests.
func (sv *Service) SetExamples(ctx context.Context, c access.Caller, t skilltx.Target, requests []string) (Examples, error) {
	return sv.editExamples(ctx, c, t, requests, func([]string) []string { return skill.DistinctRequests(requests) })
}

// AddExamples gives a skill more example requests.
func (sv *Service) AddExamples(ctx context.Context, c access.Caller, t skilltx.Target, requests []string) (Examples, error) {
	return sv.editExamples(ctx, c, t, requests, func(own []string) []string { return skill.DistinctRequests(own, requests) })
}

// AssignSearch makes a search that found nothing an example request of the skill that a name means in
// a namespace. It refuses a skill that no search finds, since the search would go on finding nothing.
func (sv *Service) AssignSearch(ctx context.Context, c access.Caller, namespace, name, query string) (*skill.Skill, error) {
	s, err := sv.catalog.GetSkill(ctx, c, namespace, name)
	if err != nil {
		return nil, fault.InField("skill", err)
	}
	var why string
	switch serving := (skill.Serving{Name: s.Name, State: s.TargetState, Current: s.DefaultNumber}); {
	case serving.ByName() == 0:
		why = serving.Now()
	case s.Default != nil && s.Default.Frontmatter.Manual():
		why = "Its frontmatter says that only a user may ask for it, so agents' searches leave it out."
	}
	if why != "" {
		return nil, fault.InField("skill", fault.Errorf(fault.ErrPrecondition, "that search would still not find %s. %s", s.Name, why).
			Because("NOT_SERVED"))
	}
	_, err = sv.AddExamples(ctx, c.Counted(), skilltx.Target{Namespace: s.Namespace, Ref: skill.Ref{Name: s.Name}}, []string{query})
	return s, err
}

func (sv *Service) editExamples(
	ctx context.Context, c access.Caller, t skilltx.Target, sent []string, edit func(own []string) []string,
) (Examples, error) {
	var examples store.Examples
	outcome, err := sv.writer.Write(ctx, c, t, skill.Publisher, func(ch *skilltx.Change) (err error) {
		if err := skill.CheckExamples(sent); err != nil {
			return err
		}
		if examples, err = ch.Store.Examples(ctx, ch.Skill.ID, ch.Skill.DefaultNumber); err != nil {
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
		if len(added) > 0 && ch.ProseNeedsReview() {
			return fault.Errorf(fault.ErrDenied,
				"namespace %q requires review, so only a maintainer can add example requests outside a revision; "+
					"put them in the package's %s", ch.NS.Name, skill.ExamplesFile)
		}
		ch.Record("skill.examples", 0, "added", strings.Join(added, "\n"), "removed", strings.Join(removed, "\n"))
		return ch.Store.SaveExamples(ctx, ch.Skill.ID, examples.Own)
	})
	return Examples{Skill: outcome.Skill, Examples: examples}, err
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}
