package registry

import (
	"context"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	// receivingBudget bounds the bytes of large requests being read or handled.
	// Decoding one costs a few times its size. The largest in base64 fits beside
	// the largest without.
	receivingBudget = 85 << 20
	// storingBudget bounds the bytes of unpacked packages on their way to the
	// database, which a small upload can be a thousand times smaller than.
	storingBudget = 96 << 20
	// admissionWait is how long a request queues before it is refused.
	admissionWait = 30 * time.Second
)

// admission bounds the memory and processor time that publishes and scans can
// take from searches and loads.
type admission struct {
	receiving, unpacking, storing gate
	// scanning is taken by a list that may go through every skill, and for each
	// batch if it reads them from the database.
	scanning *semaphore.Weighted
}

func newAdmission() *admission {
	return &admission{
		receiving: newGate(receivingBudget),
		unpacking: newGate(int64(min(4, runtime.GOMAXPROCS(0)))),
		storing:   newGate(storingBudget),
		scanning:  semaphore.NewWeighted(int64(max(1, min(4, runtime.GOMAXPROCS(0)/2)))),
	}
}

type gate struct {
	size  int64
	slots *semaphore.Weighted
}

func newGate(size int64) gate { return gate{size, semaphore.NewWeighted(size)} }

// Room is memory set aside for one request.
type Room struct {
	slots *semaphore.Weighted
	size  int64
}

// Leave gives the room back. A second call does nothing.
func (r *Room) Leave() {
	r.slots.Release(r.size)
	r.size = 0
}

// enter waits for room. Something larger than the gate goes through alone.
func (g gate) enter(ctx context.Context, weight int64) (*Room, error) {
	weight = min(weight, g.size)
	waiting, cancel := context.WithTimeout(ctx, admissionWait)
	defer cancel()
	if g.slots.Acquire(waiting, weight) == nil {
		return &Room{g.slots, weight}, nil
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	busy := skill.Errorf(skill.ErrExhausted, "too many uploads are under way; try again shortly").Because("UPLOADS_BUSY")
	busy.RetryAfter = 5 * time.Second
	return nil, busy
}

// AdmitUpload waits until there is room to read a large request. Only a caller
// who may publish somewhere gets any, so that nobody else can use it up.
func (r *Registry) AdmitUpload(ctx context.Context, c access.Caller, size int64) (*Room, error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return nil, err
	}
	writable, err := v.NamespacesWith(skill.AllNamespaces, skill.Proposer)
	if err != nil {
		return nil, err
	}
	if len(writable) == 0 {
		return nil, skill.Errorf(skill.ErrDenied, "an upload needs the role %s in a namespace", skill.Proposer)
	}
	return r.admission.receiving.enter(ctx, size)
}
