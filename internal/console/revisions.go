package console

import (
	"slices"

	"github.com/skillreg/skillreg/internal/skill"
)

func (c *console) revisionsPage(r *request) error {
	v, err := c.openSkill(r, "revisions")
	if err != nil {
		return err
	}
	_, revisions, err := c.Catalog.ListRevisions(r.ctx, r.caller, v.Skill.Namespace, v.Skill.Name, r.listPage(0))
	if err != nil {
		return err
	}
	words := []string{"current"}
	for _, rev := range revisions.Items {
		if standing := string(rev.Standing()); rev.Standing() != skill.Available && !slices.Contains(words, standing) {
			words = append(words, standing)
		}
	}
	return r.render("revisions", v.title("Revisions"), struct {
		*skillView
		Revisions []*skill.Revision
		// Words are those on the page that need explaining.
		Words []string
		Pager pager
	}{v, revisions.Items, append(words, "digest"), r.pager(v.URL()+"/revisions", revisions.Next)})
}
