package jobs

import (
	"context"
	"time"
)

// Every runs a chore after each interval until ctx ends. what completes the log
// message "could not ...".
func (r *Runner) Every(ctx context.Context, interval time.Duration, what string, chore func(context.Context) error) {
	for sleep(ctx, interval) {
		r.attempt(ctx, what, chore)
	}
}

// UntilDone runs a chore now, and again after each interval for as long as it fails.
func (r *Runner) UntilDone(ctx context.Context, interval time.Duration, what string, chore func(context.Context) error) {
	for !r.attempt(ctx, what, chore) {
		if !sleep(ctx, interval) {
			return
		}
	}
}

// attempt runs a chore once, and reports whether it worked.
func (r *Runner) attempt(ctx context.Context, what string, chore func(context.Context) error) bool {
	err := chore(ctx)
	if err != nil && ctx.Err() == nil {
		r.log.Warn("could not "+what, "error", err)
	}
	return err == nil
}

// sleep waits, and returns false if ctx ends first.
func sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
