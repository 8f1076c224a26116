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
	// maxFacets is how many namespaces the home page lists, and how many labels, the largest first.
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
	scope     string
	labels    labelFilter

	// The fields below are left out of the fragment that each keystroke fetches.
	Total      int
	Namespaces []facet
	More       bool
	States     []skill.State
	// Labels are the commonest labels, and OtherLabels the next, which are folded away.
	Labels, OtherLabels []labelFacet
	MoreLabels          bool
	Origin              string
	// Unserved is set if there are skills but none is served. It is the state of one of them.
	Unserved skill.State
}

type facet struct {
	Name  string
	Count int
}

// labelFacet is a label, with the link that adds it to the filter or, if it is Chosen, takes it out.
type labelFacet struct {
	facet
	URL    string
	Chosen bool
}

// filter is a filter that is in force, with the link that removes it.
type filter struct{ Text, Without string }

func (c *console) browsePage(r *request) error {
	page, err := c.results(r)
	if err != nil {
		return err
	}
	if err := c.listLabels(r, page); err != nil {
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

func (c *console) listLabels(r *request, page *browseView) error {
	labels, more, err := c.Catalog.CommonLabels(r.ctx, r.caller.Counted(), page.scope)
	facets := make([]labelFacet, len(labels))
	for i, label := range labels {
		term := labelTerm{Label: label.Label}
		link := r.With("/", "label", page.labels.toggled(term).String())
		facets[i] = labelFacet{facet{visible(label.Key + "=" + label.Value), label.Count}, link, slices.Contains(page.labels, term)}
	}
	shown := min(len(facets), maxFacets)
	page.Labels, page.OtherLabels, page.MoreLabels = facets[:shown], facets[shown:], more
	return err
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
	page := &browseView{scope: list.Namespace}
	for _, name := range []string{"namespace", "state"} {
		if value := r.Query(name); value != "" {
			page.Filters = append(page.Filters, filter{name + ": " + value, r.With("/", name, "")})
		}
	}
	var err error
	if page.labels, err = parseLabelFilter(r.Query("label")); err != nil {
		page.Filters = append(page.Filters, filter{"label: " + r.Query("label"), r.With("/", "label", "")})
		return page, r.mistaken("label", err)
	}
	for _, term := range page.labels {
		page.Filters = append(page.Filters, filter{"label: " + term.String(), r.With("/", "label", page.labels.toggled(term).String())})
	}
	list.Needs, list.MatchKey = page.labels.forList(), page.labels.String()

	query := r.Query("q")
	if query != "" && !list.Deleted {
		labels, match := page.labels.forSearch()
		found, err := c.Catalog.Search(r.ctx, r.caller, catalog.SearchRequest{
			Namespace: list.Namespace, Query: query, Page: list.Page, States: list.States,
			Labels: labels, Match: match, MatchKey: list.MatchKey,
			Explain: true, Untracked: true, Verbatim: r.Query("verbatim") != "",
		})
		page.Hits, page.Degraded, page.Pager = found.Hits, found.Degraded, r.pager("/", found.Next)
		if page.Nearest, page.Corrected = found.Nearest, found.Corrected; faultyField(err) == "query" {
			return page, r.mistaken("q", err)
		}
		return page, err
	}
	if query != "" { // Deleted skills are not indexed, so only their names are searched.
		list.Match = func(s *skill.Skill) bool { return strings.Contains(s.Name, skill.Tidy(query)) }
		list.MatchKey += "\n" + query
	}
	listed, err := c.Catalog.ListSkills(r.ctx, r.caller, list)
	for _, s := range listed.Items {
		page.Hits = append(page.Hits, catalog.Hit{Skill: s})
	}
	page.Pager = r.pager("/", listed.Next)
	return page, err
}
