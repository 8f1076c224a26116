package console

import (
	"github.com/skillreg/skillreg/internal/registry/curate"
	"github.com/skillreg/skillreg/internal/skill"
)

// renameSkill first shows what renaming would change, and acts once confirmed.
func (c *console) renameSkill(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	outcome, err := c.Curator.Rename(r.ctx, r.caller, t, curate.RenameOptions{NewName: r.field("newName"), ValidateOnly: !r.confirmed()})
	if err != nil {
		return err
	}
	s := outcome.Skill
	if r.confirmed() {
		notice := "The skill is renamed, and its old name leads here." + r.served(s)
		return r.redirect(refURL(s.Namespace, skill.Ref{Name: s.Name})+"/manage", notice)
	}
	return r.ask(question{
		Title: "Rename " + t.Ref.Name + " to " + s.Namespace + "/" + s.Name + "?", Yes: "Rename the skill", Back: manageURL(t),
		Text: "The old name will lead to it, and old pins and set versions will serve what they do now. " +
			"Its history, examples, labels and usage go with it.",
		Warnings: outcome.Warnings,
	})
}

// freeName frees one of a skill's old names.
func (c *console) freeName(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	if err := c.Curator.FreeName(r.ctx, r.caller, r.field("oldNamespace"), r.field("oldName")); err != nil {
		return err
	}
	return r.redirect(manageURL(t), "The old name is free for another skill. Only its old pins still lead here.")
}
