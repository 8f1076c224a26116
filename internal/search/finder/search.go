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
	return found, err
}

// rank runs one search on an index. draft holds the vectors of r.Filter.Draft, or is nil.
func (f *Finder) rank(
	ctx context.Context, index *search.Index, r search.Request, options Options, draft *draftVectors,
) (found Found, err error) {
	m := f.model.Load()
	if !options.Verbatim {
		isWord := func(word string) bool { return m != nil && m.embedder.Knows(word) }
		if corrected := index.Correct(r.Filter, r.Text, isWord); corrected != r.Text {
			r.Text, found.Corrected = corrected, corrected
		}
	}
	if options.Mode != Keyword {
		vectors := func(stored comparison) search.Vectors { return f.vectorsFor(ctx, stored, index, options.Set, draft) }
		if found.Degraded = f.addVectors(ctx, m, &r, vectors); ctx.Err() != nil {
			return Found{}, ctx.Err()
		}
	}
	if options.Mode == Vector && r.Vectors != nil {
		r.Mode = search.VectorsOnly
	}
	stage, end := f.metrics.stage(ctx, "rank")
	found.Page, err = index.Search(stage, r)
	if end(); r.Vectors != nil && (found.Unembedded || !options.Set.Exists() && f.behind.Load()) {
		found.Degraded = "some skills are still being embedded, and until then only their keywords find them"
	}
	return found, err
}

// addVectors gives a request its comparison with the skills, or says what went
// wrong. A query in a script that the model cannot read gets none, which is no fault.
func (f *Finder) addVectors(ctx context.Context, m *model, r *search.Request, among func(comparison) search.Vectors) (degraded string) {
	if m == nil {
		return "no embedding model is loaded, so this search used keywords alone"
	}
	ctx, end := f.metrics.stage(ctx, "embed")
	defer end()
	vector, partly, err := m.query(ctx, r.Text)
	if err != nil {
		if ctx.Err() == nil {
			f.queryFailures.Do(func() { f.log.Warn("could not embed a query; searching by keyword", "error", err) })
		}
		return "the embedder failed or was too slow, so this search used keywords alone"
	}
	if vector == nil {
		return ""
	}
	stored := comparison{model: m, vector: vector, request: passageHash(r.Text)}
	r.Vectors, r.PartlyRead, r.Caution = among(stored), partly, search.Caution(m.embedder.Model().Name)
	return ""
}

// vectorsFor returns what a query is compared with: a set's vectors, or else the stored
// ones, with a draft's if there is one.
func (f *Finder) vectorsFor(
	ctx context.Context, stored comparison, index *search.Index, set skill.SetVersion, draft *draftVectors,
) search.Vectors {
	switch {
	case set.Exists():
		return timedVectors{memberComparison{f.memberVectors(ctx, stored.model, f.setIndex(set), index), stored}, f.metrics}
	case draft != nil:
		return withDraft{stored, draft}
	}
	return timedVectors{stored, f.metrics}
}
