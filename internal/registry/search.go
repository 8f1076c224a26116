package registry

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/skillreg/skillreg/internal/embed"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	defaultSearchSize = 10
	maxSearchSize     = 100
	maxQuery          = 16_000

	modeHybrid  = "hybrid"
	modeKeyword = "keyword"
	modeVector  = "vector"
)

// SearchConfig says how a registry searches.
type SearchConfig struct {
	// OpenEmbedder is tried until it works. If it is nil, search is by keyword.
	OpenEmbedder func(context.Context) (embed.Embedder, error)
}

// SearchRequest describes a search.
type SearchRequest struct {
	// Namespace may be "-".
	Namespace string
	Query     string
	// LocalSkills are the caller's own, whose namesakes are left out.
	LocalSkills []string
	Page        Page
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
func (r *Registry) Search(ctx context.Context, c Caller, req SearchRequest) (SearchResult, error) {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return SearchResult{}, err
	}
	sc, err := v.scopeOrAll(req.Namespace)
	if err != nil {
		return SearchResult{}, err
	}
	ranking, err := req.ranking(v, sc)
	if err != nil {
		return SearchResult{}, err
	}
	identity := func() string {
		return fmt.Sprintf("search %q %q %q %q %q %v %q %q", req.Namespace, req.Query, slices.Sorted(maps.Keys(ranking.Local)),
			req.Labels, ranking.Filter.States, ranking.MinScore, cmp.Or(req.Mode, modeHybrid), req.MatchKey)
	}
	if req.Page.Token != "" {
		after, err := r.openPage(req.Page.Token, identity())
		if err != nil {
			return SearchResult{}, err
		}
		ranking.Offset = int(after.ID)
	}
	page, degraded, err := r.finder.search(ctx, v.catalogSeq, ranking, req.Mode)
	if err != nil {
		return SearchResult{}, err
	}

	result := SearchResult{Shadowed: page.Shadowed, Degraded: degraded}
	var shown []int64
	for _, hit := range page.Hits {
		result.Hits = append(result.Hits, Hit{Skill: v.place(hit.Listing()), Score: hit.Score, Signals: hit.Signals})
		shown = append(shown, hit.ID)
	}
	if page.More {
		result.Next = r.sealPage(cursor{ID: int64(ranking.Offset + ranking.Limit)}, identity())
	}
	if !req.Untracked {
		// A need that the caller's own skills meet is no gap in the catalogue.
		var missedIn int64
		if sc.root != nil && len(page.Shadowed) == 0 && ranking.Offset == 0 {
			missedIn = sc.root.ID
		}
		r.usage.searched(missedIn, req.Query, shown)
	}
	return result, nil
}

// filter selects the skills that a scope serves.
func (sc scope) filter() search.Filter {
	return search.Filter{Namespaces: sc.ids, Layered: sc.root != nil, States: skill.ServedStates()}
}

// ranking checks a request, and puts it in the index's terms.
func (req *SearchRequest) ranking(v *viewer, sc scope) (r search.Request, err error) {
	r = search.Request{Text: req.Query, Filter: sc.filter(), MinScore: search.DefaultMinScore, Explain: req.Explain}
	r.Filter.Labels = req.Labels
	if r.Filter.States, err = checkStates(req.States); err != nil {
		return r, err
	}
	if r.Limit, err = req.Page.size(defaultSearchSize, maxSearchSize); err != nil {
		return r, err
	}
	if err := cmp.Or(
		checkRequired("query", req.Query, maxQuery),
		checkCount("localSkills", len(req.LocalSkills), skill.MaxLocalSkills),
		checkLabels(req.Labels),
	); err != nil {
		return r, err
	}
	if !slices.Contains([]string{"", modeHybrid, modeKeyword, modeVector}, req.Mode) {
		return r, skill.Errorf(skill.ErrInvalid, "mode %.40q is not one of %s, %s and %s", req.Mode, modeHybrid, modeKeyword, modeVector)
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
		r.Filter.Match = func(d *search.Document) bool { return req.Match(v.place(d.Listing())) }
	}
	return r, nil
}

// search ranks with what is at hand, and says what was not.
func (f *finder) search(ctx context.Context, seq int64, r search.Request, mode string) (page search.Page, degraded string, err error) {
	stage, end := f.metrics.stage(ctx, "sync")
	index, err := f.catalog.at(stage, seq)
	if end(); err != nil {
		return page, "", err
	}
	if mode != modeKeyword {
		if r.Vectors, degraded = f.embedQuery(ctx, r.Text); ctx.Err() != nil {
			return page, "", ctx.Err()
		}
	}
	if mode == modeVector && r.Vectors != nil {
		r.Mode = search.VectorsOnly
	}
	stage, end = f.metrics.stage(ctx, "rank")
	page, err = index.Search(stage, r)
	if end(); r.Vectors != nil && (page.Unembedded || f.behind.Load()) {
		degraded = "some skills are still being embedded, and until then only their keywords find them"
	}
	if degraded != "" {
		f.metrics.degraded.Inc()
	}
	return page, degraded, err
}

// embedQuery returns a query's comparison with the skills, or why there is none.
func (f *finder) embedQuery(ctx context.Context, text string) (_ search.Vectors, degraded string) {
	m := f.model.Load()
	if m == nil {
		return nil, "no embedding model is loaded, so this search used keywords alone"
	}
	ctx, end := f.metrics.stage(ctx, "embed")
	defer end()
	vectors, err := m.query(ctx, text)
	if err != nil {
		if ctx.Err() == nil {
			f.queryFailures.Do(func() { f.log.Warn("could not embed a query; searching by keyword", "error", err) })
		}
		return nil, "the embedder failed or was too slow, so this search used keywords alone"
	}
	return timedVectors{vectors, f.metrics}, ""
}
