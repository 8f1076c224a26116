package access

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// snapshot is a copy of the tables that decide access, as of one stamp. It is never changed.
type snapshot struct {
	// head and counts are the database's when the snapshot was read.
	head   store.Head
	counts store.AccessCounts
	settings
	tokens tokenTable
}

// settings are all of a snapshot but its tokens, which change far more often.
type settings struct {
	policy skill.Policy
	// These have the settings in force, and own those that are stored.
	namespaces []*skill.Namespace // in order of name
	byName     map[string]*skill.Namespace
	byID, own  map[int64]*skill.Namespace
	bindings   []*skill.RoleBinding
	// signers are those that are trusted in every namespace.
	signers []skill.Signer
	// boundRoles caches, by token ID, the tokenRoles that these bindings leave to a token.
	boundRoles *sync.Map
	// sets go by namespace ID, in order of name.
	sets map[int64][]*skill.Set
	// barred holds the reason for each digest that an admin has barred.
	barred map[string]string
	// signOuts holds, by principal, the time up to which its OIDC tokens are refused.
	signOuts map[string]time.Time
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
	s := c.latest.Load()
	err := c.store.InSnapshot(ctx, func(q *store.Queries) (err error) {
		s, err = s.successor(ctx, q)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read access: %w", err)
	}
	c.latest.Store(s)
	return s, nil
}

// successor returns the snapshot that q sees. It reads only what has changed since s,
// where the database can tell that.
func (s *snapshot) successor(ctx context.Context, q *store.Queries) (*snapshot, error) {
	head, counts, continues, err := q.AccessSince(ctx, s.head.AccessStamp, s.counts)
	if err != nil {
		return nil, err
	}
	next, changes := &snapshot{head: head, counts: counts, settings: s.settings}, counts.All-s.counts.All
	if !continues || changes != counts.TokensOnly-s.counts.TokensOnly {
		if next.settings, err = readSettings(ctx, q); err != nil {
			return nil, err
		}
	}
	if continues {
		changed, err := q.ChangedTokens(ctx, s.counts.All)
		next.tokens = s.tokens.with(changed)
		return next, err
	}
	live, err := q.LiveTokens(ctx)
	next.tokens = tokenTable{}.with(live)
	return next, err
}

func readSettings(ctx context.Context, q *store.Queries) (s settings, err error) {
	if s.namespaces, err = q.Namespaces(ctx); err != nil {
		return s, err
	}
	s.byName, s.byID, s.sets = map[string]*skill.Namespace{}, map[int64]*skill.Namespace{}, map[int64][]*skill.Set{}
	if s.policy, err = q.Policy(ctx); err != nil {
		return s, err
	}
	if err := s.readSigners(ctx, q); err != nil {
		return s, err
	}
	s.own = map[int64]*skill.Namespace{}
	for i, own := range s.namespaces {
		ns := s.policy.Over(own)
		s.namespaces[i], s.byName[ns.Name], s.byID[ns.ID], s.own[ns.ID] = ns, ns, ns, own
	}
	sets, err := q.Sets(ctx)
	if err != nil {
		return s, err
	}
	for _, set := range sets {
		s.sets[set.NamespaceID] = append(s.sets[set.NamespaceID], set)
	}
	if s.barred, err = q.BarredDigests(ctx); err != nil {
		return s, err
	}
	if s.signOuts, err = q.SignOuts(ctx); err != nil {
		return s, err
	}
	s.boundRoles = new(sync.Map)
	s.bindings, err = q.RoleBindings(ctx)
	return s, err
}
