package edge

import (
	"context"
	"math"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// maxQueryBytes is the most that a request may hold unless it is an upload. Ten
// thousand local skill names fit.
const maxQueryBytes = 4 << 20

// Size says how large a request may be, and from whom.
type Size int

// The sizes of request. Anyone may send a request of up to [budget.FreeBytes], whatever its
// Size.
const (
	// Ordinary requests are large only from a caller who may publish somewhere.
	Ordinary Size = iota
	// Query requests, such as a search, may be large from any reader.
	Query
	// Upload requests carry packages. On gRPC, no other request may exceed maxQueryBytes.
	Upload
)

// AllowQuery marks an HTTP request as a [Query] in JSON. Call it before reading the body.
func AllowQuery(ctx context.Context) {
	c := callOf(ctx)
	c.size, c.isJSON = Query, true
}

// AllowStream marks an HTTP request as one whose body is never kept in memory, so it needs
// neither a reservation of memory nor a token. Its handler must limit what it reads.
func AllowStream(ctx context.Context) { callOf(ctx).admitted = math.MaxInt64 }

// intake holds the pools of memory for requests that are being read or handled. Decoding a
// request costs several times its size.
type intake struct{ queries, uploads *budget.Pool }

func newIntake() intake {
	return intake{
		queries: budget.NewPool(budget.Limits{
			Size: 3 * maxQueryBytes, Share: maxQueryBytes, Queue: 64, What: "large requests", Reason: "REQUESTS_BUSY",
		}),
		uploads: budget.NewPool(budget.Limits{Size: 84 << 20, Share: 42 << 20, Queue: 64, What: "uploads", Reason: "UPLOADS_BUSY"}),
	}
}

// admit reserves memory for size bytes of a request before they are read. It authenticates the
// caller first, so that only callers who could be served use that memory. For a request whose
// size is not known, it is called again as the request grows.
func (e *Edge) admit(ctx context.Context, size int64) error {
	c := callOf(ctx)
	if size <= max(budget.FreeBytes, c.admitted) {
		return nil
	}
	v, err := e.config.Access.Authenticate(ctx, c.caller)
	if err != nil {
		return err
	}
	pool := e.intake.queries
	if c.size != Query || size > maxQueryBytes {
		// A proposer sends packages, and a checker sends scanners' logs.
		if err := v.RequireSomewhere(skill.Proposer); err != nil && v.RequireSomewhere(skill.Checker) != nil {
			return err
		}
		pool = e.intake.uploads
	}
	c.releaseRequest()
	if c.room, err = pool.Acquire(ctx, v.ShareKey, size); err == nil {
		c.admitted = size
	}
	return err
}

// sizeToAsk returns how much memory to reserve once read bytes have arrived of a request whose
// size is not known.
func (e *Edge) sizeToAsk(read int64) int64 {
	switch {
	case read <= budget.FreeBytes:
		return budget.FreeBytes
	case read <= maxQueryBytes:
		return maxQueryBytes
	}
	return e.maxRequestBytes
}

func (c *call) releaseRequest() {
	if c.room != nil {
		c.room.Release()
	}
}

func (e *Edge) errTooLarge() error {
	return fault.Errorf(fault.ErrInvalid, "the request is over %d bytes; the limit for an upload is %d, before base64",
		e.maxRequestBytes, e.config.MaxUploadBytes).Because("REQUEST_TOO_LARGE")
}
