package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	browsePageSize = 25
	// maxFacets is how many namespaces the home page lists, the largest first.
	maxFacets = 12
	// deletedState stands in the state filter for the skills that can be restored.
	deletedState = "deleted"
)

type browseView struct {
	Hits      []catalog.Hit
	Nearest   []catalog.Hit
	Corrected string
	Degraded  string
	Pager     pager
	Filters   []filter

	// The fields below are left out of the fragment that each keystroke fetches.
	Total      int
	Namespaces []facet
	More       bool
	States     []skill.State
	Origin     string
	// Unserved is set if there are skills but none is served. It is the state of one of them.
	Unserved skill.State
}

type facet struct {
	Name  string
	Count int
}

// filter is a filter that is in force, with the link that removes it.
type filter struct{ Text, Without string }

func (c *console) browsePage(r *request) error {
	page, err := c.results(r)
	if err != nil {
		return err
	}
	if page.States = skill.States(); r.User.Set != "" {
		if page.Total, err = c.Catalog.CountServed(r.ctx, r.caller.Counted(), r.User.Set); err != nil {
			return err
		}
		return r.render("browse", cmp.Or(r.Query("q"), "Skills"), page)
	}
	counts, err := c.Catalog.CountSkills(r.ctx, r.caller)
	if err != nil {
		return err
	}
	chosen := r.Query("namespace")
	for name, n := range counts {
		page.Total += n
		page.Namespaces = append(page.Namespaces, facet{name, n})
	}
	slices.SortFunc(page.Namespaces, func(a, b facet) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.Name, b.Name)) })
	if page.More = len(page.Namespaces) > maxFacets; page.More {
		page.Namespaces = page.Namespaces[:maxFacets]
	}
	listed := slices.ContainsFunc(page.Namespaces, func(f facet) bool { return f.Name == chosen })
	if chosen != "" && chosen != skill.AllNamespaces && !listed {
		page.Namespaces = append(page.Namespaces, facet{Name: chosen})
	}
	// A namespace's list has the skills that it includes too.
	for i, f := range page.Namespaces {
		if page.Namespaces[i].Count, err = c.Catalog.CountServed(r.ctx, r.caller.Counted(), f.Name); err != nil {
			return err
		}
	}
	page.Origin = r.origin()
	if page.Total == 0 && page.Filters == nil && r.Query("q") == "" {
		anyOne := catalog.ListRequest{Namespace: skill.AllNamespaces, States: page.States, Page: r.listPage(1)}
		unserved, err := c.Catalog.ListSkills(r.ctx, r.caller, anyOne)
		if err != nil {
			return err
		}
		if len(unserved.Items) == 0 {
			return r.render("welcome", "Welcome", page)
		}
		page.Unserved = unserved.Items[0].State
	}
	return r.render("browse", cmp.Or(r.Query("q"), "Skills"), page)
}

func (c *console) resultsFragment(r *request) error {
	page, err := c.results(r)
	if err != nil {
		return err
	}
	return r.renderPart("browse", "results", page)
}

func (c *console) results(r *request) (*browseView, error) {
	list := catalog.ListRequest{
		Namespace: cmp.Or(r.Query("namespace"), r.User.Set, skill.AllNamespaces), Page: r.listPage(browsePageSize),
		Deleted: r.Query("state") == deletedState,
	}
	if state := r.Query("state"); state != "" && !list.Deleted {
		list.States = []skill.State{skill.State(state)}
	}
	list.Labels = parseLabels(r.Query("label"))
	page := &browseView{}
	for _, name := range []string{"namespace", "state", "label"} {
		if value := r.Query(name); value != "" {
			page.Filters = append(page.Filters, filter{name + ": " + value, r.With("/", name, "")})
		}
	}
	if err := skill.CheckLabels(list.Labels); err != nil {
		return page, r.mistaken("label", err)
	}

	query := r.Query("q")
	if query != "" && !list.Deleted {
		found, err := c.Catalog.Search(r.ctx, r.caller, catalog.SearchRequest{
			Namespace: list.Namespace, Query: query, Page: list.Page, Labels: list.Labels, States: list.States,
			Explain: true, Untracked: true,
			Verbatim: r.Query("verbatim") != "",
		})
		page.Hits, page.Degraded, page.Pager = found.Hits, found.Degraded, r.pager("/", found.Next)
		if page.Nearest, page.Corrected = found.Nearest, found.Corrected; faultyField(err) == "query" {
			return page, r.mistaken("q", err)
		}
		return page, err
	}
	if query != "" { // Deleted skills are not indexed, so only their names are searched.
		list.Match, list.MatchKey = func(s *skill.Skill) bool { return strings.Contains(s.Name, skill.Tidy(query)) }, query
	}
	listed, err := c.Catalog.ListSkills(r.ctx, r.caller, list)
	for _, s := range listed.Items {
		page.Hits = append(page.Hits, catalog.Hit{Skill: s})
	}
	page.Pager = r.pager("/", listed.Next)
	return page, err
}

// parseLabels reads a key=value from each line. A bare key has an empty value.
func parseLabels(text string) map[string]string {
	var labels map[string]string
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		if labels == nil {
			labels = map[string]string{}
		}
		key, value, _ := strings.Cut(line, "=")
		labels[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	return labels
}
