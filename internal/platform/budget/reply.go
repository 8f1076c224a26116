package budget

import (
	"context"
	"sync"
)

const (
	// FreeBytes is the size up to which a request or a reply needs no room.
	FreeBytes = 32 << 10
	// encodingFactor is about how many times its own size data takes in memory
	// once it has been decoded, converted and encoded again.
	encodingFactor = 4
	// largeFileBytes is the size from which a file has a pool of its own, so that
	// downloads never hold up loads and lists.
	largeFileBytes = 1 << 20
	// maxOverdraft bounds what a reply may add without waiting for room, as a multiple of what
	// it already holds of that pool.
	maxOverdraft = 4
)

// Replies is the memory for replies that are being built or sent.
type Replies struct{ general, files *Pool }

// NewReplies returns one daemon's memory for replies.
func NewReplies() *Replies {
	return &Replies{
		general: NewPool(Limits{Size: 64 << 20, Share: 32 << 20, Queue: 32, What: "large replies", Reason: "REPLIES_BUSY"}),
		files:   NewPool(Limits{Size: 128 << 20, Share: 64 << 20, Queue: 256, What: "large downloads", Reason: "DOWNLOADS_BUSY"}),
	}
}

// Reply is the memory that one request's reply holds. Use cases add to it, through
// the request's context, as they learn sizes. The edge releases it once the reply
// has been sent, which a caller who stops reading can put off.
type Reply struct {
	pools *Replies

	mu     sync.Mutex
	leases []*Lease
	// size is all that has been asked for, which can be more than the leases have.
	size int64
}

type replyKey struct{}

// Begin returns a context in which [HoldReply] and [HoldFile] add to a new Reply.
func (r *Replies) Begin(ctx context.Context) (context.Context, *Reply) {
	reply := &Reply{pools: r}
	return context.WithValue(ctx, replyKey{}, reply), reply
}

// Unheld returns a context for reads that are not part of the reply.
func Unheld(ctx context.Context) context.Context { return context.WithValue(ctx, replyKey{}, nil) }

// HoldReply waits for room for a reply made from size bytes of data. Outside a
// request it does nothing.
func HoldReply(ctx context.Context, caller string, size int) error {
	r, _ := ctx.Value(replyKey{}).(*Reply)
	if r == nil || size <= FreeBytes {
		return nil
	}
	return r.hold(ctx, r.pools.general, caller, int64(size)*encodingFactor)
}

// HoldFile is [HoldReply] for a stored file, and is called before it is read.
// encoded says that the reply will have it in JSON or HTML, not as it is.
func HoldFile(ctx context.Context, caller string, size int, encoded bool) error {
	r, _ := ctx.Value(replyKey{}).(*Reply)
	if r == nil || size <= FreeBytes {
		return nil
	}
	pool, amount := r.pools.general, int64(size)
	if size > largeFileBytes {
		pool = r.pools.files
	}
	if encoded {
		amount *= encodingFactor
	}
	return r.hold(ctx, pool, caller, amount)
}

func (r *Reply) hold(ctx context.Context, pool *Pool, caller string, amount int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var has int64
	for _, l := range r.leases {
		if l.pool == pool {
			has += l.amount
		}
	}
	needed := amount
	amount = min(amount, pool.limits.Share-has)
	// Requests that together fill a pool would deadlock if each waited for more of it. So one
	// that already holds a fair part of what it needs goes on without the rest.
	canDoWithout := amount <= maxOverdraft*has
	lease, err := pool.acquire(ctx, caller, amount, !canDoWithout)
	if err == nil {
		r.leases = append(r.leases, lease)
	} else if !canDoWithout {
		return err
	}
	r.size += needed
	return nil
}

// Held returns how much memory the reply in ctx holds.
func Held(ctx context.Context) int64 {
	if r, _ := ctx.Value(replyKey{}).(*Reply); r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.size
	}
	return 0
}

// Wanted reports whether other requests are waiting for memory such as r holds.
func (r *Reply) Wanted() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.leases {
		if l.pool.contended() {
			return true
		}
	}
	return false
}

// Release gives back all that r holds.
func (r *Reply) Release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.leases {
		l.Release()
	}
	r.leases, r.size = nil, 0
}
