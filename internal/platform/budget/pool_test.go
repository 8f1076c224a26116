package budget

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

func TestACallerWaitsBehindOneShareOfAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(Limits{Size: 1, Share: 1, Queue: 10})
		var order []string
		work := func(caller string) {
			go func() {
				if err := pool.Do(t.Context(), caller, func() error {
					order = append(order, caller)
					time.Sleep(time.Second)
					return nil
				}); err != nil {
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
		if _, err := pool.Acquire(t.Context(), "a", 1); !errors.Is(err, fault.ErrExhausted) || time.Since(began) > 0 {
			t.Errorf("past the queue's end: %v after %s", err, time.Since(began))
		}
		other, err := pool.Acquire(t.Context(), "b", 5)
		if err != nil {
			t.Fatalf("another caller got %v", err)
		}
		if err := <-waited; !errors.Is(err, fault.ErrExhausted) || time.Since(began) != maxWait {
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

func TestRepliesThatHoldRoomDoNotWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pools, began := NewReplies(), time.Now()
		first, firstReply := pools.Begin(t.Context())
		second, secondReply := pools.Begin(t.Context())
		for _, ctx := range []context.Context{first, second, first, second, first} { // The first two fill the share.
			if err := HoldReply(ctx, "a", 4<<20); err != nil || time.Since(began) > 0 {
				t.Fatalf("got %v after %s", err, time.Since(began))
			}
		}
		if Held(first) != 48<<20 || Held(Unheld(first)) != 0 {
			t.Errorf("the first holds %d", Held(first))
		}
		firstReply.Release()
		secondReply.Release()
		if Held(first) != 0 || len(pools.general.callers) != 0 {
			t.Error("something is held after the releases")
		}
	})
}

func TestAReplyThatHoldsALittleWaitsForAFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pools := NewReplies()
		stalled, stalledReply := pools.Begin(t.Context())
		ctx, _ := pools.Begin(t.Context())
		if err := errors.Join(HoldFile(stalled, "a", 64<<20, false), HoldReply(ctx, "a", 64<<10)); err != nil {
			t.Fatal(err)
		}
		waited := make(chan error)
		go func() { waited <- HoldFile(ctx, "a", 5<<20, false) }()
		if synctest.Wait(); !stalledReply.Wanted() {
			t.Error("the stalled reply does not learn that its room is wanted")
		}
		if stalledReply.Release(); <-waited != nil {
			t.Error("the waiter was refused")
		}
	})
}
