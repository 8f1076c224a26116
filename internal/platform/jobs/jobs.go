// Package jobs runs work that must survive a restart, on one replica at a time.
//
// What is due is kept in the registry's own tables, so that an export carries it.
// Every replica looks there, claims what it finds for a short time, and hands it to
// River, which gives each job to one worker on any replica. If that worker dies, the
// claim runs out and the work is queued again. So a job can run more than once, and
// must check that it is still due.
package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
)

// pollInterval is how often a replica looks for due work, and River for jobs.
const pollInterval = time.Second

// Kind is one kind of work.
type Kind struct {
	Name string
	// Workers is how many jobs one replica runs at once.
	Workers int
	// Claim returns the IDs of what is due, and keeps others from claiming them for a while.
	Claim func(context.Context) ([]int64, error)
	// Work does one. Its error is only logged: what is still due is claimed again.
	Work func(ctx context.Context, id int64) error
}

// Runner runs jobs.
type Runner struct {
	pool *pgxpool.Pool
	log  *slog.Logger
	wake chan struct{}
}

// New returns a runner.
func New(pool *pgxpool.Pool, log *slog.Logger) *Runner {
	return &Runner{pool: pool, log: log, wake: make(chan struct{}, 1)}
}

// Wake makes this replica look for due work now.
func (r *Runner) Wake() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

type arguments struct {
	ID int64 `json:"id"`
}

func (arguments) Kind() string { return "skillreg" }

func queueOf(k Kind) string { return "skillreg_" + k.Name }

// Run works until ctx ends, and then cancels the jobs under way.
func (r *Runner) Run(ctx context.Context, kinds ...Kind) {
	var client *river.Client[pgx.Tx]
	for failed := false; ctx.Err() == nil; {
		var err error
		if client == nil {
			client, err = r.start(ctx, kinds)
		}
		for i := 0; i < len(kinds) && err == nil; i++ {
			err = dispatch(ctx, client, kinds[i])
		}
		if err != nil && !failed && ctx.Err() == nil {
			r.log.Warn("could not queue background jobs", "error", err)
		}
		failed = err != nil
		select {
		case <-ctx.Done():
		case <-r.wake:
		case <-time.After(pollInterval):
		}
	}
	if client != nil {
		<-client.Stopped()
	}
}

func (r *Runner) start(ctx context.Context, kinds []Kind) (*river.Client[pgx.Tx], error) {
	queues, byQueue := map[string]river.QueueConfig{}, map[string]Kind{}
	for _, k := range kinds {
		queues[queueOf(k)], byQueue[queueOf(k)] = river.QueueConfig{MaxWorkers: k.Workers}, k
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[arguments]) error {
		defer func() {
			if value := recover(); value != nil {
				r.log.Error("a background job panicked", "queue", job.Queue, "panic", value, "stack", string(debug.Stack()))
			}
		}()
		defer r.Wake() // More of the same may have been waiting for this.
		k := byQueue[job.Queue]
		if err := k.Work(ctx, job.Args.ID); err != nil && ctx.Err() == nil {
			r.log.Warn("a background job failed, and will be tried again", "kind", k.Name, "error", err)
		}
		return nil
	}))
	client, err := river.NewClient(riverpgxv5.New(r.pool), &river.Config{
		Queues: queues, Workers: workers, MaxAttempts: 1, Logger: slog.New(quiet{r.log.Handler()}),
		// LISTEN does not work through a pooler in transaction mode.
		PollOnly: true, FetchPollInterval: pollInterval,
		// Each kind sets its own time limit.
		JobTimeout: -1, CompletedJobRetentionPeriod: time.Minute,
	})
	if err == nil {
		err = client.Start(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("start River: %w", err)
	}
	return client, nil
}

func dispatch(ctx context.Context, client *river.Client[pgx.Tx], k Kind) error {
	ids, err := k.Claim(ctx)
	if err != nil || len(ids) == 0 {
		return err
	}
	jobs := make([]river.InsertManyParams, len(ids))
	for i, id := range ids {
		jobs[i] = river.InsertManyParams{Args: arguments{id}, InsertOpts: &river.InsertOpts{Queue: queueOf(k)}}
	}
	_, err = client.InsertMany(ctx, jobs)
	return err
}

// quiet logs River's lines at the debug level. While the database is away River
// complains at every poll, and Run says the same once.
type quiet struct{ slog.Handler }

func (q quiet) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && q.Handler.Enabled(ctx, slog.LevelDebug)
}

func (q quiet) Handle(ctx context.Context, record slog.Record) error {
	record.Level = slog.LevelDebug
	return q.Handler.Handle(ctx, record)
}
