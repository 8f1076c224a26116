package discovery

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/skillreg/skillreg/internal/registry/catalog"
)

// maxCached bounds the namespaces whose indexes are kept.
const maxCached = 32

// cache keeps namespaces' indexes until anything in the registry changes. An
// index has no pages, so without it each anonymous request could cost a read
// of the whole catalogue.
type cache struct {
	mu    sync.Mutex
	slots map[string]*slot
}

type slot struct {
	// turn is a lock, held to read or build the indexes, so that concurrent requests wait for
	// one build.
	turn       *semaphore.Weighted
	generation catalog.Generation
	indexes    *indexes
}

func newCache() *cache { return &cache{slots: map[string]*slot{}} }

func (c *cache) get(ctx context.Context, namespace string, generation catalog.Generation,
	build func(context.Context) (*indexes, error),
) (*indexes, error) {
	s := c.slot(namespace)
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.turn.Release(1)
	if s.indexes == nil || s.generation != generation {
		built, err := build(ctx)
		if err != nil {
			return nil, err
		}
		s.generation, s.indexes = generation, built
	}
	return s.indexes, nil
}

func (c *cache) slot(namespace string) *slot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.slots[namespace] == nil {
		for other := range c.slots {
			if len(c.slots) < maxCached {
				break
			}
			delete(c.slots, other)
		}
		c.slots[namespace] = &slot{turn: semaphore.NewWeighted(1)}
	}
	return c.slots[namespace]
}
