package embed

import (
	"sync"
	"time"
)

// maxHold keeps one mistaken header from switching embedding off for good.
const maxHold = time.Hour

// hold is the wait that an endpoint has asked for with Retry-After. It binds every call, not
// only the one that got the header, because a rate limit applies to the API key.
type hold struct {
	mu    sync.Mutex
	until time.Time
}

func (h *hold) extend(wait time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if until := time.Now().Add(min(wait, maxHold)); until.After(h.until) {
		h.until = until
	}
}

func (h *hold) remaining() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Until(h.until)
}
