package registry

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/budget"
	"github.com/skillreg/skillreg/internal/finder"
	"github.com/skillreg/skillreg/internal/page"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	defaultSearchSize = 10
	maxSearchSize     = 100
	maxQuery          = 16_000
)

// SearchRequest describes a search.
type SearchRequest struct {
	// Namespace may be "-".
	Namespace string
	Query     string
	// LocalSkills are the caller's own, whose namesakes are left out.
	LocalSkills []string
	Page        page.Request
	Labels      map[string]string
	// States are by default the served ones.
	States []skill.State
	// MinScore cuts results that score less. Nil cuts the plainly unrelated.
	MinScore *float64
	Explain  bool
	// Mode is "hybrid" (or empty), "keyword" or "vector".
	Mode string
	// Untracked leaves the search out of usage counts.
	Untracked bool
	// Match, if set, is a further filter, applied before the page is filled. It
	// may read only a skill's names, states, labels and times. MatchKey is its
	// text, to which page tokens are bound.
	Match    func(*skill.Skill) bool
	MatchKey string
}

// SearchResult is one page of a ranking.
type SearchResult struct {
	Hits []Hit
	// Shadowed are the names that LocalSkills kept off this page.
	Shadowed []string
	// Degraded, unless empty, says why vectors were not used for every skill.
	Degraded string
	Next     string
}

// Hit is a skill that a search found. Of Skill.Default it is sure to hold only
// the number, aliases, digest, description, licence, compatibility, archives and
// token count.
type Hit struct {
	Skill   *skill.Skill
	Score   float64
	Signals []Signal
}

// Signal is one ranking signal's part in a score.
type Signal = search.Signal

// Search finds the skills that best fit a query.
func (r *Registry) Search(ctx context.Context, c access.Caller, req SearchRequest) (SearchResult, error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return SearchResult{}, err
	}
	sc, err := v.ScopeOrAll(req.Namespace)
	if err != nil {
		return SearchResult{}, err
	}
	ranking, err := req.ranking(v, sc)
	if err != nil {
		return SearchResult{}, err
	}
	identity := func() string {
		return fmt.Sprintf("search %q %q %q %q %q %v %q %q", req.Namespace, req.Query, slices.Sorted(maps.Keys(ranking.Local)),
			req.Labels, ranking.Filter.States, ranking.MinScore, cmp.Or(req.Mode, finder.Hybrid), req.MatchKey)
	}
	if req.Page.Token != "" {
		after, err := r.pages.Open(req.Page.Token, identity())
		if err != nil {
			return SearchResult{}, err
		}
		ranking.Offset = int(after.ID)
	}
	var found search.Page
	var degraded string
	err = r.admission.searching.Do(ctx, v.ShareKey, func() (err error) {
		found, degraded, err = r.finder.Search(ctx, v.Head, ranking, req.Mode)
		return err
	})
	if err != nil {
		return SearchResult{}, err
	}

	result := SearchResult{Shadowed: found.Shadowed, Degraded: degraded}
	var shown []int64
	size := 0
	for _, hit := range found.Hits {
		result.Hits = append(result.Hits, Hit{Skill: v.WithNamespace(hit.Listing()), Score: hit.Score, Signals: hit.Signals})
		shown, size = append(shown, hit.ID), size+hit.Size()
	}
	if err := budget.HoldReply(ctx, v.ShareKey, size); err != nil {
		return SearchResult{}, err
	}
	if found.More {
		result.Next = r.pages.Seal(page.Cursor{ID: int64(ranking.Offset + ranking.Limit)}, identity())
	}
	if !req.Untracked {
		// A need that the caller's own skills meet is no gap in the catalogue.
		var missedIn *skill.Namespace
		if len(found.Shadowed) == 0 && ranking.Offset == 0 {
			missedIn = sc.Root
		}
		r.usage.Searched(missedIn, req.Query, shown)
	}
	return result, nil
}

// servedIn selects the skills that a scope serves.
func servedIn(sc access.Scope) search.Filter {
	return search.Filter{Namespaces: sc.IDs, Layered: sc.Root != nil, States: skill.ServedStates()}
}

// ranking checks a request, and puts it in the index's terms.
func (req *SearchRequest) ranking(v *access.Viewer, sc access.Scope) (r search.Request, err error) {
	r = search.Request{Text: req.Query, Filter: servedIn(sc), MinScore: search.DefaultMinScore, Explain: req.Explain}
	r.Filter.Labels = req.Labels
	if r.Filter.States, err = checkStates(req.States); err != nil {
		return r, err
	}
	if r.Limit, err = page.Size(req.Page.Size, defaultSearchSize, maxSearchSize); err != nil {
		return r, err
	}
	if err := cmp.Or(
		skill.CheckRequired("query", req.Query, maxQuery),
		skill.CheckCount("localSkills", len(req.LocalSkills), skill.MaxLocalSkills),
		checkLabels(req.Labels),
	); err != nil {
		return r, err
	}
	if !slices.Contains([]string{"", finder.Hybrid, finder.Keyword, finder.Vector}, req.Mode) {
		return r, skill.Errorf(skill.ErrInvalid, "mode %.40q is not one of %s, %s and %s", req.Mode, finder.Hybrid, finder.Keyword, finder.Vector)
	}
	if req.MinScore != nil {
		if r.MinScore = *req.MinScore; math.IsNaN(r.MinScore) || r.MinScore < 0 || r.MinScore > 1 {
			return r, skill.Errorf(skill.ErrInvalid, "minScore %v is not between 0 and 1", r.MinScore)
		}
	}
	r.Local = make(map[string]bool, len(req.LocalSkills))
	for _, name := range req.LocalSkills {
		r.Local[skill.Tidy(name)] = true
	}
	if req.Match != nil {
		r.Filter.Match = func(d *search.Document) bool { return req.Match(v.WithNamespace(d.Listing())) }
	}
	return r, nil
}
