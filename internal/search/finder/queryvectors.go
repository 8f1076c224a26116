package finder

import (
	"context"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/search/embed"
	"github.com/skillreg/skillreg/internal/skill"
)

// The vectors by which a query can be ranked.
const (
	// ByTable is the rough vector from the model's table of tokens.
	ByTable = "table"
	// ByModel is the vector that running the model gives.
	ByModel = "model"
	// ByNone means that the query was ranked by keywords.
	ByNone = "none"
)

// queryVectors makes one search's vectors as it asks for them.
type queryVectors struct {
	*Finder
	// model is nil if none has loaded, and draft if the search has none.
	model  *model
	index  *search.Index
	filter search.Filter
	set    skill.SetVersion
	draft  *draftVectors

	// quick is true if the model has a table and the search is small enough for held vectors. The two
	// go together: a query to the store would undo a table's speed, and a close call would make two.
	quick bool
	// used names the last vector given out, and degraded says why the model gave none.
	used, degraded string
}

func (f *Finder) queryVectors(index *search.Index, filter search.Filter, set skill.SetVersion, draft *draftVectors) *queryVectors {
	m := f.model.Load()
	quick := m != nil && m.embedder.Table() != nil && index.WorthHolding(filter.Namespaces)
	return &queryVectors{Finder: f, model: m, index: index, filter: filter, set: set, draft: draft, quick: quick, used: ByNone}
}

// correct mends typing slips, but leaves alone the words that the model knows.
func (q *queryVectors) correct(text string) string {
	return q.index.Correct(q.filter, text, func(word string) bool { return q.model != nil && q.model.embedder.Knows(word) })
}

// addTo gives a request the comparison that its mode calls for.
func (q *queryVectors) addTo(ctx context.Context, r *search.Request, mode string) {
	if mode == Keyword {
		return
	}
	if mode == Vector {
		if r.Vectors = q.byModel(ctx, r); r.Vectors != nil {
			r.Mode = search.VectorsOnly
		}
	} else if r.Vectors = q.byTable(ctx, r); r.Vectors != nil {
		r.Refine = func(r *search.Request) { r.Vectors = q.byModel(ctx, r) }
	} else {
		r.Vectors = q.byModel(ctx, r)
	}
}

// byTable returns nil if the search is not quick, or the query is one that only the model can read.
func (q *queryVectors) byTable(ctx context.Context, r *search.Request) search.Vectors {
	if !q.quick || !search.AllLatin(r.Text) {
		return nil
	}
	stage, end := q.metrics.stage(ctx, "table")
	stage, cancel := context.WithTimeout(stage, embedTimeout(ctx, queryEmbedTimeout))
	defer cancel()
	vector, err := q.model.embedder.Table().Vector(stage, r.Text)
	// Only a table that is still being made can fail or be slow. The model then reads the query.
	if end(); err != nil || vector == nil {
		return nil
	}
	q.used = ByTable
	return q.compare(ctx, r, vector, search.RoughCalibration)
}

// byModel runs the model, and notes in the request how far to trust it. It returns nil if that
// fails, or the query is in a script that the model cannot read, which is no fault.
func (q *queryVectors) byModel(ctx context.Context, r *search.Request) search.Vectors {
	if q.used = ByNone; q.model == nil {
		q.degraded = "no embedding model is loaded, so this search used keywords alone"
		return nil
	}
	stage, end := q.metrics.stage(ctx, "embed")
	if q.crowd.present() {
		stage = embed.Crowded(stage)
	}
	vector, partly, err := q.model.query(stage, r.Text)
	if end(); err != nil {
		if ctx.Err() == nil {
			q.queryFailures.Do(func() { q.log.Warn("could not embed a query; searching by keyword", "error", err) })
		}
		q.degraded = "the embedder failed or was too slow, so this search used keywords alone"
	}
	if vector == nil {
		return nil
	}
	q.used, r.PartlyRead, r.Caution = ByModel, partly, search.Caution(q.model.embedder.Model().Name)
	return q.compare(ctx, r, vector, q.model.calibration)
}

// compare returns the comparison of a vector with the skills', in the index or else in the store.
func (q *queryVectors) compare(ctx context.Context, r *search.Request, vector []float32, calibration search.Calibration) search.Vectors {
	query := comparison{model: q.model, vector: vector, calibration: calibration, request: passageHash(r.Text)}
	var vectors search.Vectors = query
	if q.set.Exists() {
		q.holdSetVectors(ctx, q.model, q.setIndex(q.set), q.index, r.Filter.Namespaces)
	}
	if r.ProbesFilter = q.set.Exists() || q.quick && q.holdVectors(ctx, q.model, q.index, r.Filter.Namespaces); r.ProbesFilter {
		vectors = query.amongHeld(q.index, r.Filter.Namespaces)
	}
	if q.draft != nil {
		return withDraft{vectors, query, q.draft}
	}
	return timedVectors{vectors, q.metrics}
}
