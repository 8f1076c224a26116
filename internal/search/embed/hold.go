package embed

import (
	"sync"
	"time"
)

// maxHold keeps one mistaken header from switching embedding off for good.
const maxHold = time.Hour

// hold is an endpoint's Retry-After. It binds every call, not only the one
// that was told: a rate limit is on the key.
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
