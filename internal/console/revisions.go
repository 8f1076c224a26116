package console

import "github.com/skillreg/skillreg/internal/skill"

func (c *console) revisionsPage(r *request) error {
	v, err := c.openSkill(r, "revisions")
	if err != nil {
		return err
	}
	_, revisions, err := c.Catalog.ListRevisions(r.ctx, r.caller, v.Skill.Namespace, v.Skill.Name, r.listPage(0))
	if err != nil {
		return err
	}
	return r.render("revisions", v.title("Revisions"), struct {
		*skillView
		Revisions []*skill.Revision
		Pager     pager
	}{v, revisions.Items, r.pager(v.URL()+"/revisions", revisions.Next)})
}
