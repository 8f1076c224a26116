package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	defaultSearchSize = 10
	maxSearchSize     = 100
	// MaxQuery is the most characters that a query may have.
	MaxQuery = 16_000
)

// SearchRequest describes a search.
type SearchRequest struct {
	// Namespace may be any scope, or "-".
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
	// Verbatim leaves the query's spelling as it is.
	Verbatim bool
	// ForModel leaves out the skills that only a user may ask for.
	ForModel bool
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
	// Nearest are weak matches, under the cut. They fill a first page up to five.
	Nearest []Hit
	// Corrected is what was searched for, if a word of the query was mended.
	Corrected string
	// Shadowed are the names that LocalSkills kept off this page.
	Shadowed []string
	// Vector says which vector of the query ranked the skills, if Explain is set.
	Vector string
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
func (sv *Service) Search(ctx context.Context, c access.Caller, req SearchRequest) (SearchResult, error) {
	v, err := sv.access.Authenticate(ctx, c)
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
		return fmt.Sprintf("search %q %q %q %q %q %v %q %q %t %t", req.Namespace, req.Query, slices.Sorted(maps.Keys(ranking.Local)),
			req.Labels, ranking.Filter.States, ranking.MinScore, cmp.Or(req.Mode, finder.Hybrid), req.MatchKey, req.Verbatim, req.ForModel)
	}
	if req.Page.Token != "" {
		after, err := sv.pages.Open(req.Page.Token, identity())
		if err != nil {
			return SearchResult{}, err
		}
		ranking.Offset = int(after.ID)
	}
	found, err := sv.rank(ctx, v, sc, ranking, req)
	if err != nil {
		return SearchResult{}, err
	}
	hits, size := hitsOf(v, found.Hits)
	nearest, nearestSize := hitsOf(v, found.Nearest)
	result := SearchResult{Hits: hits, Nearest: nearest, Corrected: found.Corrected, Shadowed: found.Shadowed, Degraded: found.Degraded}
	if req.Explain {
		result.Vector = found.Vector
	}
	if found.More {
		result.Next = sv.pages.Seal(page.Cursor{ID: int64(ranking.Offset + ranking.Limit)}, identity())
	}
	if !req.Untracked {
		if err := sv.countSearch(ctx, v, sc, req, ranking, found.Page); err != nil {
			return SearchResult{}, err
		}
	}
	return result, budget.HoldReply(ctx, v.ShareKey, size+nearestSize+len(found.Corrected))
}

// hitsOf describes ranked skills, and says about how many bytes they add to a reply.
func hitsOf(v *access.Viewer, ranked []search.Hit) (hits []Hit, size int) {
	for _, hit := range ranked {
		hits, size = append(hits, Hit{Skill: v.WithNamespace(hit.Listing()), Score: hit.Score, Signals: hit.Signals}), size+hit.Size()
	}
	return hits, size
}

func usesOf(v *access.Viewer, hits []search.Hit) (uses []Use) {
	for _, hit := range hits {
		uses = append(uses, UseOf(v, hit.NamespaceID, hit.ID, hit.DefaultNumber, false))
	}
	return uses
}

// nameSet tidies names that a caller has sent.
func nameSet(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[skill.Tidy(name)] = true
	}
	return set
}

func (sv *Service) rank(
	ctx context.Context, v *access.Viewer, sc access.Scope, ranking search.Request, req SearchRequest,
) (found finder.Found, err error) {
	err = sv.queues.Searching.Do(ctx, v.ShareKey, func() (err error) {
		found, err = sv.finder.Search(ctx, v.Head, ranking, finder.Options{Mode: req.Mode, Verbatim: req.Verbatim, Set: sc.Set})
		return err
	})
	return found, err
}

// countSearch counts the skills that a search showed, or notes it as missed if
// it points to a gap in the catalogue.
func (sv *Service) countSearch(
	ctx context.Context, v *access.Viewer, sc access.Scope, req SearchRequest, ranking search.Request, found search.Page,
) error {
	shown := usesOf(v, found.Hits)
	// A need that the caller's own skills meet is no gap.
	missed := len(shown) == 0 && len(found.Shadowed) == 0 && ranking.Offset == 0 && sc.Root != nil
	// Nor is one that only the caller's filters kept a skill from.
	if missed && (len(req.Labels) > 0 || len(req.States) > 0 || req.Match != nil || ranking.MinScore > search.DefaultMinScore) {
		plain := search.Request{Text: req.Query, Filter: ServedIn(sc), MinScore: search.DefaultMinScore, Limit: 1}
		unfiltered, err := sv.rank(ctx, v, sc, plain, req)
		if err != nil {
			return err
		}
		missed = len(unfiltered.Hits) == 0
	}
	if missed {
		sv.usage.Missed(sc.Root, req.Query)
	}
	sv.usage.Shown(sc.Root, shown)
	return nil
}

// ServedIn selects the skills that a scope serves.
func ServedIn(sc access.Scope) search.Filter {
	return search.Filter{Namespaces: sc.IDs, Layered: sc.Layered(), States: skill.ServedStates()}
}

// ranking checks a request, and puts it in the index's terms.
func (req *SearchRequest) ranking(v *access.Viewer, sc access.Scope) (r search.Request, err error) {
	r = search.Request{Text: req.Query, Filter: ServedIn(sc), MinScore: search.DefaultMinScore, Explain: req.Explain}
	r.Filter.Labels, r.Filter.ForModel, r.Filter.Reach = req.Labels, req.ForModel, replacementReach(v, req.Namespace)
	if r.Filter.States, err = checkStates(req.States); err != nil {
		return r, err
	}
	if r.Limit, err = page.Size(req.Page.Size, defaultSearchSize, maxSearchSize); err != nil {
		return r, err
	}
	if err := fault.CheckRequired("query", req.Query, MaxQuery); err != nil {
		return r, err
	}
	if err := fault.CheckCount("localSkills", len(req.LocalSkills), skill.MaxLocalSkills); err != nil {
		return r, err
	}
	if err := skill.CheckLabels(req.Labels); err != nil {
		return r, err
	}
	if !slices.Contains([]string{"", finder.Hybrid, finder.Keyword, finder.Vector}, req.Mode) {
		return r, fault.Errorf(fault.ErrInvalid, "mode %.40q is not one of %s, %s and %s",
			req.Mode, finder.Hybrid, finder.Keyword, finder.Vector)
	}
	if req.MinScore != nil {
		if r.MinScore = *req.MinScore; math.IsNaN(r.MinScore) || r.MinScore < 0 || r.MinScore > 1 {
			return r, fault.Errorf(fault.ErrInvalid, "minScore %v is not between 0 and 1", r.MinScore)
		}
	}
	r.Local = nameSet(req.LocalSkills)
	if req.Match != nil {
		r.Filter.Match = func(d *search.Document) bool { return req.Match(v.WithNamespace(d.Listing())) }
	}
	return r, nil
}

// replacementReach returns the [search.Filter.Reach] for a scope. A search of all namespaces has no
// order of precedence, so there a replacement means what it means in the deprecated skill's namespace.
func replacementReach(v *access.Viewer, scope string) func(int64) []int64 {
	if scope != skill.AllNamespaces {
		return nil
	}
	return func(id int64) []int64 { return v.Reachable(v.Namespace(id)) }
}
