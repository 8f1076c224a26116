package finder

import (
	"context"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/store"
)

// The modes of a search.
const (
	Hybrid  = "hybrid"
	Keyword = "keyword"
	Vector  = "vector"
)

// Search ranks skills as of head or later. Without vectors it goes on
// by keyword, and degraded says why.
func (f *Finder) Search(ctx context.Context, head store.Head, r search.Request, mode string) (page search.Page, degraded string, err error) {
	stage, end := f.metrics.stage(ctx, "sync")
	index, err := f.catalog.at(stage, head)
	if end(); err != nil {
		return page, "", err
	}
	if mode != Keyword {
		if r.Vectors, degraded = f.embedQuery(ctx, r.Text); ctx.Err() != nil {
			return page, "", ctx.Err()
		}
	}
	if mode == Vector && r.Vectors != nil {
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
func (f *Finder) embedQuery(ctx context.Context, text string) (_ search.Vectors, degraded string) {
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
