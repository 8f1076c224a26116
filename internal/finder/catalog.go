package finder

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"golang.org/x/sync/semaphore"

	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const catalogBatch = 500

// catalogCache keeps the search index in step with the database. Every search
// brings the catalogue's counter as it was when the request began, and waits
// for the cache to reach it, so it sees all that any replica had acknowledged.
type catalogCache struct {
	store  *store.Store
	log    *slog.Logger
	latest atomic.Pointer[catalogVersion]

	// loading is held while changes are read, and guards the fields below it.
	loading *semaphore.Weighted
	index   *search.Index
	// cursor is the last change applied. Part-way through a read the index is not
	// complete up to cursor, because a skill appears only at its latest change.
	cursor int64
}

// catalogVersion says that an index holds every change up to seq.
type catalogVersion struct {
	index *search.Index
	seq   int64
	// outdated is set once a load has seen the database move on.
	outdated atomic.Bool
}

func newCatalogCache(s *store.Store, log *slog.Logger) *catalogCache {
	return &catalogCache{store: s, log: log, loading: semaphore.NewWeighted(1), index: search.NewIndex()}
}

// at returns an index no older than seq.
func (c *catalogCache) at(ctx context.Context, seq int64) (*search.Index, error) {
	if v := c.latest.Load(); v != nil && v.seq == seq {
		return v.index, nil
	}
	if err := c.loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.loading.Release(1)
	if v := c.latest.Load(); v != nil && v.seq == seq {
		return v.index, nil
	}
	if seq < c.cursor {
		// Most likely another request came by after a later write. But a database
		// restored from a backup counts again from an earlier value.
		head, err := c.store.Head(ctx)
		if err != nil {
			return nil, err
		}
		if head.Catalog < c.cursor {
			c.latest.Store(nil)
			c.index, c.cursor = search.NewIndex(), 0
		}
		seq = head.Catalog
	}
	if err := c.follow(ctx); err != nil {
		return nil, fmt.Errorf("read the catalogue: %w", err)
	}
	c.cursor = max(c.cursor, seq)
	c.latest.Store(&catalogVersion{index: c.index, seq: c.cursor})
	return c.index, nil
}

// resolve looks a default revision up in the index. One read by primary key then
// fetches it, and returns the counter that shows whether the index was current.
// In every other case the database resolves the ref.
func (c *catalogCache) resolve(ctx context.Context, namespaces []int64, ref skill.Ref, instructions bool) ([]store.Match, error) {
	if v := c.latest.Load(); v != nil && !ref.Pinned() && !v.outdated.Load() {
		if doc := v.index.Named(namespaces, ref.Name); doc != nil && doc.RevisionID != 0 {
			m, err := c.store.RevisionByID(ctx, doc.RevisionID, instructions)
			if err == nil && m.CatalogSeq == v.seq {
				m.Skill = new(doc.Skill)
				return []store.Match{m}, nil
			}
			if err != nil && !errors.Is(err, store.ErrNoRow) {
				return nil, err
			}
			v.outdated.Store(true)
		}
	}
	return c.store.Resolve(ctx, namespaces, ref, instructions)
}

// follow applies changes until there are no more, reading each batch while the
// one before it is indexed.
func (c *catalogCache) follow(ctx context.Context) error {
	changes, err := c.store.CatalogChanges(ctx, c.cursor, catalogBatch)
	for err == nil && len(changes) > 0 {
		var next []store.CatalogChange
		var reading errgroup.Group
		last := changes[len(changes)-1].Seq
		if len(changes) == catalogBatch {
			reading.Go(func() (err error) {
				next, err = c.store.CatalogChanges(ctx, last, catalogBatch)
				return err
			})
		}
		for i := 0; i < len(changes) && err == nil; i++ {
			if err = c.apply(ctx, &changes[i]); err == nil {
				c.cursor = changes[i].Seq
			}
		}
		err = errors.Join(err, reading.Wait())
		changes = next
	}
	return err
}

func (c *catalogCache) apply(ctx context.Context, ch *store.CatalogChange) error {
	s := &ch.Skill
	if ch.Gone {
		c.index.Remove(s.ID)
		return nil
	}
	doc := search.Document{
		Skill: *s, RevisionID: ch.RevisionID, Digest: ch.Digest, RevisionDescription: ch.Description, RevisionDisplayName: ch.DisplayName,
		License: ch.License, Compatibility: ch.Compatibility, Aliases: ch.Aliases, Archives: ch.Archives, InstructionTokens: ch.InstructionTokens,
	}
	summary := ownSummary(s.CustomDescription, ch.Description)
	if ch.RevisionID == 0 {
		return c.index.Put(doc, search.Analyze(s.Name, "", ""), summary)
	}
	if c.index.Put(doc, ch.Terms, summary) == nil {
		return nil
	}
	// The terms are another analyzer's, or damaged.
	terms, err := c.store.ReplaceTerms(ctx, ch.RevisionID, func(instructions string) []byte {
		return search.Analyze(s.Name, ch.Description, instructions)
	})
	if terms == nil {
		return err
	}
	if err != nil {
		c.log.Warn("could not store a revision's new search terms", "skill", s.Name, "error", err)
	}
	return c.index.Put(doc, terms, summary)
}

// ownSummary returns a skill's own description if it says something other than
// its revision's. Search reads both.
func ownSummary(custom, revision string) string {
	if custom == revision {
		return ""
	}
	return custom
}
