package gitdoor

import (
	"context"

	"github.com/skillreg/skillreg/internal/platform/cache"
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
	folders  *cache.Cache[folderKey, *folder]
	listings *cache.Cache[skill.Blob, *listing]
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
		folders:  cache.New[folderKey](maxCachedFolders, func(f *folder) int { return 1 + len(f.omitted) }),
		listings: cache.New[skill.Blob](maxCachedFiles, func(l *listing) int { return len(l.blobs) }),
	}
}

func (c *folderCache) folder(ctx context.Context, lineage *sets.Lineage, m sets.Member) (*folder, error) {
	return c.folders.GetOrRead(folderKey{m.SkillID, m.Number, m.Digest, m.Name}, func() (*folder, error) {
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
	return c.listings.GetOrRead(archive, func() (*listing, error) { return readListing(ctx, lineage, archive) })
}
