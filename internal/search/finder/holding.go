package finder

import (
	"context"
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/search"
)

// A search compares its query with copies of the vectors in the index, where it can. Those of a
// namespace or a set are copied at its first search, and those of a changed skill at the next.

const (
	holdBatch = 256
	// setHoldTimeout bounds the work on one set's vectors, which goes on when a search gives up waiting.
	setHoldTimeout = 5 * time.Minute
)

// holdVectors readies the copies for a search of some of the catalogue's namespaces, and reports
// whether they are whole. If not, that search uses the store's vectors.
func (f *Finder) holdVectors(ctx context.Context, m *model, index *search.Index, namespaces []int64) bool {
	unheld := index.Unheld(namespaces)
	if len(unheld) > 0 && f.behind.Load() { // The store lacks many, and each search would ask for them all.
		return false
	}
	for batch := range slices.Chunk(unheld, holdBatch) {
		// Searches take turns by the batch. So those that arrive together share the work, and a
		// small namespace does not wait for the whole of a large one.
		if f.holding.Acquire(ctx, 1) != nil {
			return false
		}
		err := m.hold(ctx, index, slices.DeleteFunc(batch, index.Holds), false)
		// If the store has failed, so will the search's own query to it.
		if f.holding.Release(1); err != nil {
			return false
		}
	}
	return len(unheld) == 0 || len(index.Unheld(namespaces)) == 0
}

// holdSetVectors readies the copies for a search of a set, or as many as it can in a short wait. A
// set cannot do without them, since the store has the vectors of default revisions only.
func (f *Finder) holdSetVectors(ctx context.Context, m *model, s *setIndex, index *search.Index, namespaces []int64) {
	waiting, cancel := context.WithTimeout(ctx, queryEmbedTimeout)
	defer cancel()
	for waiting.Err() == nil && len(index.Unheld(namespaces)) > 0 {
		if retry := s.holdAgain.Load(); retry != nil && time.Now().Before(*retry) {
			return
		}
		select {
		case <-waiting.Done():
		case <-s.holding.DoChan("", func() (any, error) {
			copying, cancel := context.WithTimeout(context.WithoutCancel(ctx), setHoldTimeout)
			defer cancel()
			// A failed batch does not stop the later ones.
			for batch := range slices.Chunk(index.Unheld(namespaces), holdBatch) {
				if err := m.hold(copying, index, batch, true); err != nil {
					s.holdAgain.Store(new(time.Now().Add(slowEmbedderRest)))
					f.queryFailures.Do(func() { f.log.Warn("could not embed some members of a set", "error", err) })
				}
			}
			return nil, nil
		}):
		}
	}
}

// hold copies some skills' vectors from the store into the index. It embeds those that the store
// lacks if embedMissing is set, and otherwise leaves their skills out.
func (m *model) hold(ctx context.Context, index *search.Index, docs []*search.Document, embedMissing bool) error {
	if len(docs) == 0 {
		return nil
	}
	ids, known := make([]int64, len(docs)), map[int64][]float32{}
	for i, doc := range docs {
		ids[i] = doc.ID
	}
	stored, err := m.store.VectorsOf(ctx, m.space, ids)
	for _, v := range stored {
		known[v.Hash] = v.Vector
	}
	for _, doc := range docs {
		var held []search.Held
		for _, text := range append([]string{passageOf(doc.Name, doc.CustomDescription, doc.RevisionDescription)}, doc.Examples...) {
			hash := passageHash(text)
			vector := known[hash]
			if vector == nil && embedMissing && err == nil {
				vector, err = m.embedAsStored(ctx, text)
			}
			if vector != nil {
				held = append(held, search.NewHeld(hash, vector))
			}
		}
		if len(held) == 1+len(doc.Examples) {
			index.Hold(doc, held[0], append([]search.Held(nil), held[1:]...))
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
