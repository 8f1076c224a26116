// Package finder keeps what search needs in step with the database (the index in memory, the
// embedding model and the skills' vectors), and answers rankings from them. It checks no
// access: its callers say which namespaces to cover.
//
// Start at [Finder.Search] for a request, and at [Finder.Run] for the background work. The
// "backfill" is the part of that work which embeds skills that lack a vector.
package finder

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/search/embed"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Config is what a [Finder] is made from.
type Config struct {
	// Store must be migrated.
	Store *store.Store
	Log   *slog.Logger
	// Metrics receives the finder's collectors.
	Metrics prometheus.Registerer
	// OpenEmbedder is tried until it works. If it is nil, search is by keyword.
	OpenEmbedder func(context.Context) (embed.Embedder, error)
	// IndexFile is where a copy of a large index is kept for the next start. CheckSpace, if
	// set, fails when that disk is too full to write to.
	IndexFile  string
	CheckSpace func() error
}

// Finder answers searches from caches. It holds nothing that it cannot rebuild from the store.
type Finder struct {
	store        *store.Store
	log          *slog.Logger
	metrics      *metrics
	catalog      *catalogCache
	sets         setIndexes
	reports      reports
	openEmbedder func(context.Context) (embed.Embedder, error)
	indexFile    string
	checkSpace   func() error
	started      time.Time

	// model is nil until the embedder has loaded.
	model atomic.Pointer[model]
	// attempted is closed when the first attempt to load it is over.
	attempted chan struct{}
	// failing is set while skills cannot be embedded, and behind while the
	// backfill has more than a batch to do.
	failing, behind atomic.Bool
	crowd           crowd
	// holding is taken while a batch of vectors is copied into the catalogue's index.
	holding *semaphore.Weighted
	// embeddedThrough is the last change to the catalogue that the backfill has dealt with.
	embeddedThrough int64
	// backfilled is the head that the backfill last saw.
	backfilled store.Head
	// backlogCounts limits how often the backlog is counted, which reads every skill.
	backlogCounts rate.Sometimes
	// queryFailures keeps an outage from logging a line for every search.
	queryFailures rate.Sometimes
}

// New returns a finder, which is not ready until [Finder.Run] has started.
func New(config Config) *Finder {
	catalog := newCatalogCache(config.Store, config.Log, skill.SetVersion{})
	catalog.loading.TryAcquire(1) // Until Run has looked for a saved index, no request may begin to build one.
	return &Finder{
		store: config.Store, log: config.Log, catalog: catalog, indexFile: config.IndexFile, checkSpace: config.CheckSpace,
		sets:         setIndexes{indexes: map[skill.SetVersion]*setIndex{}},
		openEmbedder: config.OpenEmbedder, started: time.Now(), attempted: make(chan struct{}),
		metrics: newMetrics(config.Metrics), queryFailures: rate.Sometimes{Interval: longestRetry},
		backlogCounts: rate.Sometimes{Interval: 5 * time.Second}, holding: semaphore.NewWeighted(1),
	}
}

// Run loads the model, and keeps the index and vectors current, until ctx ends.
func (f *Finder) Run(ctx context.Context) {
	var work sync.WaitGroup
	work.Go(func() { f.keepVectors(ctx) })
	saved := f.restoreIndex(ctx)
	f.catalog.loading.Release(1)
	work.Go(func() { f.followCatalog(ctx) })
	work.Go(func() { f.keepSaved(ctx, saved) })
	work.Wait()
}

// Ready reports why searches should not be sent yet, if they should not.
func (f *Finder) Ready(ctx context.Context) error {
	head, err := f.store.Head(ctx)
	if err != nil {
		return err
	}
	if f.catalog.latest.Load() == nil {
		return fault.Errorf(fault.ErrUnavailable, "the search index is loading")
	}
	select {
	case <-f.attempted:
	default:
		return fault.Errorf(fault.ErrUnavailable, "the embedding model is loading")
	}
	_, err = f.catalog.at(ctx, head)
	return err
}

// Index returns the search index, with at least the changes up to head in it.
func (f *Finder) Index(ctx context.Context, head store.Head) (*search.Index, error) {
	return f.catalog.at(ctx, head)
}

// Resolve is [store.Queries.ResolveEver], made cheaper by the index. It may leave
// out skills that an earlier namespace's skill of the same name hides.
func (f *Finder) Resolve(
	ctx context.Context, set skill.SetVersion, namespaces []int64, ref skill.Ref, instructions bool,
) ([]store.Match, error) {
	if set.Exists() {
		return f.store.ResolveMember(ctx, set, namespaces, ref, instructions)
	}
	return f.catalog.resolve(ctx, namespaces, ref, instructions)
}

// IndexAt is [Finder.IndexOf] for a caller that has read only the catalogue's stamp, if that.
func (f *Finder) IndexAt(ctx context.Context, stamp store.Stamp, set skill.SetVersion) (*search.Index, error) {
	catalog := f.catalogOf(set)
	if v := catalog.latest.Load(); v != nil && v.head.CatalogStamp == stamp {
		return v.index, nil
	}
	head, err := f.store.Head(ctx)
	if err != nil {
		return nil, err
	}
	return catalog.at(ctx, head)
}
