package registry

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync/atomic"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// accessSnapshot is the namespaces, live tokens and role bindings as of one
// value of the access counter. It is never changed.
type accessSnapshot struct {
	seq        int64
	namespaces []*skill.Namespace // in order of name
	byName     map[string]*skill.Namespace
	byID       map[int64]*skill.Namespace
	tokens     map[[sha256.Size]byte]*skill.Token
	bindings   []*skill.RoleBinding
}

// accessCache keeps the latest snapshot. Every request compares its counter
// with the database's, so a revocation holds at once on every replica.
type accessCache struct {
	store   *store.Store
	latest  atomic.Pointer[accessSnapshot]
	loading chan struct{}
}

func newAccessCache(s *store.Store) *accessCache {
	cache := &accessCache{store: s, loading: make(chan struct{}, 1)}
	cache.latest.Store(&accessSnapshot{seq: -1})
	return cache
}

// at returns a snapshot no older than seq. It tests for equality because a
// database restored from a backup counts again from an earlier value.
func (a *accessCache) at(ctx context.Context, seq int64) (*accessSnapshot, error) {
	if snapshot := a.latest.Load(); snapshot.seq == seq {
		return snapshot, nil
	}
	select {
	case a.loading <- struct{}{}:
		defer func() { <-a.loading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if snapshot := a.latest.Load(); snapshot.seq == seq {
		return snapshot, nil
	}
	snapshot := new(accessSnapshot)
	if err := a.store.InSnapshot(ctx, func(q *store.Queries) error { return snapshot.read(ctx, q) }); err != nil {
		return nil, fmt.Errorf("read access: %w", err)
	}
	a.latest.Store(snapshot)
	return snapshot, nil
}

func (s *accessSnapshot) read(ctx context.Context, q *store.Queries) error {
	head, err := q.Head(ctx)
	if err != nil {
		return err
	}
	s.seq = head.Access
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
