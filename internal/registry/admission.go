package registry

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
)

// longQueue is for requests that hold next to nothing while they wait.
const longQueue = 1024

// admission has the queues in which costly work waits its turn. Each is shared
// fairly among callers.
type admission struct {
	// unpacking counts packages being checked. storing counts the bytes of unpacked
	// ones on their way to the database, which a small upload can be a thousand
	// times smaller than. Neither waits for a client, so one caller may fill them.
	unpacking, storing *budget.Pool
	// writing, searching and listing count requests.
	writing, searching, listing *budget.Pool
	// trying counts trials, each of which runs up to a few hundred searches.
	trying *budget.Pool
	// scans counts the lists that may go through every skill. They take turns on
	// scanCores, a few skills at a time, so that a short one waits for no long one.
	scans     *budget.Pool
	scanCores *semaphore.Weighted
}

func newAdmission() *admission {
	cores := int64(runtime.GOMAXPROCS(0))
	pool := func(size, share int64, what, reason string) *budget.Pool {
		return budget.NewPool(budget.Limits{Size: size, Share: share, Queue: longQueue, What: what, Reason: reason})
	}
	return &admission{
		unpacking: pool(min(4, cores), min(4, cores), "uploads", "UPLOADS_BUSY"),
		storing:   pool(96<<20, 96<<20, "uploads", "UPLOADS_BUSY"),
		writing:   pool(64, 8, "writes", "WRITES_BUSY"),
		searching: pool(256, 32, "searches", "SEARCHES_BUSY"),
		listing:   pool(16, 4, "lists", "LISTS_BUSY"),
		trying:    pool(max(2, cores), 1, "tests of skills", "TESTS_BUSY"),
		scans:     pool(64, 2, "lists", "LISTS_BUSY"),
		scanCores: semaphore.NewWeighted(max(1, min(4, cores/2))),
	}
}

// scan runs fn as a list that may go through every skill of a namespace. Callers
// without a token can share an address, so each namespace has its own share too.
func (a *admission) scan(ctx context.Context, v *access.Viewer, namespace string, fn func() error) error {
	return a.scans.Do(ctx, v.ShareKey+" "+namespace, fn)
}

// scanStep runs one short part of a scan.
func (a *admission) scanStep(ctx context.Context, step func() error) error {
	if err := a.scanCores.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.scanCores.Release(1)
	return step()
}

// readForReply runs a read of many rows, which returns their size, and holds room
// for the reply. The turn lasts until there is room, so that few requests at a
// time can have rows in memory that are not accounted for.
func (a *admission) readForReply(ctx context.Context, v *access.Viewer, read func() (size int, err error)) error {
	return a.listing.Do(ctx, v.ShareKey, func() error {
		size, err := read()
		if err != nil {
			return err
		}
		return budget.HoldReply(ctx, v.ShareKey, size)
	})
}

// readPage is readForReply for one page of a list that has a Size.
func readPage[T any](ctx context.Context, r *Registry, v *access.Viewer, list page.List[T], req page.Request) (listing page.Listing[T], err error) {
	err = r.admission.readForReply(ctx, v, func() (_ int, err error) {
		listing, err = list.Page(r.pages, req)
		return list.SizeOf(listing.Items), err
	})
	return listing, err
}
