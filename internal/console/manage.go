package console

import (
	"fmt"

	"github.com/skillreg/skillreg/internal/registry"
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
	return r.render("manage", v.title("Manage"), struct {
		*skillView
		Labels string
		States []skill.State
	}{v, pairLines(v.Skill.Labels), skill.States()})
}

// target returns the skill that a form is about, as of when the form was drawn.
func (r *request) target() (registry.Target, error) {
	sel, err := r.selector()
	return registry.Target{Namespace: sel.Namespace, Ref: sel.Ref, ETag: r.field("etag")}, err
}

// manage runs one change from the Manage tab, and returns to that tab.
func (r *request) manage(notice string, change func(registry.Target) (registry.Outcome, error)) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	outcome, err := change(t)
	if err != nil {
		return err
	}
	return r.redirect(refURL(t.Namespace, t.Ref)+"/manage", notice, outcome.Warnings...)
}

func (c *console) makeDefault(r *request) error {
	return r.manage("Agents now get this revision by default.", func(t registry.Target) (registry.Outcome, error) {
		return c.Registry.Rollback(r.ctx, r.caller, t)
	})
}

func (c *console) tag(r *request) error {
	return r.manage("The tag is set.", func(t registry.Target) (registry.Outcome, error) {
		return c.Registry.SetTag(r.ctx, r.caller, t, r.field("tag"))
	})
}

func (c *console) untag(r *request) error {
	return r.manage("The tag is removed.", func(t registry.Target) (registry.Outcome, error) {
		return c.Registry.DeleteTag(r.ctx, r.caller, t, r.field("tag"))
	})
}

func (c *console) setStatus(r *request) error {
	status := skill.Status(r.field("status"))
	return r.manage(fmt.Sprintf("The revision is now %s.", status), func(t registry.Target) (registry.Outcome, error) {
		return c.Registry.SetStatus(r.ctx, r.caller, t, status, r.field("reason"))
	})
}

func (c *console) editSkill(r *request) error {
	state := skill.State(r.field("state"))
	edit := registry.SkillEdit{State: &state}
	if state.HasDeprecation() {
		edit.Deprecation = &skill.Deprecation{Reason: r.field("deprecation"), Replacement: r.field("replacement")}
	}
	// A value with a line break would not survive the text box, so labels are
	// left alone unless they were edited.
	if r.field("labels") != r.field("labelsBefore") {
		edit.Labels, edit.ClearLabels = parseLabels(r.field("labels")), true
	}
	return r.manage("The settings are saved.", func(t registry.Target) (registry.Outcome, error) {
		return c.Registry.UpdateSkill(r.ctx, r.caller, t, edit)
	})
}

// deleteSkill first shows what deleting would break, and acts once confirmed.
func (c *console) deleteSkill(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	confirmed := r.field("confirmed") != ""
	outcome, err := c.Registry.DeleteSkill(r.ctx, r.caller, t, registry.DeleteOptions{ValidateOnly: !confirmed})
	if err != nil {
		return err
	}
	if confirmed {
		return r.redirect("/?state="+deletedState, fmt.Sprintf("%s is deleted. It can be restored here for %d days.", t.Ref.Name, skill.RestoreDays))
	}
	return r.render("delete", "Delete "+t.Ref.Name, struct {
		registry.Target
		Warnings []skill.Warning
	}{t, outcome.Warnings})
}

func (c *console) undeleteSkill(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	t.UID = r.field("uid")
	if _, err := c.Registry.Undelete(r.ctx, r.caller, t); err != nil {
		return err
	}
	return r.redirect(refURL(t.Namespace, t.Ref), "The skill is restored.")
}
