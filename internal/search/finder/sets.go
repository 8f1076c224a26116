package finder

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// A version of a set has an index of its own, made at its first search. So its word
// statistics and its vectors are its members', whatever has been published since.

const (
	// Past either of these limits, the least recently used versions are dropped.
	maxCachedSets, maxCachedMembers = 256, 40_000
	// setIdleLife is far less than a deleted skill is kept, so no index misses a deletion.
	setIdleLife = 24 * time.Hour
)

type setIndex struct {
	catalog *catalogCache
	// holding copies the members' vectors, and holdAgain is when that is next tried after a failure.
	holding   singleflight.Group
	holdAgain atomic.Pointer[time.Time]
	// used is guarded by the lock of [setIndexes].
	used time.Time
}

func (s *setIndex) members() int {
	if v := s.catalog.latest.Load(); v != nil {
		return v.index.Len()
	}
	return 0
}

type setIndexes struct {
	mu      sync.Mutex
	indexes map[skill.SetVersion]*setIndex
}

func (f *Finder) setIndex(set skill.SetVersion) *setIndex {
	f.sets.mu.Lock()
	defer f.sets.mu.Unlock()
	s := f.sets.indexes[set]
	if s == nil || time.Since(s.used) > setIdleLife {
		s = &setIndex{catalog: newCatalogCache(f.store, f.log, set)}
		s.catalog.predecessor = f.sets.lastUsedOf(set.SetID)
		f.sets.makeRoom(set)
		f.sets.indexes[set] = s
	}
	s.used = time.Now()
	return s
}

// lastUsedOf returns the index of whichever version of a set was searched last, or nil.
func (c *setIndexes) lastUsedOf(setID int64) (last *catalogCache) {
	used := time.Now().Add(-setIdleLife)
	for set, s := range c.indexes {
		if set.SetID == setID && s.used.After(used) && s.catalog.latest.Load() != nil {
			last, used = s.catalog, s.used
		}
	}
	return last
}

func (c *setIndexes) makeRoom(next skill.SetVersion) {
	members := 0
	for set, s := range c.indexes {
		// Once a set has changed, no request asks for it by its old stamp.
		if set.SetID == next.SetID && set.Stamp != next.Stamp || time.Since(s.used) > setIdleLife {
			delete(c.indexes, set)
		} else {
			members += s.members()
		}
	}
	for len(c.indexes) >= maxCachedSets || members > maxCachedMembers && len(c.indexes) > 0 {
		var oldest skill.SetVersion
		for set, s := range c.indexes {
			if !oldest.Exists() || s.used.Before(c.indexes[oldest].used) {
				oldest = set
			}
		}
		members -= c.indexes[oldest].members()
		delete(c.indexes, oldest)
	}
}

// IndexOf is [Finder.Index] for a read that may be through a set.
func (f *Finder) IndexOf(ctx context.Context, head store.Head, set skill.SetVersion) (*search.Index, error) {
	return f.catalogOf(set).at(ctx, head)
}

func (f *Finder) catalogOf(set skill.SetVersion) *catalogCache {
	if set.Exists() {
		return f.setIndex(set).catalog
	}
	return f.catalog
}
