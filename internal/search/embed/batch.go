package embed

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// batchMemory is how long a lowered batch size stays in force. After that a full batch is
// tried again, so a passing fault does not slow a daemon until it restarts.
const batchMemory = time.Hour

// batchLimit is how many texts an endpoint has been found to take in one request.
// The API has no way to ask.
type batchLimit struct {
	mu    sync.Mutex
	size  int
	until time.Time
}

func (b *batchLimit) get() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Now().Before(b.until) {
		return b.size
	}
	return remoteBatch
}

// lower reports whether size is below the limit in force.
func (b *batchLimit) lower(size int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Now().Before(b.until) && size >= b.size {
		return false
	}
	b.size, b.until = size, time.Now().Add(batchMemory)
	return true
}

// batchError is a failure that a request with fewer texts might not meet.
// Endpoints word their limits in too many ways to tell for sure.
type batchError struct{ error }

func (e batchError) Unwrap() error { return e.error }

// postInBatches sends the inputs in turn, in requests that the endpoint takes.
func (r *remote) postInBatches(ctx context.Context, inputs []string) ([][]float32, error) {
	var vectors [][]float32
	for len(vectors) < len(inputs) {
		rest := inputs[len(vectors):]
		batch := rest[:min(len(rest), r.batch.get())]
		got, err := r.postWithRetries(ctx, batch)
		if len(batch) > 1 && errors.As(err, new(batchError)) {
			got, err = r.postInHalves(ctx, batch)
		}
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, got...)
	}
	return vectors, nil
}

// postInHalves sends a batch that has failed whole. Only if both halves pass was
// its size the cause, so an outage or one bad text leaves the limit alone.
func (r *remote) postInHalves(ctx context.Context, batch []string) ([][]float32, error) {
	// An endpoint that fails even one text is spared the requests in between.
	if _, err := r.post(ctx, batch[:1]); err != nil {
		return nil, err
	}
	half := (len(batch) + 1) / 2
	var vectors [][]float32
	for part := range slices.Chunk(batch, half) {
		got, err := r.postInBatches(ctx, part)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, got...)
	}
	if r.batch.lower(half) {
		r.cfg.Log.Info("the embedding endpoint needs smaller requests", "failed", len(batch), "texts", half)
	}
	return vectors, nil
}
