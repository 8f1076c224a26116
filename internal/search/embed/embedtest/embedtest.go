// Package embedtest shares one real embedding model among a process's tests.
package embedtest

import (
	"context"
	"sync"
	"testing"

	"github.com/skillreg/skillreg/internal/search/embed"
)

var open = sync.OnceValues(func() (embed.Embedder, error) {
	embedder, err := embed.Open(context.Background(), embed.Config{})
	if err != nil {
		return nil, err
	}
	// Otherwise each test's daemon would work on the table, and none for long enough to finish.
	return embedder, embedder.Table().Complete(context.Background())
})

// Default returns the default model, downloaded on first use. Closing it does nothing.
func Default(t testing.TB) embed.Embedder {
	t.Helper()
	embedder, err := open()
	if err != nil {
		t.Fatalf("load the embedding model: %v", err)
	}
	return shared{embedder}
}

type shared struct{ embed.Embedder }

func (shared) Close() error { return nil }
