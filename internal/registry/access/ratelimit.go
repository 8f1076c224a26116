package access

import (
	"maps"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// burstSeconds is how many seconds' worth of requests a caller may send at once.
const burstSeconds = 5

// rateLimiter keeps a bucket for each principal, and for each address that
// calls without a valid token. Each replica counts for itself.
type rateLimiter struct {
	perSecond float64

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	swept   time.Time
}

func newRateLimiter(perSecond float64) *rateLimiter {
	return &rateLimiter{perSecond: perSecond, buckets: map[string]*rate.Limiter{}}
}

// charge takes one request from the caller's bucket. The viewer is nil if the
// caller could not be identified.
func (l *rateLimiter) charge(c Caller, v *Viewer) error {
	if l.perSecond <= 0 || c.system || c.counted {
		return nil
	}
	if l.bucket(shareKey(c, v)).Allow() {
		return nil
	}
	err := fault.Errorf(fault.ErrExhausted, "over the limit of %g requests a second", l.perSecond).Because("RATE_LIMITED")
	err.RetryAfter = time.Duration(math.Ceil(1/l.perSecond)) * time.Second
	return err
}

func (l *rateLimiter) bucket(key string) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := time.Now(); now.Sub(l.swept) > time.Minute {
		// A bucket that has filled up again can be dropped, since a new one starts full.
		maps.DeleteFunc(l.buckets, func(_ string, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(b.Burst()) })
		l.swept = now
	}
	bucket := l.buckets[key]
	if bucket == nil {
		bucket = rate.NewLimiter(rate.Limit(l.perSecond), int(math.Ceil(l.perSecond*burstSeconds)))
		l.buckets[key] = bucket
	}
	return bucket
}
