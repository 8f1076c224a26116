package finder

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skillreg/skillreg/internal/embed"
	"github.com/skillreg/skillreg/internal/search"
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
	restUntil   atomic.Pointer[time.Time]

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
	m.calibration = search.Calibrate(queryVectors, passageVectors)
	m.space, err = m.claimSpace(ctx)
	return m, err
}

func (m *model) claimSpace(ctx context.Context) (store.VectorSpace, error) {
	about := m.embedder.Model()
	return m.store.UseVectorSpace(ctx, about.ID, about.Name, about.Dimensions)
}

var errEmbedderResting = errors.New("the embedder has just timed out")

// query embeds a search's text. It leaves at least half of the caller's time
// for a search by keywords.
func (m *model) query(ctx context.Context, text string) (search.Vectors, error) {
	if until := m.restUntil.Load(); until != nil && time.Now().Before(*until) {
		return nil, errEmbedderResting
	}
	timeout := queryEmbedTimeout
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline)/2)
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	vectors, err := m.embedder.Queries(limited, []string{search.QueryPassage(text)})
	if err != nil {
		// One caller's short deadline must not degrade the searches of others.
		if timeout == queryEmbedTimeout && limited.Err() != nil && ctx.Err() == nil {
			m.restUntil.Store(new(time.Now().Add(slowEmbedderRest)))
		}
		return nil, err
	}
	return comparison{m, vectors[0]}, nil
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

// comparison compares one vector with those that its model has stored.
type comparison struct {
	*model
	vector []float32
}

func (c comparison) Probe(ctx context.Context, n, beam int, also []int64) (nearest, others []search.Neighbor, err error) {
	return c.split(c.store.ProbeVectors(ctx, c.space, c.vector, n, beam, also))
}

func (c comparison) Scan(ctx context.Context, among []int64, n int, also []int64) (nearest, others []search.Neighbor, err error) {
	return c.split(c.store.ScanVectors(ctx, c.space, c.vector, among, n, also))
}

func (c comparison) split(cosines []store.Cosine, err error) (nearest, others []search.Neighbor, _ error) {
	if err != nil {
		return nil, nil, fmt.Errorf("compare vectors: %w", err)
	}
	for _, cosine := range cosines {
		n := search.Neighbor{ID: cosine.SkillID, Similarity: c.calibration.Similarity(cosine.Value)}
		if cosine.Nearest {
			nearest = append(nearest, n)
		} else {
			others = append(others, n)
		}
	}
	return nearest, others, nil
}
