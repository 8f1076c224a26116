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

// Each core unpacks one upload and runs one test of a skill at a time, within these bounds.
const maxUnpackers, leastTriers = 4, 2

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
	unpackers, triers := min(maxUnpackers, cores), max(leastTriers, cores)
	return &Queues{
		pages: pages,
		Unpacking: budget.NewPool(budget.Limits{
			Size: unpackers, Share: unpackers, Queue: longQueue, What: "uploads", Reason: "UPLOADS_BUSY",
		}),
		Storing: budget.NewPool(budget.Limits{
			Size: 96 << 20, Share: 96 << 20, Queue: longQueue, What: "uploads", Reason: "UPLOADS_BUSY",
		}),
		Writing:   budget.NewPool(budget.Limits{Size: 64, Share: 8, Queue: longQueue, What: "writes", Reason: "WRITES_BUSY"}),
		Searching: budget.NewPool(budget.Limits{Size: 256, Share: 32, Queue: longQueue, What: "searches", Reason: "SEARCHES_BUSY"}),
		listing:   budget.NewPool(budget.Limits{Size: 16, Share: 4, Queue: longQueue, What: "lists", Reason: "LISTS_BUSY"}),
		Trying:    budget.NewPool(budget.Limits{Size: triers, Share: 1, Queue: longQueue, What: "tests of skills", Reason: "TESTS_BUSY"}),
		scans:     budget.NewPool(budget.Limits{Size: 64, Share: 2, Queue: longQueue, What: "lists", Reason: "LISTS_BUSY"}),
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
