package jobs

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run on synctest's clock, so their sleeps take no time.

func newRunner() (*Runner, *strings.Builder) {
	logged := &strings.Builder{}
	return New(slog.New(slog.NewTextHandler(logged, nil))), logged
}

func TestOnlyFreeWorkersClaimAndAPanicFreesOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner, logged := newRunner()
		var claimed, ended atomic.Int64
		kind := Kind[int64]{
			Name: "test", Workers: 2,
			Claim: func(_ context.Context, limit int) (ids []int64, _ error) {
				for range limit {
					ids = append(ids, claimed.Add(1))
				}
				return ids, nil
			},
			Work: func(ctx context.Context, id int64) error {
				defer ended.Add(1)
				if id == 1 {
					panic("a fault")
				}
				<-ctx.Done()
				time.Sleep(time.Second)
				return ctx.Err()
			},
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		runner.Run(ctx, kind)
		if claimed.Load() != 3 || ended.Load() != 3 {
			t.Errorf("%d jobs were claimed and %d had ended, want 3 of each", claimed.Load(), ended.Load())
		}
		if log := logged.String(); strings.Count(log, "\n") != 1 || !strings.Contains(log, "a fault") {
			t.Errorf("the log should have the panic alone:\n%s", log)
		}
	})
}

func TestAnOutageIsLoggedOnceAndHoldsUpNoOtherKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner, logged := newRunner()
		asked := 0
		broken := Kind[int64]{Workers: 1, Claim: func(context.Context, int) ([]int64, error) { return nil, errors.New("away") }}
		other := Kind[int64]{Workers: 1, Claim: func(context.Context, int) ([]int64, error) {
			asked++
			return nil, nil
		}}
		ctx, cancel := context.WithTimeout(t.Context(), 5*pollInterval/2)
		defer cancel()
		runner.Run(ctx, broken, other)
		if n := strings.Count(logged.String(), "away"); n != 1 || asked != 3 {
			t.Errorf("the outage was logged %d times, want 1; the other kind was claimed %d times, want 3", n, asked)
		}
	})
}

func TestUntilDoneEndsWithTheFirstSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner, logged := newRunner()
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		attempts := 0
		runner.UntilDone(ctx, time.Minute, "tidy", func(context.Context) error {
			if attempts++; attempts < 3 {
				return errors.New("away")
			}
			return nil
		})
		if n := strings.Count(logged.String(), "could not tidy"); attempts != 3 || n != 2 || ctx.Err() != nil {
			t.Errorf("%d attempts, want 3; %d failures logged, want 2; context: %v", attempts, n, ctx.Err())
		}
	})
}
