// Package budget shares memory and turns among callers, so that the daemon stays within bounds
// and no caller can keep the others waiting. Start at [Pool]; [Reply] uses pools for the
// memory of replies.
package budget

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

const (
	// maxWait is how long a request queues before it is refused.
	maxWait = 30 * time.Second
	// fullQueues is how many callers can have a full queue before all who would
	// have to wait are refused.
	fullQueues = 4
)

// Limits describe a [Pool].
type Limits struct {
	// Size is how much there is, and Share how much one caller can have at once.
	// A request for more than a share takes a whole one.
	Size, Share int64
	// Queue is how many requests of one caller can wait.
	Queue int
	// What names the requests in the error that refuses one, and Reason is that error's
	// reason.
	What, Reason string
}

// Pool is a quantity that callers take from and give back. A request waits first
// for its own caller's share and only then for the pool, so however much one
// caller sends, another waits behind at most one share of it.
type Pool struct {
	limits Limits
	free   *semaphore.Weighted

	mu      sync.Mutex
	callers map[string]*account
	waiting int
}

// account is a caller's share. It exists while the caller holds or awaits any.
type account struct {
	free           *semaphore.Weighted
	users, waiting int
}

// NewPool returns a pool of which nothing is taken.
func NewPool(limits Limits) *Pool {
	return &Pool{limits: limits, free: semaphore.NewWeighted(limits.Size), callers: map[string]*account{}}
}

// Lease is an amount taken from a pool.
type Lease struct {
	pool    *Pool
	account *account
	caller  string
	amount  int64
	once    sync.Once
}

// Acquire waits its turn for an amount. It fails with [fault.ErrExhausted] if the
// queue is full or the wait too long.
func (p *Pool) Acquire(ctx context.Context, caller string, amount int64) (*Lease, error) {
	return p.acquire(ctx, caller, amount, true)
}

// TryAcquire is [Pool.Acquire] without the wait.
func (p *Pool) TryAcquire(ctx context.Context, caller string, amount int64) (*Lease, error) {
	return p.acquire(ctx, caller, amount, false)
}

// Do runs fn while it holds one unit of the pool.
func (p *Pool) Do(ctx context.Context, caller string, fn func() error) error {
	lease, err := p.Acquire(ctx, caller, 1)
	if err != nil {
		return err
	}
	defer lease.Release()
	return fn()
}

func (p *Pool) acquire(ctx context.Context, caller string, amount int64, mayWait bool) (*Lease, error) {
	l := &Lease{pool: p, caller: caller, amount: min(amount, p.limits.Share)}
	p.mu.Lock()
	if l.account = p.callers[caller]; l.account == nil {
		l.account = &account{free: semaphore.NewWeighted(p.limits.Share)}
		p.callers[caller] = l.account
	}
	l.account.users++
	p.mu.Unlock()

	err := l.take(ctx, l.account.free, mayWait)
	if err == nil {
		if err = l.take(ctx, p.free, mayWait); err == nil {
			return l, nil
		}
		l.account.free.Release(l.amount)
	}
	l.closeAccount()
	return nil, err
}

// take takes the lease's amount from one semaphore, queueing if it may.
func (l *Lease) take(ctx context.Context, from *semaphore.Weighted, mayWait bool) error {
	if from.TryAcquire(l.amount) {
		return nil
	}
	p := l.pool
	if !mayWait || !l.joinQueue() {
		return p.errBusy()
	}
	defer l.leaveQueue()
	waiting, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	if from.Acquire(waiting, l.amount) == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return p.errBusy()
}

func (l *Lease) joinQueue() bool {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.account.waiting >= p.limits.Queue || p.waiting >= fullQueues*p.limits.Queue {
		return false
	}
	l.account.waiting++
	p.waiting++
	return true
}

func (l *Lease) leaveQueue() {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.account.waiting--
	l.pool.waiting--
}

func (l *Lease) closeAccount() {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	if l.account.users--; l.account.users == 0 {
		delete(l.pool.callers, l.caller)
	}
}

// Release gives the amount back. A second call does nothing.
func (l *Lease) Release() {
	l.once.Do(func() {
		l.pool.free.Release(l.amount) // First, so that another caller goes before this one's next.
		l.account.free.Release(l.amount)
		l.closeAccount()
	})
}

// contended reports whether any request is waiting.
func (p *Pool) contended() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.waiting > 0
}

func (p *Pool) errBusy() error {
	busy := fault.Errorf(fault.ErrExhausted, "too many %s are under way; try again shortly", p.limits.What).Because(p.limits.Reason)
	busy.RetryAfter = 5 * time.Second
	return busy
}
