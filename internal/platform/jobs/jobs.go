// Package jobs runs a daemon's background work. Start at [Runner.Run], for work that must
// survive a restart and run on one replica at a time. repeat.go has the chores that every
// replica does by itself.
//
// The queue is the owner's own table, where a row says when it is due and how its attempts
// have gone. So it is written in the transaction of the change that causes it, and an export
// carries it. A replica with a free worker claims a row for a short time. If the replica
// dies, the claim runs out and another takes the row. A job can therefore run more than
// once, and must check that it is still due.
//
// A queue library would hold a second copy of that state. River, for one, cannot limit the
// jobs in flight for each webhook, and takes a job from a dead replica only once the job's time
// limit has passed, which for a sync is half an hour.
package jobs

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"
)

// pollInterval is how often a replica looks for due work when nothing wakes it.
const pollInterval = time.Second

// Kind is one kind of work, whose rows have keys of the type ID.
type Kind[ID any] struct {
	Name string
	// Workers is how many jobs one replica runs at once.
	Workers int
	// Claim returns the IDs of at most limit jobs that are due, and keeps every replica
	// from claiming them again for a while.
	Claim func(ctx context.Context, limit int) ([]ID, error)
	// Work does one job. Its error is only logged: what is still due is claimed again.
	Work func(ctx context.Context, id ID) error
}

// AnyKind is a [Kind], whatever the type of its keys.
type AnyKind interface{ poolFor(*Runner) pool }

// pool is the workers of one kind.
type pool interface {
	fill(context.Context)
	Wait()
}

func (k Kind[ID]) poolFor(r *Runner) pool {
	return &workers[ID]{Kind: k, runner: r, busy: make(chan struct{}, k.Workers)}
}

// Runner runs background work, and logs its failures.
type Runner struct {
	log  *slog.Logger
	wake chan struct{}
}

// New returns a runner.
func New(log *slog.Logger) *Runner {
	return &Runner{log: log, wake: make(chan struct{}, 1)}
}

// Wake makes this replica look for due work now.
func (r *Runner) Wake() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Run works until ctx ends, which also cancels the jobs under way. It waits for those.
func (r *Runner) Run(ctx context.Context, kinds ...AnyKind) {
	pools := make([]pool, len(kinds))
	for i, k := range kinds {
		pools[i] = k.poolFor(r)
		defer pools[i].Wait()
	}
	for ctx.Err() == nil {
		for _, pool := range pools {
			pool.fill(ctx)
		}
		select {
		case <-ctx.Done():
		case <-r.wake:
		case <-time.After(pollInterval):
		}
	}
}

// workers runs the jobs of one kind on one replica.
type workers[ID any] struct {
	Kind[ID]
	sync.WaitGroup
	runner *Runner
	// busy holds one value for each job under way.
	busy chan struct{}
	// failing is true while claims fail, so that an outage is logged once.
	failing bool
}

// fill claims a job for each free worker, as far as any are due, and starts them.
func (w *workers[ID]) fill(ctx context.Context) {
	free := cap(w.busy) - len(w.busy)
	if free == 0 {
		return
	}
	ids, err := w.Claim(ctx, free)
	if err != nil && !w.failing && ctx.Err() == nil {
		w.runner.log.Warn("could not claim background jobs", "kind", w.Name, "error", err)
	}
	if w.failing = err != nil; w.failing {
		return
	}
	for _, id := range ids {
		w.busy <- struct{}{}
		w.Go(func() {
			w.work(ctx, id)
			<-w.busy
			w.runner.Wake() // Another job may have been waiting for this one.
		})
	}
}

func (w *workers[ID]) work(ctx context.Context, id ID) {
	log := w.runner.log
	defer func() {
		if value := recover(); value != nil {
			log.Error("a background job panicked", "kind", w.Name, "panic", value, "stack", string(debug.Stack()))
		}
	}()
	if err := w.Work(ctx, id); err != nil && ctx.Err() == nil {
		log.Warn("a background job failed, and will be tried again", "kind", w.Name, "error", err)
	}
}
