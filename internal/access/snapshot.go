package access

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// snapshot is the namespaces, live tokens and role bindings as of one
// access stamp. It is never changed.
type snapshot struct {
	// head is the one that it was read at.
	head       store.Head
	namespaces []*skill.Namespace // in order of name
	byName     map[string]*skill.Namespace
	byID       map[int64]*skill.Namespace
	tokens     map[[sha256.Size]byte]*skill.Token
	bindings   []*skill.RoleBinding
}

// snapshotCache keeps the latest snapshot. Every request compares its stamp
// with the database's, so a revocation holds at once on every replica.
type snapshotCache struct {
	store   *store.Store
	latest  atomic.Pointer[snapshot]
	loading *semaphore.Weighted
}

func newSnapshotCache(s *store.Store) *snapshotCache {
	cache := &snapshotCache{store: s, loading: semaphore.NewWeighted(1)}
	cache.latest.Store(new(snapshot))
	return cache
}

// at returns the snapshot with that stamp, or else one that is read now.
func (c *snapshotCache) at(ctx context.Context, stamp store.Stamp) (*snapshot, error) {
	if s := c.latest.Load(); s.head.AccessStamp == stamp {
		return s, nil
	}
	if err := c.loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.loading.Release(1)
	if s := c.latest.Load(); s.head.AccessStamp == stamp {
		return s, nil
	}
	s := new(snapshot)
	if err := c.store.InSnapshot(ctx, func(q *store.Queries) error { return s.read(ctx, q) }); err != nil {
		return nil, fmt.Errorf("read access: %w", err)
	}
	c.latest.Store(s)
	return s, nil
}

func (s *snapshot) read(ctx context.Context, q *store.Queries) error {
	head, err := q.Head(ctx)
	if err != nil {
		return err
	}
	s.head = head
	if s.namespaces, err = q.Namespaces(ctx); err != nil {
		return err
	}
	s.byName, s.byID = map[string]*skill.Namespace{}, map[int64]*skill.Namespace{}
	for _, ns := range s.namespaces {
		s.byName[ns.Name], s.byID[ns.ID] = ns, ns
	}
	tokens, err := q.LiveTokens(ctx)
	if err != nil {
		return err
	}
	s.tokens = make(map[[sha256.Size]byte]*skill.Token, len(tokens))
	for _, t := range tokens {
		s.tokens[[sha256.Size]byte(t.Hash)] = t
	}
	s.bindings, err = q.RoleBindings(ctx)
	return err
}
