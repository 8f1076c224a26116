package registry

import (
	"context"

	"github.com/skillreg/skillreg/internal/embed"
	"github.com/skillreg/skillreg/internal/skill"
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
// the number, aliases, digest, description, archives and token count.
type Hit struct {
	Skill   *skill.Skill
	Score   float64
	Signals []Signal
}

// Signal is one ranking signal's part in a score.
type Signal struct {
	Name   string
	Share  float64
	Terms  []string
	Points float64
}

// SimilarPair is two skills that agents are likely to confuse.
type SimilarPair struct {
	First, Second *skill.Skill
	Similarity    float64
}

// Search finds the skills that best fit a query.
func (r *Registry) Search(ctx context.Context, c Caller, req SearchRequest) (SearchResult, error) {
	return SearchResult{}, skill.Errorf(skill.ErrUnimplemented, "search is not built yet")
}

// SimilarSkills lists a namespace's most similar pairs of skills.
func (r *Registry) SimilarSkills(ctx context.Context, c Caller, namespace string, size int) ([]SimilarPair, error) {
	return nil, skill.Errorf(skill.ErrUnimplemented, "search is not built yet")
}

// NearestNames returns up to limit served skills' names that resemble name.
func (r *Registry) NearestNames(ctx context.Context, c Caller, namespace, name string, limit int) ([]string, error) {
	return nil, skill.Errorf(skill.ErrUnimplemented, "search is not built yet")
}

type finder struct{}

func newFinder(Config) *finder { return &finder{} }

func (f *finder) run(ctx context.Context)                     {}
func (f *finder) ready(ctx context.Context, seq int64) error  { return nil }
func (f *finder) changed(ctx context.Context, s *skill.Skill) {}
func (f *finder) nearDuplicates(ctx context.Context, v *viewer, ns *skill.Namespace, pkg *skill.Package) []skill.Warning {
	return nil
}
