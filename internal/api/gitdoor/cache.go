package gitdoor

import (
	"context"
	"sync"

	"github.com/skillreg/skillreg/internal/registry/sets"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	// maxCachedFolders is enough for several of the longest histories.
	maxCachedFolders = 100_000
	maxCachedFiles   = 200_000
)

// folderCache spares each request from hashing every file again. Every request needs all of a history's
// folders, which are small. Only a pack needs listings, and only of what it sends, so they are kept apart.
type folderCache struct {
	folders  cache[folderKey, *folder]
	listings cache[skill.Blob, *listing]
}

// folderKey includes the digest, because revisions' IDs can repeat after a failover, and the
// name, because a renamed skill's SKILL.md differs from one of its names to another.
type folderKey struct {
	skillID      int64
	number       int
	digest, name string
}

func newFolderCache() *folderCache {
	return &folderCache{
		folders:  cache[folderKey, *folder]{room: maxCachedFolders, size: func(f *folder) int { return 1 + len(f.omitted) }},
		listings: cache[skill.Blob, *listing]{room: maxCachedFiles, size: func(l *listing) int { return len(l.blobs) }},
	}
}

func (c *folderCache) folder(ctx context.Context, lineage *sets.Lineage, m sets.Member) (*folder, error) {
	return c.folders.get(folderKey{m.SkillID, m.Number, m.Digest, m.Name}, func() (*folder, error) {
		archive, err := lineage.InstalledArchive(ctx, m)
		if err != nil {
			return nil, err
		}
		l, err := c.listing(ctx, lineage, archive)
		if err != nil {
			return nil, err
		}
		return new(l.folder), nil // A copy, which does not keep the listing in memory.
	})
}

func (c *folderCache) listing(ctx context.Context, lineage *sets.Lineage, archive skill.Blob) (*listing, error) {
	return c.listings.get(archive, func() (*listing, error) { return readListing(ctx, lineage, archive) })
}

// cache makes room by dropping values at random. A history is read from end to end, so if it did not
// fit, dropping the oldest would lose each value just before it was needed.
type cache[K comparable, V any] struct {
	size func(V) int

	mu     sync.Mutex
	values map[K]V
	room   int
}

func (c *cache[K, V]) get(key K, read func() (V, error)) (V, error) {
	c.mu.Lock()
	value, found := c.values[key]
	c.mu.Unlock()
	if found {
		return value, nil
	}
	value, err := read()
	if err != nil {
		return value, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, found := c.values[key]; found {
		return value, nil
	}
	c.room -= c.size(value)
	for other, old := range c.values {
		if c.room >= 0 {
			break
		}
		c.room += c.size(old)
		delete(c.values, other)
	}
	if c.values == nil {
		c.values = map[K]V{}
	}
	c.values[key] = value
	return value, nil
}
