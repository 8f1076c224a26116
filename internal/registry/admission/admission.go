// Package admission has the queues in which the use cases' costly work waits its turn, so
// that no caller can take all of the daemon's memory, cores or database connections.
//
// Start at [Queues]. Package budget has the mechanism, and this package has the sizes.
package admission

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

// Queues are shared by all use cases, and each is shared fairly among callers.
type Queues struct {
	// Unpacking counts packages being checked. Storing counts the bytes of unpacked
	// ones on their way to the database, which can be a thousand times the size of
	// the upload. Neither waits for a client, so one caller may fill them.
	Unpacking, Storing *budget.Pool
	// Writing and Searching count requests.
	Writing, Searching *budget.Pool
	// Trying counts trials, each of which runs up to a few hundred searches.
	Trying *budget.Pool

	// listing counts the reads of many rows.
	listing *budget.Pool
	pages   *page.Tokens
	// scans counts the lists that may go through every skill. They take turns on
	// scanCores, a few skills at a time, so that a short one waits for no long one.
	scans     *budget.Pool
	scanCores *semaphore.Weighted
}

// New returns the queues of one daemon. [ReadPage] makes its page tokens with pages.
func New(pages *page.Tokens) *Queues {
	cores := int64(runtime.GOMAXPROCS(0))
	pool := func(size, share int64, what, reason string) *budget.Pool {
		return budget.NewPool(budget.Limits{Size: size, Share: share, Queue: longQueue, What: what, Reason: reason})
	}
	return &Queues{
		pages:     pages,
		Unpacking: pool(min(4, cores), min(4, cores), "uploads", "UPLOADS_BUSY"),
		Storing:   pool(96<<20, 96<<20, "uploads", "UPLOADS_BUSY"),
		Writing:   pool(64, 8, "writes", "WRITES_BUSY"),
		Searching: pool(256, 32, "searches", "SEARCHES_BUSY"),
		listing:   pool(16, 4, "lists", "LISTS_BUSY"),
		Trying:    pool(max(2, cores), 1, "tests of skills", "TESTS_BUSY"),
		scans:     pool(64, 2, "lists", "LISTS_BUSY"),
		scanCores: semaphore.NewWeighted(max(1, min(4, cores/2))),
	}
}

// Scan runs fn as a list that may go through every skill of a namespace. Callers
// without a token can share an address, so each namespace has its own share too.
func (q *Queues) Scan(ctx context.Context, v *access.Viewer, namespace string, fn func() error) error {
	return q.scans.Do(ctx, v.ShareKey+" "+namespace, fn)
}

// ScanStep runs one short part of a scan.
func (q *Queues) ScanStep(ctx context.Context, step func() error) error {
	if err := q.scanCores.Acquire(ctx, 1); err != nil {
		return err
	}
	defer q.scanCores.Release(1)
	return step()
}

// ReadForReply runs a read of many rows, which returns their size, and holds room
// for the reply. The turn lasts until there is room, so that few requests at a
// time can have rows in memory that are not accounted for.
func (q *Queues) ReadForReply(ctx context.Context, v *access.Viewer, read func() (size int, err error)) error {
	return q.listing.Do(ctx, v.ShareKey, func() error {
		size, err := read()
		if err != nil {
			return err
		}
		return budget.HoldReply(ctx, v.ShareKey, size)
	})
}

// ReadPage is ReadForReply for one page of a list that has a Size.
func ReadPage[T any](
	ctx context.Context, q *Queues, v *access.Viewer, list page.List[T], req page.Request,
) (listing page.Listing[T], err error) {
	err = q.ReadForReply(ctx, v, func() (_ int, err error) {
		listing, err = list.Page(q.pages, req)
		return list.SizeOf(listing.Items), err
	})
	return listing, err
}
