package console

import (
	"cmp"
	"slices"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/insight"
	"github.com/skillreg/skillreg/internal/skill"
)

// insightRows is the length of the lists that have no further pages.
const insightRows = 100

// insightView is what all the insight tabs share.
type insightView struct {
	Namespace  access.Namespace
	Namespaces []access.Namespace
	Tab        string
	Path       string
}

func (c *console) openInsight(r *request, tab string) (*insightView, error) {
	readable, err := c.namespacesWith(r, skill.Reader)
	if err != nil {
		return nil, err
	}
	isDefault := func(ns access.Namespace) bool { return ns.Name == skill.DefaultNamespace }
	name := r.Query("namespace")
	own := slices.IndexFunc(r.User.Grants, func(g access.Grant) bool {
		return g.Namespace != skill.AllNamespaces && g.Role.Roles().Covers(skill.Reader)
	})
	if name == "" && own >= 0 {
		name = r.User.Grants[own].Namespace
	} else if name == "" && len(readable) > 0 && !slices.ContainsFunc(readable, isDefault) {
		name = readable[0].Name
	}
	ns, err := c.Access.GetNamespace(r.ctx, r.caller, cmp.Or(name, skill.DefaultNamespace))
	return &insightView{Namespace: ns, Namespaces: readable, Tab: tab, Path: r.http.URL.Path}, err
}

// usageView is the usage of a namespace or a skill over some days.
type usageView struct {
	insight.Usage
	Total                                  usageCounts
	LoadsChart, SuggestedChart, ShownChart chart
	// Most is the largest count of any one skill, which its bar fills.
	Most int
	// Others are the totals less the counts of the skills that are listed.
	Others usageCounts
}

type usageCounts struct{ Suggested, Shown, Loads int }

// Any reports whether anything was counted.
func (c usageCounts) Any() bool { return c != usageCounts{} }

// usage reports on what req selects, over the days that the page was asked for.
func (c *console) usage(r *request, req insight.UsageRequest) (_ *usageView, err error) {
	if req.Days, err = wholeNumber("days", r.Query("days")); err != nil {
		return nil, err
	}
	usage, err := c.Insight.Usage(r.ctx, r.caller, req)
	if err != nil {
		return nil, err
	}
	v := &usageView{Usage: usage}
	var loads, suggested, shown []dayCount
	for _, day := range usage.Days {
		v.Total = usageCounts{v.Total.Suggested + day.Suggested, v.Total.Shown + day.Shown, v.Total.Loads + day.Loads}
		loads, shown = append(loads, dayCount{day.Day, day.Loads}), append(shown, dayCount{day.Day, day.Shown})
		suggested = append(suggested, dayCount{day.Day, day.Suggested})
	}
	v.Others = v.Total
	for _, s := range usage.Skills.Items {
		v.Others = usageCounts{max(0, v.Others.Suggested-s.Suggested), max(0, v.Others.Shown-s.Shown), max(0, v.Others.Loads-s.Loads)}
		v.Most = max(v.Most, s.Suggested, s.Shown, s.Loads)
	}
	v.LoadsChart, v.ShownChart = newChart("loads", "Uses per day", loads), newChart("shown", "Shown in searches per day", shown)
	v.SuggestedChart = newChart("suggested", "Suggested per day", suggested)
	return v, nil
}

// Width returns the length of a count's bar, as an SVG percentage.
func (v *usageView) Width(n int) string { return percentage(float64(n) / float64(max(v.Most, 1))) }

func (c *console) usagePage(r *request) error {
	v, err := c.openInsight(r, "usage")
	if err != nil {
		return err
	}
	only := r.Query("only")
	usage, err := c.usage(r, insight.UsageRequest{Namespace: v.Namespace.Name, Only: only, Page: r.listPage(0)})
	if err != nil {
		return err
	}
	return r.render("usage", "Usage", struct {
		*insightView
		Usage                             *usageView
		Only                              string
		OftenSuggested, SuggestionsPerUse int
		Pager                             pager
	}{v, usage, only, insight.OftenSuggested, insight.SuggestionsPerUse, r.pager(v.Path, usage.Skills.Next)})
}

func (c *console) unusedPage(r *request) error {
	v, err := c.openInsight(r, "unused")
	if err != nil {
		return err
	}
	days, err := wholeNumber("days", r.Query("days"))
	if err != nil {
		return err
	}
	unused, err := c.Insight.UnusedSkills(r.ctx, r.caller, v.Namespace.Name, days, r.listPage(0))
	if err != nil {
		return err
	}
	return r.render("unused", "Unused skills", struct {
		*insightView
		Days   int
		Skills []*skill.Skill
		Pager  pager
	}{v, days, unused.Items, r.pager(v.Path, unused.Next)})
}

func (c *console) similarPage(r *request) error {
	v, err := c.openInsight(r, "similar")
	if err != nil {
		return err
	}
	pairs, err := c.Insight.SimilarSkills(r.ctx, r.caller, v.Namespace.Name, insightRows/2)
	if err != nil {
		return err
	}
	return r.render("similar", "Skills easily confused", struct {
		*insightView
		Pairs []insight.SimilarPair
	}{v, pairs})
}
