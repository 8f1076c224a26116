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
	successor, err := c.Curator.Successor(r.ctx, r.caller, s.Namespace, s.Name)
	if err != nil {
		return err
	}
	described, err := c.Catalog.GetSkill(r.ctx, r.caller, s.Namespace, s.Name)
	if err != nil {
		return err
	}
	r.drawSettings(oneValue("state", "State", string(s.TargetState)), oneValue("deprecation", "If deprecated, why", s.Deprecation.Reason),
		oneValue("replacement", "What to use instead", s.Deprecation.Replacement), byKey("labels", "Labels", pairLines(s.Labels)))
	return r.render("manage", v.title("Manage"), struct {
		*skillView
		States    []skill.State
		Successor int
		OldNames  []skill.FullName
	}{v, states, successor, described.OldNames})
}

// target returns the skill that a form is about, with the ETag that it had when the form was
// rendered.
func (r *request) target() (skilltx.Target, error) {
	sel, err := r.selector()
	return skilltx.Target{Namespace: sel.Namespace, Ref: sel.Ref, ETag: r.field("etag")}, err
}

// manage runs one change from the Manage tab, and returns to that tab.
func (r *request) manage(notice string, change func(skilltx.Target) (skilltx.Outcome, error)) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	outcome, err := change(t)
	if err != nil {
		return err
	}
	return r.redirect(manageURL(t), notice+served(outcome.Skill), outcome.Warnings...)
}

func manageURL(t skilltx.Target) string { return refURL(t.Namespace, t.Ref) + "/manage" }

func (c *console) makeDefault(r *request) error {
	return r.manage("This revision is now the default.", func(t skilltx.Target) (skilltx.Outcome, error) {
		return c.Curator.Rollback(r.ctx, r.caller, t)
	})
}

func (c *console) tag(r *request) error {
	return r.manage("The tag is set.", func(t skilltx.Target) (skilltx.Outcome, error) {
		return c.Curator.SetTag(r.ctx, r.caller, t, r.field("tag"))
	})
}

func (c *console) untag(r *request) error {
	return r.manage("The tag is removed.", func(t skilltx.Target) (skilltx.Outcome, error) {
		return c.Curator.DeleteTag(r.ctx, r.caller, t, r.field("tag"))
	})
}

func (c *console) setStatus(r *request) error {
	status := skill.Status(r.field("status"))
	if status == skill.Quarantined && !r.confirmed() {
		t, err := r.target()
		if err != nil {
			return err
		}
		preview, err := c.Curator.SetStatus(r.ctx, r.caller, t, status, r.field("reason"), true)
		if err != nil {
			return err
		}
		if namesAffected(preview.Warnings) {
			return r.ask(question{
				Title: "Quarantine " + t.Ref.String() + "?", Yes: "Quarantine it", Back: manageURL(t), Warnings: preview.Warnings,
				Text: "No agent can load these files from this namespace, pinned or not. This can be undone.",
			})
		}
	}
	return r.manage(fmt.Sprintf("The revision is now %s.", status), func(t skilltx.Target) (skilltx.Outcome, error) {
		return c.Curator.SetStatus(r.ctx, r.caller, t, status, r.field("reason"), false)
	})
}

func namesAffected(warnings []skill.Warning) bool {
	return slices.ContainsFunc(warnings, func(w skill.Warning) bool { return skill.NamesAffected(w.Code) })
}

func (c *console) editSkill(r *request) error {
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
	if t, err := r.target(); err == nil && edit.State != nil && !edit.State.Served() && !r.confirmed() {
		preview, err := c.Curator.PreviewUpdate(r.ctx, r.caller, t, edit)
		switch {
		case err != nil:
			return err
		case *edit.State == skill.Decommissioned:
			return r.ask(question{
				Title: "Decommission " + t.Ref.Name + "?", Yes: "Decommission it", Back: manageURL(t), Warnings: preview.Warnings,
				Text: "No agent can load it again, pinned or not, and it takes no more revisions. This cannot be undone.",
			})
		case namesAffected(preview.Warnings):
			return r.ask(question{
				Title: "Stop serving " + t.Ref.Name + "?", Yes: "Stop serving it", Back: manageURL(t), Warnings: preview.Warnings,
				Text: fmt.Sprintf("No agent can load it, pinned or not, while its state is %s. This can be undone.", *edit.State),
			})
		}
	}
	return r.manage("The settings are saved.", func(t skilltx.Target) (skilltx.Outcome, error) {
		return c.Curator.UpdateSkill(r.ctx, r.caller, t, edit)
	})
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
		Text: fmt.Sprintf("Agents will no longer find or load it. A maintainer can restore it for %d days.", skill.RestoreDays),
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
	return r.redirect(refURL(t.Namespace, t.Ref), "The skill is restored."+served(outcome.Skill))
}
