//go:build cgo

package embed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/provision"
	"github.com/skillreg/skillreg/internal/search/embed/tokenizer"
)

// local runs one text at a time on one thread, and several such runs at once.
//
// A batch would be no faster on a CPU. It would also need padding, and int8
// models scale their activations by the whole batch, so a text's vector would
// depend on its neighbours.
type local struct {
	model     Model
	recipe    recipe
	tokenizer *tokenizer.Tokenizer
	network   *network
	// paired, if not nil, is the same network on two threads. It gives the same
	// vectors up to a third sooner, to a query that has the cores to itself.
	paired *network
	// Each of these channels holds a token for every run in progress. They are separate so
	// that a query shares the cores with an import, and does not wait for it.
	queries, documents chan struct{}
	table              *Table
}

// maxPairedWeights is the largest model worth holding in memory twice.
const maxPairedWeights = 40 << 20

func openLocal(ctx context.Context, cfg Config) (Embedder, error) {
	cache := provision.Cache{Dir: cfg.CacheDir, Progress: cfg.Progress}
	files, err := findModel(ctx, cache, cfg.Model)
	if err != nil {
		return nil, err
	}
	files.queryPrefix = cmp.Or(cfg.QueryPrefix, files.queryPrefix)
	files.documentPrefix = cmp.Or(cfg.DocumentPrefix, files.documentPrefix)
	if err := loadRuntime(ctx, cache, cfg.RuntimeLibrary); err != nil {
		return nil, err
	}
	cores := runtime.GOMAXPROCS(0)
	// With one query to a core, that core would idle while the next one wakes.
	l := &local{recipe: files.recipe, queries: make(chan struct{}, 2*cores), documents: make(chan struct{}, cores)}
	if l.tokenizer, err = tokenizer.Load(files.tokenizer.path); err != nil {
		return nil, err
	}
	blueprint, err := newBlueprint(files)
	if err == nil {
		l.network, err = openNetwork(blueprint, 1)
	}
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", files.weights.path, err)
	}
	if weights, err := os.Stat(files.weights.path); err == nil && weights.Size() <= maxPairedWeights && cores > 1 {
		if l.paired, err = openNetwork(blueprint, 2); err != nil {
			l.Close()
			return nil, fmt.Errorf("load %s: %w", files.weights.path, err)
		}
	}
	// A first run shows the width, and that tokenizer and weights fit together.
	probe, err := l.one(ctx, l.queries, "probe")
	if err != nil {
		l.Close()
		return nil, fmt.Errorf("run %s: %w", files.weights.path, err)
	}
	l.model = Model{ID: files.id(), Name: files.name, Dimensions: len(probe)}
	if files.hasTable() {
		l.table = l.openTable(provision.Cache{Dir: cfg.CacheDir})
	}
	return l, nil
}

func (l *local) openTable(cache provision.Cache) *Table {
	ends := l.tokenizer.Encode("", 2)
	return (&Table{
		tokenizer: l.tokenizer, width: l.model.Dimensions,
		cache: cache, file: "models/tables/" + strings.TrimPrefix(l.model.ID, "local:"),
		embed: func(token int64) ([]float32, error) {
			return l.network.run([]int64{ends[0], token, ends[1]}, l.recipe.firstToken)
		},
		busy: func() bool { return len(l.queries)+len(l.documents) > 0 },
	}).open()
}

func (l *local) Model() Model { return l.model }

func (l *local) Table() *Table { return l.table }

func (l *local) Knows(word string) bool {
	const onePiece = 3 // with the special token on either side
	return len(l.tokenizer.Encode(word, onePiece+1)) == onePiece
}

func (l *local) Close() error {
	if l.paired == nil {
		return l.network.close()
	}
	return errors.Join(l.network.close(), l.paired.close())
}

func (l *local) Queries(ctx context.Context, texts []string) ([][]float32, error) {
	return l.all(ctx, l.queries, l.recipe.queryPrefix, texts)
}

func (l *local) Documents(ctx context.Context, texts []string) ([][]float32, error) {
	return l.all(ctx, l.documents, l.recipe.documentPrefix, texts)
}

func (l *local) all(ctx context.Context, lane chan struct{}, prefix string, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	err := inParallel(ctx, len(texts), cap(lane), func(ctx context.Context, i int) (err error) {
		vectors[i], err = l.one(ctx, lane, prefix+texts[i])
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("embed with %s: %w", l.model.Name, err)
	}
	return vectors, nil
}

func (l *local) one(ctx context.Context, lane chan struct{}, text string) ([]float32, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case lane <- struct{}{}:
		defer func() { <-lane }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	network := l.network
	if l.paired != nil && lane == l.queries && len(l.queries) == 1 && len(l.documents) == 0 && ctx.Value(crowdedKey{}) == nil {
		network = l.paired
	}
	vector, err := network.run(l.tokenizer.Encode(text, l.recipe.maxTokens), l.recipe.firstToken)
	if err != nil {
		return nil, err
	}
	return vector, normalize(vector)
}
