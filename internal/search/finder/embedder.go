package finder

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/search/embed"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	// queryEmbedTimeout is the longest that a search waits for its vector.
	queryEmbedTimeout = 2 * time.Second
	// slowEmbedderRest is how long searches skip an embedder that has just timed out.
	slowEmbedderRest = 3 * time.Second
	recentPassages   = 64
)

// model is a loaded embedder, and the space in the store that holds its vectors.
type model struct {
	embedder    embed.Embedder
	store       *store.Store
	space       store.VectorSpace
	calibration search.Calibration
	// landmarks are the vectors of the calibration's passages.
	landmarks [][]float32
	// scripts remembers, for each *search.Script tried, whether the model reads it.
	scripts   sync.Map
	restUntil atomic.Pointer[time.Time]

	// recent spares a publish from embedding its skill once to store it and again
	// to look for near duplicates. Queries are never kept.
	mu     sync.Mutex
	recent [recentPassages]embedded
}

type embedded struct {
	hash   int64
	vector []float32
}

func newModel(ctx context.Context, s *store.Store, embedder embed.Embedder) (*model, error) {
	m := &model{embedder: embedder, store: s}
	queries, passages := search.CalibrationTexts()
	queryVectors, err := embedder.Queries(ctx, queries)
	if err != nil {
		return nil, err
	}
	passageVectors, err := embedder.Documents(ctx, passages)
	if err != nil {
		return nil, err
	}
	m.calibration, m.landmarks = search.Calibrate(queryVectors, passageVectors), passageVectors
	m.space, err = m.claimSpace(ctx)
	return m, err
}

func (m *model) claimSpace(ctx context.Context) (store.VectorSpace, error) {
	about := m.embedder.Model()
	return m.store.UseVectorSpace(ctx, about.ID, about.Name, about.Dimensions)
}

var errEmbedderResting = errors.New("the embedder has just timed out")

// query embeds as much of a search's text as the model can read. The vector is nil
// if that is none of it. It leaves at least half of the caller's time for a search
// by keywords.
func (m *model) query(ctx context.Context, text string) (vector []float32, partly bool, err error) {
	if until := m.restUntil.Load(); until != nil && time.Now().Before(*until) {
		return nil, false, errEmbedderResting
	}
	timeout := embedTimeout(ctx, queryEmbedTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	text, partly = search.ReadablePart(search.QueryPassage(text), func(s *search.Script) (reads bool) {
		if err == nil {
			reads, err = m.reads(limited, s)
		}
		return reads
	})
	if err == nil && text != "" {
		var vectors [][]float32
		if vectors, err = m.embedder.Queries(limited, []string{text}); err == nil {
			vector = vectors[0]
		}
	}
	// One caller's short deadline must not degrade the searches of others.
	if err != nil && timeout == queryEmbedTimeout && limited.Err() != nil && ctx.Err() == nil {
		m.restUntil.Store(new(time.Now().Add(slowEmbedderRest)))
	}
	return vector, partly, err
}

// embedTimeout returns most, or else half of the caller's time if that is less.
func embedTimeout(ctx context.Context, most time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(most, time.Until(deadline)/2)
	}
	return most
}

// reads reports whether the model understands a writing system. It tests the model the first
// time that a query uses that script.
func (m *model) reads(ctx context.Context, s *search.Script) (bool, error) {
	if reads, tried := m.scripts.Load(s); tried {
		return reads == true, nil
	}
	samples, err := m.embedder.Queries(ctx, s.Samples)
	if err != nil {
		return false, err
	}
	reads := m.calibration.Reads(samples, m.landmarks)
	m.scripts.Store(s, reads)
	return reads, nil
}

// passages embeds skills' texts.
func (m *model) passages(ctx context.Context, texts []string) ([][]float32, error) {
	if len(texts) != 1 {
		return m.embedder.Documents(ctx, texts)
	}
	hash := passageHash(texts[0])
	slot := &m.recent[uint64(hash)%recentPassages]
	m.mu.Lock()
	kept := *slot
	m.mu.Unlock()
	if kept.vector != nil && kept.hash == hash {
		return [][]float32{kept.vector}, nil
	}
	vectors, err := m.embedder.Documents(ctx, texts)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	*slot = embedded{hash, vectors[0]}
	return vectors, nil
}

func passageHash(text string) int64 {
	sum := sha256.Sum256([]byte(text))
	return int64(binary.BigEndian.Uint64(sum[:]))
}
