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

// catalogCache keeps the search index in step with the database. Every search passes the
// database's head row as it was when the request began, and waits for the cache to reach it.
// So a search sees every write that any replica had acknowledged.
type catalogCache struct {
	store *store.Store
	log   *slog.Logger
	// set, if it exists, makes this the index of that set's members.
	set    skill.SetVersion
	latest atomic.Pointer[catalogVersion]
	// reads counts the reads of the database that have begun.
	reads atomic.Int64
	ready readyRevisions

	// loading is held while changes are read, and guards the fields below it.
	loading *semaphore.Weighted
	index   *search.Index
	// predecessor is the index of another version of the set, if any, until the first read has used it.
	predecessor *catalogCache
	// followed is the head of the last read, finished or not. All that the index
	// holds comes from the history that led to it.
	followed store.Head
	// cursor is the last change applied. Part-way through a read the index is not
	// complete up to cursor, because a skill appears only at its latest change.
	cursor int64
}

// catalogVersion says that an index holds every change up to a head.
type catalogVersion struct {
	index *search.Index
	head  store.Head
	// read is the number of the read that made it.
	read int64
	// outdated is set once a load has seen the database move on.
	outdated atomic.Bool
}

func newCatalogCache(s *store.Store, log *slog.Logger, set skill.SetVersion) *catalogCache {
	return &catalogCache{
		store: s, log: log, set: set, ready: newReadyRevisions(), loading: semaphore.NewWeighted(1), index: search.NewBulkIndex(),
	}
}

// at returns an index no older than head.
func (c *catalogCache) at(ctx context.Context, head store.Head) (*search.Index, error) {
	if v := c.latest.Load(); v != nil && v.head.CatalogStamp == head.CatalogStamp {
		return v.index, nil
	}
	earlierReads := c.reads.Load()
	if err := c.loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.loading.Release(1)
	// A read that began while this request waited is recent enough too.
	if v := c.latest.Load(); v != nil && (v.head.CatalogStamp == head.CatalogStamp || v.read > earlierReads) {
		return v.index, nil
	}
	if err := c.read(ctx); err != nil {
		return nil, err
	}
	return c.index, nil
}

// read brings the index up to date, for a caller that holds c.loading.
func (c *catalogCache) read(ctx context.Context) error {
	read := c.reads.Add(1)
	if err := c.store.InSnapshot(ctx, func(q *store.Queries) error { return c.catchUp(ctx, q) }); err != nil {
		return fmt.Errorf("read the catalogue: %w", err)
	}
	if c.latest.Load() == nil {
		c.index.Complete()
	}
	c.latest.Store(&catalogVersion{index: c.index, head: c.followed, read: read})
	return nil
}

// catchUp brings the index to the moment that q sees. If the database has lost
// changes that the index holds, it starts a new index.
func (c *catalogCache) catchUp(ctx context.Context, q *store.Queries) error {
	head, err := q.Head(ctx)
	if err != nil {
		return err
	}
	if from := c.predecessor; from != nil {
		c.predecessor = nil
		if err := c.inherit(ctx, q, from); err != nil {
			return err
		}
	}
	continues, err := q.ContinuesFrom(ctx, c.followed)
	if err != nil {
		return err
	}
	if !continues {
		c.log.Warn("the database's history is not the one that the search index followed, as after a failover or a restore; " +
			"rebuilding the index")
		c.latest.Store(nil)
		c.index, c.cursor = search.NewBulkIndex(), 0
	}
	c.followed = head
	return c.applyChanges(ctx, q)
}

