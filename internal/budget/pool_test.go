package budget

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
)

func TestACallerWaitsBehindOneShareOfAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(Limits{Size: 1, Share: 1, Queue: 10})
		var order []string
		work := func(caller string) {
			go func() {
				if err := pool.Do(t.Context(), caller, func() error { order = append(order, caller); time.Sleep(time.Second); return nil }); err != nil {
					t.Error(err)
				}
			}()
			synctest.Wait()
		}
		for _, caller := range []string{"flood", "flood", "flood", "other"} {
			work(caller)
		}
		time.Sleep(time.Minute)
		if want := []string{"flood", "other", "flood", "flood"}; !slices.Equal(order, want) || len(pool.callers) != 0 {
			t.Errorf("served %v, want %v; %d accounts are left", order, want, len(pool.callers))
		}
	})
}

func TestQueuesAreBoundedInLengthAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(Limits{Size: 10, Share: 5, Queue: 1})
		held, err := pool.Acquire(t.Context(), "a", 99)
		if err != nil {
			t.Fatalf("a request for more than a share got %v", err)
		}
		waited := make(chan error)
		go func() { _, err := pool.Acquire(t.Context(), "a", 1); waited <- err }()
		synctest.Wait()
		began := time.Now()
		if _, err := pool.Acquire(t.Context(), "a", 1); !errors.Is(err, skill.ErrExhausted) || time.Since(began) > 0 {
			t.Errorf("past the queue's end: %v after %s", err, time.Since(began))
		}
		other, err := pool.Acquire(t.Context(), "b", 5)
		if err != nil {
			t.Fatalf("another caller got %v", err)
		}
		if err := <-waited; !errors.Is(err, skill.ErrExhausted) || time.Since(began) != maxWait {
			t.Errorf("the waiter got %v after %s", err, time.Since(began))
		}
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := pool.Acquire(gone, "c", 1); !errors.Is(err, context.Canceled) {
			t.Errorf("a caller who has gone got %v", err)
		}
		held.Release()
		held.Release()
		other.Release()
		if !pool.free.TryAcquire(10) || len(pool.callers) != 0 || pool.contended() {
			t.Error("something is still held")
		}
	})
}

func TestOneReplyNeverWaitsForItself(t *testing.T) {
	ctx, reply := NewReplies().Begin(t.Context())
	for range 3 {
		if err := HoldReply(ctx, "a", 6<<20); err != nil {
			t.Fatal(err)
		}
	}
	if got := Held(ctx); got != 32<<20 || Held(Unheld(ctx)) != 0 {
		t.Errorf("it holds %d, want one share", got)
	}
	if reply.Release(); Held(ctx) != 0 {
		t.Error("it holds something after its release")
	}
}
