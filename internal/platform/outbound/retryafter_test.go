package outbound

import (
	"net/http"
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"2": 2 * time.Second, "0.5": 500 * time.Millisecond, "1e30": longest, "Sun, 06 Nov 1994 08:49:37 GMT": 0,
	} {
		if got, ok := RetryAfter(http.Header{"Retry-After": {value}}); got != want || !ok {
			t.Errorf("%q gave %s, %t; want %s", value, got, ok, want)
		}
	}
	for _, value := range []string{"", "soon", "-1", "NaN"} {
		if got, ok := RetryAfter(http.Header{"Retry-After": {value}}); ok {
			t.Errorf("%q gave %s", value, got)
		}
	}
}
