package console

import (
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/registry/curate"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

func (c *console) managePage(r *request) error {
	if err := r.needSignIn(); err != nil {
		return err
	}
	v, err := c.openSkill(r, "manage")
	if err != nil {
		return err
	}
	s, states := v.Skill, skill.States()
	if s.TargetState == skill.Decommissioned {
		states = []skill.State{skill.Decommissioned}
	} else if s.TargetState != skill.Deprecated || !v.Namespace.Role.Covers(skill.Maintainer) {
		states = slices.DeleteFunc(states, func(state skill.State) bool { return state == skill.Decommissioned })
	}
	var ifYanked skill.Serving
	if rev := v.Revision; rev != nil && rev.Standing() == skill.Available && v.Namespace.Role.Covers(skill.Publisher) {
		ref := skill.Ref{Name: s.Name, Number: rev.Number}
		if ifYanked, err = c.Catalog.ServingWithout(r.ctx, r.caller, s.Namespace, ref, skill.Yanked); err != nil {
			return err
		}
	}
	described, err := c.Catalog.GetSkill(r.ctx, r.caller, s.Namespace, s.Name)
	if err != nil {
		return err
	}
	state, labels := oneValue("state", "State", string(s.TargetState)), byKey("labels", "Labels", pairLines(s.Labels))
	if v.MayWriteProse() {
		r.drawSettings(state, oneValue("deprecation", "If deprecated, why", s.Deprecation.Reason),
			oneValue("replacement", "What to use instead", s.Deprecation.Replacement), labels)
	} else {
		r.drawSettings(state, labels)
	}
	return r.render("manage", v.title("Manage"), struct {
		*skillView
		States []skill.State
		// IfYanked is set for an available revision.
		IfYanked skill.Serving
		OldNames []skill.FullName
	}{v, states, ifYanked, described.OldNames})
}

// target returns the skill that a form is about, with the ETag that it had when the form was
// rendered.
func (r *request) target() (skilltx.Target, error) {
	sel, err := r.selector()
	return skilltx.Target{Namespace: sel.Namespace, Ref: sel.Ref, ETag: r.field("etag")}, err
}

// managed ends a change from the Manage tab, and returns to that tab.
func (r *request) managed(t skilltx.Target, notice string, outcome skilltx.Outcome) error {
	return r.redirect(manageURL(t), notice+r.served(outcome.Skill), outcome.Warnings...)
}

func manageURL(t skilltx.Target) string { return refURL(t.Namespace, t.Ref) + "/manage" }

func (c *console) makeDefault(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	outcome, err := c.Curator.Rollback(r.ctx, r.caller, t)
	if err != nil {
		return err
	}
	return r.managed(t, fmt.Sprintf("Revision %d is now current.", outcome.Skill.DefaultNumber), outcome)
}

func (c *console) tag(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	tag := skill.Ref{Name: t.Ref.Name, Tag: r.field("tag")}
	outcome, was, err := c.Curator.SetTag(r.ctx, r.caller, t, tag.Tag)
	if err != nil {
		return err
	}
	return r.managed(t, skill.DescribeTagging(tag, was, outcome.Skill.Tags[tag.Tag]), outcome)
}

func (c *console) untag(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	tag := skill.Ref{Name: t.Ref.Name, Tag: r.field("tag")}
	outcome, err := c.Curator.DeleteTag(r.ctx, r.caller, t, tag.Tag)
	if err != nil {
		return err
	}
	return r.managed(t, fmt.Sprintf("The tag %s is removed, so agents that ask for it get nothing.", tag), outcome)
}

// setStatus asks before a quarantine that sets or other skills would feel.
func (c *console) setStatus(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	status, reason := skill.Status(r.field("status")), r.field("reason")
	if status == skill.Quarantined && !r.confirmed() {
		preview, err := c.Curator.SetStatus(r.ctx, r.caller, t, status, reason, true)
		if err != nil {
			return err
		}
		if namesAffected(preview.Warnings) {
			return r.askBeforeQuarantine(t, question{
				Title: "Quarantine " + t.Ref.String() + "?", Yes: "Quarantine it", Warnings: preview.Warnings,
				Text: skill.Meaning(string(status)) + " This can be undone.",
			})
		}
	}
	outcome, err := c.Curator.SetStatus(r.ctx, r.caller, t, status, reason, false)
	if err != nil {
		return err
	}
	return r.managed(t, fmt.Sprintf("Revision %d is now %s.", outcome.Revision.Number, status), outcome)
}

// askAbout asks a question, and adds to it what a dry run has found.
func (r *request) askAbout(preview skilltx.Outcome, q question) (err error) {
	if q.Afterwards, err = r.wouldServe(preview); err != nil {
		return err
	}
	q.Warnings = preview.Warnings
	return r.ask(q)
}

func namesAffected(warnings []skill.Warning) bool {
	return slices.ContainsFunc(warnings, func(w skill.Warning) bool { return skill.NamesAffected(w.Code) })
}

func (c *console) editSkill(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	edit := skilltx.Edit{State: ifEdited(r, "state", func(text string) skill.State { return skill.State(text) })}
	if r.edited("deprecation") || r.edited("replacement") {
		edit.Deprecation = &skill.Deprecation{Reason: r.field("deprecation"), Replacement: r.field("replacement")}
	}
	// A value with a line break would not survive the text box, so only the labels
	// that were edited are sent.
	before := parseLabels(r.was().Get("labels"))
	edit.Labels = parseLabels(r.field("labels"))
	for key, value := range before {
		if now, kept := edit.Labels[key]; !kept {
			edit.RemoveLabels = append(edit.RemoveLabels, key)
		} else if now == value {
			delete(edit.Labels, key)
		}
	}
	if edit.State != nil && !edit.State.Served() && !r.confirmed() {
		preview, err := c.Curator.PreviewUpdate(r.ctx, r.caller, t, edit)
		switch {
		case err != nil:
			return err
		case *edit.State == skill.Decommissioned:
			return r.askAbout(preview, question{
				Title: "Decommission " + t.Ref.Name + "?", Yes: "Decommission it", Back: manageURL(t),
				Text: skill.Meaning(string(*edit.State)) + " This cannot be undone.",
			})
		case namesAffected(preview.Warnings):
			return r.askAbout(preview, question{
				Title: "Stop serving " + t.Ref.Name + "?", Yes: "Stop serving it", Back: manageURL(t),
				Text: skill.Meaning(string(*edit.State)),
			})
		}
	}
	outcome, err := c.Curator.UpdateSkill(r.ctx, r.caller, t, edit)
	if err != nil {
		return err
	}
	return r.managed(t, "The settings are saved.", outcome)
}

// deleteSkill first shows what deleting would break, and acts once confirmed.
func (c *console) deleteSkill(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	confirmed := r.confirmed()
	outcome, err := c.Curator.DeleteSkill(r.ctx, r.caller, t, curate.DeleteOptions{ValidateOnly: !confirmed})
	if err != nil {
		return err
	}
	if confirmed {
		notice := fmt.Sprintf("%s is deleted. It can be restored here for %d days.", t.Ref.Name, skill.RestoreDays)
		return r.redirect("/?state="+deletedState, notice, outcome.Warnings...)
	}
	return r.ask(question{
		Title: "Delete " + t.Ref.Name + "?", Yes: "Delete the skill", Back: manageURL(t), Warnings: outcome.Warnings,
		Text: fmt.Sprintf("Agents would no longer find or load it, by any tag or through any set. "+
			"A maintainer can restore it for %d days.", skill.RestoreDays),
	})
}

func (c *console) undeleteSkill(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	t.UID = r.field("uid")
	outcome, err := c.Curator.Undelete(r.ctx, r.caller, t)
	if err != nil {
		return err
	}
	return r.redirect(refURL(t.Namespace, t.Ref), "The skill is restored."+r.served(outcome.Skill))
}
