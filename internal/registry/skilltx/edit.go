package skilltx

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// Edit is a change to a skill's settings. A zero field changes nothing.
type Edit struct {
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
	// Choices are Attributes whose values a door takes from a fixed set. They hold no
	// text that the caller wrote, and so need no review.
	Choices map[string]string
	// Default selects the default revision. An unpinned ref leaves none.
	Default *skill.Ref
}

// Check refuses an edit with a value that no skill can have.
func (e *Edit) Check() error {
	if err := skill.CheckLabels(e.Labels); err != nil {
		return err
	}
	if e.State != nil {
		if err := e.State.Check(); err != nil {
			return err
		}
	}
	if e.Deprecation != nil {
		if err := fault.CheckText("the deprecation's reason", e.Deprecation.Reason, fault.MaxLongText); err != nil {
			return err
		}
		if err := fault.CheckText("the replacement", e.Deprecation.Replacement, fault.MaxShortText); err != nil {
			return err
		}
	}
	if e.DisplayName != nil {
		if err := fault.CheckText("displayName", *e.DisplayName, fault.MaxShortText); err != nil {
			return err
		}
	}
	if e.Description != nil {
		if err := fault.CheckText("description", *e.Description, fault.MaxLongText); err != nil {
			return err
		}
	}
	for key, value := range e.Attributes {
		if err := fault.CheckText(key, value, fault.MaxLongText); err != nil {
			return err
		}
	}
	return nil
}

// CheckChangeable refuses a skill that is decommissioned.
func (ch *Change) CheckChangeable() error {
	if ch.Skill.TargetState == skill.Decommissioned {
		return fault.Errorf(fault.ErrPrecondition, "skill %q is decommissioned, which is final", ch.Skill.Name).Because("DECOMMISSIONED")
	}
	return nil
}

// ApplyEdit applies a checked edit, and records what it really changed.
func (ch *Change) ApplyEdit(ctx context.Context, e Edit) error {
	s, before := ch.Skill, *ch.Skill
	if err := ch.editState(e); err != nil {
		return err
	}
	if err := ch.editLabels(e); err != nil {
		return err
	}
	if e.DisplayName != nil {
		s.CustomDisplayName = strings.TrimSpace(*e.DisplayName)
	}
	if e.Description != nil {
		s.CustomDescription = strings.TrimSpace(*e.Description)
	}
	s.Attributes = merged(s.Attributes, e.Attributes)
	if field := newProse(&before, s); field != "" && ch.ProseNeedsReview() {
		return fault.Errorf(fault.ErrDenied, "namespace %q requires review, so only a maintainer can set %s outside a revision",
			ch.NS.Name, field)
	}
	s.Attributes = merged(s.Attributes, e.Choices)
	maps.DeleteFunc(s.Attributes, func(_, value string) bool { return value == "" })

	if details := differences(&before, s); len(details) > 0 {
		ch.Record("skill.update", 0, details...)
	}
	if e.Default == nil {
		return nil
	}
	return ch.SetDefault(ctx, *e.Default)
}

func (ch *Change) editState(e Edit) error {
	s := ch.Skill
	if e.State != nil && *e.State != s.TargetState {
		if err := ch.CheckChangeable(); err != nil {
			return err
		}
		if *e.State == skill.Decommissioned {
			if _, err := ch.Require(ch.NS.Name, skill.Maintainer); err != nil {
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
		return fault.InField("state", fault.Errorf(fault.ErrInvalid,
			"a reason or a replacement can be given only with the state %s", skill.Deprecated))
	}
	s.Deprecation = skill.Deprecation{}
	return nil
}

func (ch *Change) editLabels(e Edit) error {
	kept := maps.Clone(ch.Skill.Labels)
	maps.DeleteFunc(kept, func(key, _ string) bool { return e.ClearLabels || slices.Contains(e.RemoveLabels, key) })
	ch.Skill.Labels = merged(kept, e.Labels)
	return fault.CheckCount("labels", len(ch.Skill.Labels), skill.MaxLabels)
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
			"labels", skill.FormatMap(s.Labels), "attributes", skill.FormatMap(s.Attributes),
		}
	}
	return skill.ChangedDetails(settings(before), settings(after))
}

// EndProposal makes a skill that was only proposed visible to readers. The state
// that its first proposer chose is kept only if the released work is theirs.
func (ch *Change) EndProposal(author string) {
	if s := ch.Skill; s.Proposed() {
		if s.Proposers[0] != author && s.TargetState != skill.Active {
			s.TargetState = skill.Active
			ch.Record("skill.update", 0, "state", string(s.TargetState))
		}
		s.Proposers = nil
	}
}

// SetTag points a tag at a revision.
func (ch *Change) SetTag(tag string, rev *skill.Revision) error {
	if ch.Skill.Tags[tag] != rev.Number {
		ch.Skill.Tags[tag] = rev.Number
		ch.Record("tag.set", rev.Number, "tag", tag)
	}
	return fault.CheckCount("tags", len(ch.Skill.Tags), skill.MaxTags)
}
