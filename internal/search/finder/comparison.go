package finder

import (
	"context"
	"fmt"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/store"
)

// comparison compares one vector with those that its model has stored.
type comparison struct {
	*model
	vector []float32
	// calibration is the model's, or that of its table if the vector came from there.
	calibration search.Calibration
	// request is the hash that the query would have as an example request.
	request int64
}

func (c comparison) Probe(ctx context.Context, n, beam int, also []int64) (nearest, others []search.Neighbor, err error) {
	return c.split(c.store.ProbeVectors(ctx, c.space, c.vector, n, beam, also))
}

func (c comparison) Scan(ctx context.Context, among []int64, n int, also []int64) (nearest, others []search.Neighbor, err error) {
	return c.split(c.store.ScanVectors(ctx, c.space, c.vector, among, n, also))
}

func (c comparison) ProbeExamples(ctx context.Context, n int, without int64) ([]search.Neighbor, error) {
	nearest, _, err := c.split(c.store.ProbeExamples(ctx, c.space, c.vector, n, store.ExampleID{SkillID: without, Hash: c.request}))
	return nearest, err
}

func (c comparison) ScanExamples(ctx context.Context, among []int64, n int, without int64) ([]search.Neighbor, error) {
	nearest, _, err := c.split(c.store.ScanExamples(ctx, c.space, c.vector, among, n, store.ExampleID{SkillID: without, Hash: c.request}))
	return nearest, err
}

// amongHeld returns the same comparison with the vectors that an index holds.
func (c comparison) amongHeld(index *search.Index, namespaces []int64) search.Vectors {
	return index.Compare(search.HeldQuery{
		Namespaces: namespaces, Vector: search.NewHeld(c.request, c.vector), Calibration: c.calibration,
		BySigns: c.embedder.Table() != nil, // Only the default model has one, and its signs are known to serve.
	})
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