// resolve looks a default revision up in the index. One read by primary key then fetches the
// revision, unless it is cached in [readyRevisions], and also returns the stamp that shows
// whether the index was current. In every other case the database resolves the ref.
func (c *catalogCache) resolve(ctx context.Context, namespaces []int64, ref skill.Ref, instructions bool) ([]store.Match, error) {
	if v := c.latest.Load(); v != nil && !ref.Pinned() && !v.outdated.Load() {
		if doc := v.index.Named(namespaces, ref.Name); doc != nil && doc.RevisionID != 0 {
			m, ready := c.ready.get(doc)
			var err error
			if ready {
				m.AccessStamp, m.CatalogStamp, err = c.store.Stamps(ctx)
			} else {
				m, err = c.store.RevisionByID(ctx, doc.RevisionID, instructions)
			}
			if err == nil && m.CatalogStamp == v.head.CatalogStamp {
				m.Revision.ServeAs(doc.Name, &m.Manifest)
				if instructions && !ready {
					c.ready.put(doc, m)
				}
				rowBytes := m.Skill.RowBytes
				m.Skill = &doc.Skill
				m.Skill.RowBytes = rowBytes
				return []store.Match{m}, nil
			}
			if err != nil && !errors.Is(err, store.ErrNoRow) {
				return nil, err
			}
			v.outdated.Store(true)
		}
	}
	return c.store.ResolveEver(ctx, namespaces, ref, instructions)
}

// applyChanges applies changes until there are no more, reading each batch while the
// one before it is indexed.
func (c *catalogCache) applyChanges(ctx context.Context, q *store.Queries) error {
	changes, err := q.CatalogChanges(ctx, c.set, c.cursor, catalogBatch)
	for err == nil && len(changes) > 0 {
		var next []store.CatalogChange
		var reading errgroup.Group
		last := changes[len(changes)-1].Seq
		if len(changes) == catalogBatch {
			reading.Go(func() (err error) {
				next, err = q.CatalogChanges(ctx, c.set, last, catalogBatch)
				return err
			})
		}
		read := func(revision int64) (store.Match, error) {
			if err := reading.Wait(); err != nil { // q runs one query at a time.
				return store.Match{}, err
			}
			return q.RevisionByID(ctx, revision, true)
		}
		for i := 0; i < len(changes) && err == nil; i++ {
			if err = c.apply(ctx, &changes[i], read); err == nil {
				c.cursor = changes[i].Seq
			}
		}
		err = errors.Join(err, reading.Wait())
		changes = next
	}
	return err
}

// apply puts one change into the index. read fetches a revision's text, should
// it have to be analysed again.
func (c *catalogCache) apply(ctx context.Context, ch *store.CatalogChange, read func(revision int64) (store.Match, error)) error {
	s := &ch.Skill
	if ch.Gone {
		c.index.Remove(s.ID)
		return nil
	}
	doc := search.Document{
		Skill: *s, RevisionID: ch.RevisionID, Digest: ch.Digest, RevisionDescription: ch.Description, RevisionDisplayName: ch.DisplayName,
		License: ch.License, Compatibility: ch.Compatibility, Aliases: ch.Aliases, Archives: ch.Archives,
		InstructionTokens: ch.InstructionTokens, Manual: ch.Manual,
		Repository: skill.RepositoryKey(ch.Repository), Plugins: ch.Plugins, Examples: skill.DistinctRequests(ch.Examples),
	}
	summary := ownSummary(s.CustomDescription, ch.Description)
	if ch.RevisionID == 0 {
		return c.index.Put(doc, search.Analyze(s.Name, "", ""), summary)
	}
	if !ch.Renamed && c.index.Put(doc, ch.Terms, summary) == nil {
		return nil
	}
	// The stored terms are damaged, from another version of the analyzer or of another name, so the
	// text is analysed again.
	m, err := read(ch.RevisionID)
	if err != nil {
		return err
	}
	terms := search.AnalyzeRevision(s.Name, ch.DisplayName, m.Revision.Frontmatter, m.Instructions)
	if ch.Renamed { // Sets can serve the revision under several names, so none of their terms is stored.
		return c.index.Put(doc, terms, summary)
	}
	if err := c.store.ReplaceTerms(ctx, ch.RevisionID, ch.Digest, terms); err != nil {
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
