// Package embed turns text into unit vectors, with a model that runs in this process or behind
// an OpenAI-compatible endpoint. Start at [Open] and [Embedder]; local.go and remote.go hold
// the two kinds. The default model also has a [Table], which gives a query a rough vector at once.
package embed

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"time"

	"golang.org/x/sync/errgroup"
)

// Embedder is safe for concurrent use. It returns one unit vector for each
// text, and cuts a text that is too long for the model.
type Embedder interface {
	Model() Model
	// Queries embeds what someone is waiting for. It never queues behind Documents.
	Queries(ctx context.Context, texts []string) ([][]float32, error)
	// Documents embeds texts to be found. It batches them and uses every core itself.
	Documents(ctx context.Context, texts []string) ([][]float32, error)
	// Knows reports whether a lower-case word is whole in the model's vocabulary, and
	// so is common in a language that it reads. A remote model knows none.
	Knows(word string) bool
	// Table returns the model's table of tokens, or nil if it has none.
	Table() *Table
	// Close waits for work in progress and frees the model.
	Close() error
}

type crowdedKey struct{}

// Crowded marks a context as one whose caller has other work for the cores. A query is then
// embedded on one thread, which takes longer but costs less.
func Crowded(ctx context.Context) context.Context { return context.WithValue(ctx, crowdedKey{}, true) }

// Model describes what an [Embedder] makes.
type Model struct {
	// ID stands for the weights and every setting that shapes a vector. Vectors
	// can be compared only when their IDs are equal.
	ID string
	// Name is for people.
	Name       string
	Dimensions int
}

// Config chooses an embedder. The zero value is [DefaultModel], run locally.
type Config struct {
	// Model is one of [KnownModels] or a folder. With URL, it is the endpoint's name for its model.
	Model string
	// QueryPrefix and DocumentPrefix replace the model's own, for those trained with such prefixes.
	QueryPrefix, DocumentPrefix string

	// URL is an OpenAI-compatible endpoint, with or without /embeddings at its end.
	URL    string
	APIKey string
	// Dimensions, when set, asks the endpoint for vectors of this width.
	Dimensions int
	// Timeout bounds one request to the endpoint. Zero means [DefaultTimeout].
	Timeout time.Duration

	// RuntimeLibrary is the path of ONNX Runtime's shared library. Empty means
	// the cache's copy. A process keeps the first library that it loads.
	RuntimeLibrary string
	CacheDir       string
	Log            *slog.Logger
	// Progress receives lines for a person who is waiting for downloads.
	Progress io.Writer
}

// Open fetches and loads a local model, or checks that an endpoint answers.
// After a failure it may be called again.
func Open(ctx context.Context, cfg Config) (Embedder, error) {
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))
	if err := cfg.Supported(); err != nil {
		return nil, err
	}
	if cfg.URL != "" {
		return openRemote(ctx, cfg)
	}
	return openLocal(ctx, cfg)
}

// normalize scales v to length 1, in place.
func normalize(v []float32) error {
	var sum float64
	for _, x := range v {
		sum += float64(x) * float64(x)
	}
	if sum == 0 || math.IsNaN(sum) || math.IsInf(sum, 0) {
		return errors.New("the model gave a vector with no direction")
	}
	scale := 1 / math.Sqrt(sum)
	for i, x := range v {
		v[i] = float32(float64(x) * scale)
	}
	return nil
}

// inParallel calls do for 0 to n-1, at most limit at a time, until one fails.
func inParallel(ctx context.Context, n, limit int, do func(ctx context.Context, i int) error) error {
	if n == 1 {
		return do(ctx, 0) // the usual query; waking another thread would only delay it
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
