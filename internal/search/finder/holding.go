package finder

import (
	"context"
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
)

// A search compares its query with copies of the vectors in the index, where it can. Those of a
// namespace or a set are copied at its first search, and those of a changed skill at the next.

const (
	// holdTimeout bounds the copying for one search, which goes on when that search gives up waiting.
	holdTimeout = 5 * time.Minute
	holdBatch   = 256
)

// holdVectors readies the copies for a search of some namespaces, and reports whether that
// search is to use them. If not, it uses the store's.
//
// A set's search always uses copies, since the store has the vectors of default revisions only.
// Any other does so if the model has a table, whose speed a query to the store would undo, and
// every skill searched has its vectors.
func (f *Finder) holdVectors(ctx context.Context, m *model, set skill.SetVersion, index *search.Index, namespaces []int64) bool {
	if !set.Exists() && (m.embedder.Table() == nil || f.behind.Load() || !index.WorthHolding(namespaces)) {
		return false
	}
	if len(index.Unheld(namespaces)) == 0 {
		return true
	}
	cache := f.catalogOf(set)
	if retry := cache.holdAgain.Load(); retry != nil && time.Now().Before(*retry) {
		return set.Exists()
	}
	waiting := ctx
	if set.Exists() { // Its members may have to be embedded, which can take long.
		var cancel func()
		waiting, cancel = context.WithTimeout(ctx, queryEmbedTimeout)
		defer cancel()
	}
	// One search copies at a time, so that many which arrive together do the work once.
	if cache.holding.Acquire(waiting, 1) == nil {
		done := make(chan struct{})
		go func() {
			defer close(done)
			defer cache.holding.Release(1)
			copying, cancel := context.WithTimeout(context.WithoutCancel(ctx), holdTimeout)
			defer cancel()
			if err := m.hold(copying, index, index.Unheld(namespaces), set.Exists()); err != nil {
				cache.holdAgain.Store(new(time.Now().Add(slowEmbedderRest)))
				f.queryFailures.Do(func() { f.log.Warn("could not get the vectors of some skills", "error", err) })
			}
		}()
		select {
		case <-done:
		case <-waiting.Done():
		}
	}
	return set.Exists() || len(index.Unheld(namespaces)) == 0
}

// hold copies some skills' vectors from the store into the index. It embeds those that the store
// lacks if embedMissing is set, and otherwise leaves their skills out.
func (m *model) hold(ctx context.Context, index *search.Index, docs []*search.Document, embedMissing bool) (err error) {
	for batch := range slices.Chunk(docs, holdBatch) {
		// A failed batch does not stop the later ones. The first error is the one returned.
		if batchErr := m.holdBatch(ctx, index, batch, embedMissing); err == nil {
			err = batchErr
		}
	}
	return err
}

func (m *model) holdBatch(ctx context.Context, index *search.Index, docs []*search.Document, embedMissing bool) error {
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
