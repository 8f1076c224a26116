package finder

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/search"
)

const (
	// fillTimeout bounds the work on one set's vectors, which goes on when a search gives up waiting.
	fillTimeout = 5 * time.Minute
	fillBatch   = 256
)

// memberVectors are the vectors of a set's members. They are copies of those in the
// store, which has them for default revisions only; the rest are embedded here. A
// value is never changed.
type memberVectors struct {
	// model, index and changes say what it was made for.
	model   *model
	index   *search.Index
	changes int64
	// retryAt is set if some vectors could not be had.
	retryAt time.Time

	byID map[int64]*member
	all  []*member
}

type member struct {
	doc      *search.Document
	passage  embedded
	examples []embedded
}

func (v *memberVectors) current(m *model, index *search.Index, changes int64) bool {
	return v != nil && v.model == m && v.index == index && v.changes >= changes && (v.retryAt.IsZero() || time.Now().Before(v.retryAt))
}

// memberVectors returns a set's vectors, or as many as it has after a short wait.
func (f *Finder) memberVectors(ctx context.Context, m *model, s *setIndex, index *search.Index) *memberVectors {
	changes := index.Changes()
	if v := s.vectors.Load(); v.current(m, index, changes) {
		return v
	}
	waiting, cancel := context.WithTimeout(ctx, queryEmbedTimeout)
	defer cancel()
	for waiting.Err() == nil && !s.vectors.Load().current(m, index, changes) {
		select {
		case <-waiting.Done():
		case <-s.filling.DoChan("", func() (any, error) {
			filling, cancel := context.WithTimeout(context.WithoutCancel(ctx), fillTimeout)
			defer cancel()
			next, err := m.fill(filling, index, s.vectors.Load())
			if err != nil {
				next.retryAt = time.Now().Add(slowEmbedderRest)
				f.queryFailures.Do(func() { f.log.Warn("could not embed some members of a set", "error", err) })
			}
			s.vectors.Store(next)
			return nil, nil
		}):
		}
	}
	if v := s.vectors.Load(); v != nil && v.model == m {
		return v
	}
	return &memberVectors{}
}

// fill returns the vectors for an index, reusing the earlier ones that are still current.
// After an error they lack some members.
func (m *model) fill(ctx context.Context, index *search.Index, earlier *memberVectors) (next *memberVectors, err error) {
	next = &memberVectors{model: m, index: index, changes: index.Changes(), byID: map[int64]*member{}}
	if earlier == nil || earlier.model != m {
		earlier = &memberVectors{}
	}
	var changed []*search.Document
	for _, doc := range index.All() {
		if kept := earlier.byID[doc.ID]; kept != nil && kept.doc.Version == doc.Version && kept.doc.UpdatedAt.Equal(doc.UpdatedAt) {
			next.byID[doc.ID] = kept
		} else {
			changed = append(changed, doc)
		}
	}
	for batch := range slices.Chunk(changed, fillBatch) {
		// A failed batch does not stop the later ones. The first error is the one returned.
		if batchErr := m.fillBatch(ctx, batch, earlier, next); err == nil {
			err = batchErr
		}
	}
	next.all = slices.Collect(maps.Values(next.byID))
	return next, err
}

func (m *model) fillBatch(ctx context.Context, docs []*search.Document, earlier, next *memberVectors) error {
	ids, known := make([]int64, len(docs)), map[int64][]float32{}
	for i, doc := range docs {
		if ids[i] = doc.ID; earlier.byID[doc.ID] != nil {
			for _, e := range append([]embedded{earlier.byID[doc.ID].passage}, earlier.byID[doc.ID].examples...) {
				known[e.hash] = e.vector
			}
		}
	}
	stored, err := m.store.VectorsOf(ctx, m.space, ids)
	for _, v := range stored {
		known[v.Hash] = v.Vector
	}
	for _, doc := range docs {
		texts := append([]string{passageOf(doc.Name, doc.CustomDescription, doc.RevisionDescription)}, doc.Examples...)
		vectors := make([]embedded, len(texts))
		for i, text := range texts {
			if vectors[i] = (embedded{passageHash(text), known[passageHash(text)]}); vectors[i].vector == nil && err == nil {
				vectors[i].vector, err = m.embedAsStored(ctx, text)
			}
		}
		if !slices.ContainsFunc(vectors, func(e embedded) bool { return e.vector == nil }) {
			next.byID[doc.ID] = &member{doc, vectors[0], vectors[1:]}
		}
	}
	return err
}

// embedAsStored gives the very vector that the store had while the text was a default revision's.
func (m *model) embedAsStored(ctx context.Context, text string) ([]float32, error) {
	vectors, err := m.embedder.Documents(ctx, []string{text})
	if err != nil {
		return nil, err
	}
	return m.store.AsStored(ctx, vectors[0])
}

// memberComparison is a [comparison] with a set's vectors. It misses none.
type memberComparison struct {
	*memberVectors
	query comparison
}

func (c memberComparison) similarity(e embedded) float64 {
	return c.query.calibration.Compare(c.query.vector, e.vector)
}

func (c memberComparison) members(ids []int64) (found []*member) {
	for _, id := range ids {
		if m := c.byID[id]; m != nil {
			found = append(found, m)
		}
	}
	return found
}

func (c memberComparison) nearest(among []*member, n int) []search.Neighbor {
	found := make([]search.Neighbor, len(among))
	for i, m := range among {
		found[i] = search.Neighbor{ID: m.doc.ID, Similarity: c.similarity(m.passage)}
	}
	return search.Closest(found, n)
}

func (c memberComparison) Probe(_ context.Context, n, _ int, also []int64) (nearest, others []search.Neighbor, err error) {
	return c.nearest(c.all, n), c.nearest(c.members(also), len(also)), nil
}

func (c memberComparison) Scan(_ context.Context, among []int64, n int, also []int64) (nearest, others []search.Neighbor, err error) {
	return c.nearest(c.members(among), n), c.nearest(c.members(also), len(also)), nil
}

func (c memberComparison) nearestExamples(among []*member, n int) (found []search.Neighbor) {
	for _, m := range among {
		for i, example := range m.examples {
			if i == 0 {
				found = append(found, search.Neighbor{ID: m.doc.ID, Similarity: -1})
			}
			best := &found[len(found)-1].Similarity
			*best = max(*best, c.similarity(example))
		}
	}
	return search.Closest(found, n)
}

// ProbeExamples and ScanExamples never leave an example out. Only a trial asks for that, and
// trials do not run on sets.
func (c memberComparison) ProbeExamples(_ context.Context, n int, _ int64) ([]search.Neighbor, error) {
	return c.nearestExamples(c.all, n), nil
}

func (c memberComparison) ScanExamples(_ context.Context, among []int64, n int, _ int64) ([]search.Neighbor, error) {
	return c.nearestExamples(c.members(among), n), nil
}
