package outbound

import (
	"net/http"
	"strconv"
	"time"
)

// longest is beyond any wait that a caller accepts, and keeps a huge number of
// seconds from overflowing.
const longest = 365 * 24 * time.Hour

// RetryAfter returns how long a reply asks its client to wait, as seconds or until
// a date. ok is false if it does not say.
func RetryAfter(header http.Header) (wait time.Duration, ok bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second)), true
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(date)), true
	}
	return 0, false
}
