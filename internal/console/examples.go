package console

import (
	"fmt"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/curate"
	"github.com/skillreg/skillreg/internal/registry/insight"
	"github.com/skillreg/skillreg/internal/skill"
)

// maxSuggested bounds the skills' names that the page of missed searches suggests.
const maxSuggested = 500

func (c *console) examplesPage(r *request) error {
	v, err := c.openSkill(r, "examples")
	if err != nil {
		return err
	}
	examples, err := c.Curator.Examples(r.ctx, r.caller, v.Skill.Namespace, v.Skill.Name)
	if err != nil {
		return err
	}
	r.drawSettings(onLines("requests", "Requests", strings.Join(examples.Own, "\n")))
	return r.render("examples", v.title("Example requests"), struct {
		*skillView
		Examples curate.Examples
	}{v, examples})
}

func (c *console) setExamples(r *request) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	saved, err := c.Curator.SetExamples(r.ctx, r.caller, t, skill.RequestLines(r.field("requests")))
	if err != nil {
		return err
	}
	notice := "The examples are saved, and count from the next search."
	if serving, err := r.servingOf(saved.Skill); err == nil && serving != nil && serving.ByName() == 0 {
		notice = "The examples are saved, but no search finds the skill yet. " + serving.Alone().Now()
	}
	return r.redirect(refURL(t.Namespace, t.Ref)+"/examples", notice)
}

func (c *console) missedPage(r *request) error {
	v, err := c.openInsight(r, "missed")
	if err != nil {
		return err
	}
	missed, err := c.Insight.MissedSearches(r.ctx, r.caller, v.Namespace.Name, r.listPage(insightRows))
	if err != nil {
		return err
	}
	var skills page.Listing[*skill.Skill]
	if len(missed.Items) > 0 {
		request := catalog.ListRequest{Namespace: v.Namespace.Name, Page: page.Request{Size: maxSuggested}}
		if skills, err = c.Catalog.ListSkills(r.ctx, r.caller, request); err != nil {
			return err
		}
	}
	return r.render("missed", "Searches that found nothing", struct {
		*insightView
		Missed []insight.MissedSearch
		Skills []*skill.Skill
		Pager  pager
	}{v, missed.Items, skills.Items, r.pager(v.Path, missed.Next)})
}

// assignMissed makes a missed search an example request of a skill, which may be
// in an included namespace.
func (c *console) assignMissed(r *request) error {
	s, err := c.Curator.AssignSearch(r.ctx, r.caller, r.Query("namespace"), skill.Tidy(r.field("skill")), r.field("query"))
	if err != nil {
		return err
	}
	return r.redirect(r.http.URL.RequestURI(), fmt.Sprintf("That search is now an example request of %s.", s.Name))
}
