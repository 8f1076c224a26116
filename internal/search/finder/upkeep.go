package finder

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/skillreg/skillreg/internal/store"
)

const (
	// followInterval is how often the index catches up in the background. That only
	// saves searches the work: each one also catches up for itself.
	followInterval = time.Second
	longestRetry   = 30 * time.Second

	// A model's vectors outlast its use, so that replicas can change model one
	// at a time, and changing back costs nothing.
	modelHeartbeat = time.Hour
	modelRetention = 7 * 24 * time.Hour
)

// followCatalog applies changes to the index until ctx ends.
func (f *Finder) followCatalog(ctx context.Context) {
	for failed := false; ; {
		head, err := f.store.Head(ctx)
		if err == nil {
			err = f.catchUp(ctx, head)
		}
		if err != nil && !failed && ctx.Err() == nil {
			f.log.Warn("could not update the search index", "error", err)
		}
		if failed = err != nil; !sleep(ctx, followInterval) {
			return
		}
	}
}

func (f *Finder) catchUp(ctx context.Context, head store.Head) error {
	lag := head.Catalog
	if version := f.catalog.latest.Load(); version != nil {
		lag = max(0, head.Catalog-version.head.Catalog)
	}
	f.metrics.lag.Set(float64(lag))
	index, err := f.catalog.at(ctx, head)
	if err == nil && f.openEmbedder != nil && f.model.Load() == nil {
		f.metrics.backlog.Set(float64(index.Len()))
	}
	return err
}

// keepVectors loads the model, and then embeds whichever skills lack a vector.
func (f *Finder) keepVectors(ctx context.Context) {
	attempted := sync.OnceFunc(func() { close(f.attempted) })
	defer attempted()
	if f.openEmbedder == nil {
		return
	}
	m := f.loadModel(ctx, attempted)
	if m == nil {
		return
	}
	defer m.embedder.Close() // Nothing is left to write.
	f.model.Store(m)
	// The first batch comes before readiness, so that a small catalogue imported
	// while the model downloaded is never searched without its vectors.
	defer time.AfterFunc(writeEmbedTimeout, attempted).Stop()

	var table sync.WaitGroup
	defer table.Wait()
	table.Go(func() { f.completeTable(ctx, m) })

	var beat time.Time
	for retry := followInterval; ; {
		done, err := f.backfill(ctx)
		attempted()
		if time.Since(beat) > modelHeartbeat {
			missed := f.heartbeat(ctx)
			if missed == nil {
				beat = time.Now()
			}
			err = errors.Join(err, missed)
		}
		wait := followInterval
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			f.log.Warn("could not bring the skills' vectors up to date", "error", err, "retry", retry)
			wait, retry = retry, min(2*retry, longestRetry)
		case !done:
			continue
		default:
			retry = followInterval
		}
		sleep(ctx, wait)
	}
}

// completeTable makes the rest of the model's table, if it has one, so that searches need not
// make the rows that they use.
func (f *Finder) completeTable(ctx context.Context, m *model) {
	table := m.embedder.Table()
	if table == nil {
		return
	}
	// Becoming ready comes first.
	for ready := false; !ready; ready = f.Ready(ctx) == nil {
		if !sleep(ctx, followInterval) {
			return
		}
	}
	if err := table.Complete(ctx); err != nil && ctx.Err() == nil {
		f.log.Warn("every start will have to make the model's table of tokens again", "error", err)
	}
}

// loadModel tries until it has a model, or ctx ends.
func (f *Finder) loadModel(ctx context.Context, failed func()) *model {
	for retry := followInterval; ; retry = min(2*retry, longestRetry) {
		embedder, err := f.openEmbedder(ctx)
		if err == nil {
			var m *model
			if m, err = newModel(ctx, f.store, embedder); err == nil {
				f.log.Info("embedding model loaded", "model", embedder.Model().Name, "dimensions", m.space.Dimensions)
				return m
			}
			_ = embedder.Close()
		}
		if ctx.Err() == nil {
			f.log.Warn("no embedding model: searching by keyword until there is one", "error", err, "retry", retry)
		}
		if failed(); !sleep(ctx, retry) {
			return nil
		}
	}
}

// heartbeat keeps the model's vectors from expiring, and drops those that have.
func (f *Finder) heartbeat(ctx context.Context) error {
	if err := f.reclaimSpace(ctx); err != nil {
		return err
	}
	return f.store.DropVectorSpaces(ctx, time.Now().Add(-modelRetention))
}

// reclaimSpace notes that the model's space is in use. If that space has expired
// or been lost, the model moves to a new one, which the backfill then fills.
func (f *Finder) reclaimSpace(ctx context.Context) error {
	m := f.model.Load()
	space, err := m.claimSpace(ctx)
	if err == nil && space != m.space {
		f.model.Store(&model{embedder: m.embedder, store: m.store, space: space, calibration: m.calibration, landmarks: m.landmarks})
		f.embeddedThrough = 0
	}
	return err
}

// sleep reports whether the whole time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
