package finder

import (
	"context"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// The modes of a search.
const (
	Hybrid  = "hybrid"
	Keyword = "keyword"
	Vector  = "vector"
)

// Options say how a query is read.
type Options struct {
	// Mode is by default [Hybrid].
	Mode string
	// Verbatim leaves the query's spelling as it is.
	Verbatim bool
	// Set, if it exists, is searched in place of the namespaces' default revisions.
	Set skill.SetVersion
}

// Found is a page of a ranking.
type Found struct {
	search.Page
	// Corrected is the text that was searched, if that is not the query.
	Corrected string
	// Vector is [ByTable], [ByModel] or [ByNone].
	Vector string
	// Degraded, unless empty, says why vectors were not used for every skill.
	Degraded string
}

// Search ranks skills as of head or later. Without vectors it goes on by keyword.
func (f *Finder) Search(ctx context.Context, head store.Head, r search.Request, options Options) (found Found, err error) {
	stage, end := f.metrics.stage(ctx, "sync")
	index, err := f.IndexOf(stage, head, options.Set)
	if end(); err != nil {
		return found, err
	}
	if found, err = f.rank(ctx, index, r, options, nil); found.Degraded != "" {
		f.metrics.degraded.Inc()
	}
	if err == nil {
		f.metrics.searches.WithLabelValues(found.Vector).Inc()
	}
	return found, err
}

// rank runs one search on an index. draft holds the vectors of r.Filter.Draft, or is nil.
func (f *Finder) rank(
	ctx context.Context, index *search.Index, r search.Request, options Options, draft *draftVectors,
) (found Found, err error) {
	defer f.crowd.enter()()
	vectors := f.queryVectors(index, r.Filter, options.Set, draft)
	if !options.Verbatim {
		if corrected := vectors.correct(r.Text); corrected != r.Text {
			r.Text, found.Corrected = corrected, corrected
		}
	}
	vectors.addTo(ctx, &r, options.Mode)
	stage, end := f.metrics.stage(ctx, "rank")
	found.Page, err = index.Search(stage, r)
	if end(); ctx.Err() != nil {
		return Found{}, ctx.Err()
	}
	found.Vector, found.Degraded = vectors.used, vectors.degraded
	if found.Vector != ByNone && (found.Unembedded || !options.Set.Exists() && f.behind.Load()) {
		found.Degraded = "some skills are still being embedded, and until then only their keywords find them"
	}
	return found, err
}
