package registry

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// SkillEdit is a change to a skill's settings. A zero field changes nothing.
type SkillEdit struct {
	State       *skill.State
	Deprecation *skill.Deprecation
	// DisplayName and Description override the frontmatter's, unless empty.
	DisplayName *string
	Description *string
	// Labels are added to the skill's, after those to be removed have been.
	Labels       map[string]string
	RemoveLabels []string
	ClearLabels  bool
	// Attributes are added to the skill's; an empty value removes one.
	Attributes map[string]string
	// Choices are Attributes whose values a door takes from a fixed set, and so
	// hold no words of the caller's.
	Choices map[string]string
	// Default selects the default revision. An unpinned ref leaves none.
	Default *skill.Ref
}

func (e *SkillEdit) check() error {
	errs := []error{CheckLabels(e.Labels)}
	if e.State != nil {
		errs = append(errs, e.State.Check())
	}
	if e.Deprecation != nil {
		errs = append(errs, fault.CheckText("the deprecation's reason", e.Deprecation.Reason, fault.MaxLongText),
			fault.CheckText("the replacement", e.Deprecation.Replacement, fault.MaxShortText))
	}
	if e.DisplayName != nil {
		errs = append(errs, fault.CheckText("displayName", *e.DisplayName, fault.MaxShortText))
	}
	if e.Description != nil {
		errs = append(errs, fault.CheckText("description", *e.Description, fault.MaxLongText))
	}
	for key, value := range e.Attributes {
		errs = append(errs, fault.CheckText(key, value, fault.MaxLongText))
	}
	return cmp.Or(errs...)
}

// CreateSkill makes a skill that has no revision yet.
func (r *Registry) CreateSkill(ctx context.Context, c access.Caller, t Target, edit SkillEdit) (Outcome, error) {
	return r.writeName(ctx, c, t, skill.Publisher, func(ch *change) (err error) {
		if err := edit.check(); err != nil {
			return err
		}
		if ch.Skill != nil && ch.SeesSkill(ch.Skill) {
			return errSkillExists(ch.ns.Name, t.Ref.Name)
		}
		if ch.Skill == nil {
			if ch.Skill, err = ch.q.InsertSkill(ctx, ch.ns.ID, t.Ref.Name); err != nil {
				return err
			}
		}
		ch.endProposal(ch.Principal)
		ch.record("skill.create", 0)
		return r.editSettings(ctx, ch, edit)
	})
}

// UpdateSkill changes a skill's settings.
func (r *Registry) UpdateSkill(ctx context.Context, c access.Caller, t Target, edit SkillEdit) (Outcome, error) {
	return r.write(ctx, c, t, skill.Publisher, func(ch *change) error {
		if err := edit.check(); err != nil {
			return err
		}
		wasServed := ch.Skill.State.Served()
		if err := r.editSettings(ctx, ch, edit); err != nil {
			return err
		}
		if wasServed && (!ch.Skill.TargetState.Served() || ch.Skill.DefaultNumber == 0) {
			return r.warnOfUse(ctx, ch)
		}
		return nil
	})
}

// editSettings applies a checked edit that may name a replacement. One that the skill
// already has is not checked again, so that it never stands in the way of another edit.
func (r *Registry) editSettings(ctx context.Context, ch *change, edit SkillEdit) error {
	before := ch.Skill.Deprecation.Replacement
	if err := ch.edit(ctx, edit); err != nil {
		return err
	}
	if after := ch.Skill.Deprecation.Replacement; after == "" || after == before {
		return nil
	}
	return r.checkNewReplacement(ctx, ch)
}

func (ch *change) checkChangeable() error {
	if ch.Skill.TargetState == skill.Decommissioned {
		return fault.Errorf(fault.ErrPrecondition, "skill %q is decommissioned, which is final", ch.Skill.Name).Because("DECOMMISSIONED")
	}
	return nil
}

// edit applies a checked edit, and records what it really changed.
func (ch *change) edit(ctx context.Context, e SkillEdit) error {
	s, before := ch.Skill, *ch.Skill
	if err := cmp.Or(ch.editState(e), ch.editLabels(e)); err != nil {
		return err
	}
	if e.DisplayName != nil {
		s.CustomDisplayName = strings.TrimSpace(*e.DisplayName)
	}
	if e.Description != nil {
		s.CustomDescription = strings.TrimSpace(*e.Description)
	}
	s.Attributes = merged(s.Attributes, e.Attributes)
	if field := newProse(&before, s); field != "" && ch.proseNeedsReview() {
		return fault.Errorf(fault.ErrDenied, "namespace %q requires review, so only a maintainer can set %s outside a revision", ch.ns.Name, field)
	}
	s.Attributes = merged(s.Attributes, e.Choices)
	maps.DeleteFunc(s.Attributes, func(_, value string) bool { return value == "" })

	if details := differences(&before, s); len(details) > 0 {
		ch.record("skill.update", 0, details...)
	}
	if e.Default == nil {
		return nil
	}
	return ch.setDefault(ctx, *e.Default)
}

func (ch *change) editState(e SkillEdit) error {
	s := ch.Skill
	if e.State != nil && *e.State != s.TargetState {
		if err := ch.checkChangeable(); err != nil {
			return err
		}
		if *e.State == skill.Decommissioned {
			if _, err := ch.Require(ch.ns.Name, skill.Maintainer); err != nil {
				return err
			}
			if s.TargetState != skill.Deprecated {
				return fault.Errorf(fault.ErrPrecondition, "skill %q must be deprecated before it is decommissioned", s.Name)
			}
		}
		s.TargetState = *e.State
	}
	if s.TargetState.HasDeprecation() {
		if e.Deprecation != nil {
			s.Deprecation = *e.Deprecation
		}
		return nil
	}
	if e.Deprecation != nil && *e.Deprecation != (skill.Deprecation{}) {
		return fault.InField("state", fault.Errorf(fault.ErrInvalid, "a reason or replacement needs the state %s", skill.Deprecated))
	}
	s.Deprecation = skill.Deprecation{}
	return nil
}

func (ch *change) editLabels(e SkillEdit) error {
	kept := maps.Clone(ch.Skill.Labels)
	maps.DeleteFunc(kept, func(key, _ string) bool { return e.ClearLabels || slices.Contains(e.RemoveLabels, key) })
	ch.Skill.Labels = merged(kept, e.Labels)
	return fault.CheckCount("labels", len(ch.Skill.Labels), maxLabels)
}

func merged(old, added map[string]string) map[string]string {
	all := make(map[string]string, len(old)+len(added))
	maps.Copy(all, old)
	maps.Copy(all, added)
	return all
}

// differences returns the settings that changed and their new values, alternating.
func differences(before, after *skill.Skill) []string {
	settings := func(s *skill.Skill) []string {
		return []string{
			"state", string(s.TargetState), "reason", s.Deprecation.Reason, "replacement", s.Deprecation.Replacement,
			"displayName", s.CustomDisplayName, "description", s.CustomDescription,
			"labels", access.FormatMap(s.Labels), "attributes", access.FormatMap(s.Attributes),
		}
	}
	return access.ChangedDetails(settings(before), settings(after))
}
