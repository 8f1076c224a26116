package provision

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/skillreg/skillreg/internal/platform/outbound"
)

const (
	downloadAttempts = 5
	// firstBackoff doubles with each attempt at a server that names no wait.
	firstBackoff = time.Second
	// maxRetryWait is the longest Retry-After that a download sits out.
	maxRetryWait = 5 * time.Minute
)

// brokenOffError is a transfer that stopped part-way.
type brokenOffError struct{ error }

func (e brokenOffError) Unwrap() error { return e.error }

// statusError is a server's answer other than the file.
type statusError struct {
	url    string
	code   int
	header http.Header
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s answered %d %s", e.url, e.code, http.StatusText(e.code))
}

// withRetries calls fetch until it works, or fails in a way that would not pass.
func (c Cache) withRetries(ctx context.Context, fetch func() error) error {
	for attempt := 1; ; attempt++ {
		err := fetch()
		wait, again := retryWait(err, firstBackoff<<(attempt-1))
		switch {
		case !again || ctx.Err() != nil:
			return err
		case attempt == downloadAttempts:
			return fmt.Errorf("after %d attempts: %w", attempt, err)
		case wait > maxRetryWait:
			return fmt.Errorf("%w, and asks for a wait of %s, which is over the limit of %s", err, wait.Round(time.Second), maxRetryWait)
		}
		c.say("  %v; trying again in %s", err, wait.Round(time.Second))
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(wait):
		}
	}
}

// retryWait says whether err is worth another attempt, and how long before it.
func retryWait(err error, backoff time.Duration) (wait time.Duration, again bool) {
	answer, ok := errors.AsType[*statusError](err)
	if !ok {
		return 0, errors.As(err, new(brokenOffError))
	}
	if answer.code != http.StatusTooManyRequests && answer.code < http.StatusInternalServerError {
		return 0, false
	}
	if asked, ok := outbound.RetryAfter(answer.header); ok {
		return asked, true
	}
	return backoff, true
}
