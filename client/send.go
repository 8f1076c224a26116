package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	maxAttempts  = 4
	firstBackoff = 100 * time.Millisecond
	// maxRetryAfter is the longest wait that a call sits out. Told to wait
	// longer, it fails and lets its caller decide.
	maxRetryAfter = 30 * time.Second
	// attemptTimeout ends an attempt whose context has no deadline.
	attemptTimeout = 5 * time.Minute
	maxRedirects   = 5
	// maxReply is far above any package, and stops an endless reply.
	maxReply = 1 << 30
)

var errRedirect = errors.New("redirect refused")

// reply is an HTTP response, read to its end.
type reply struct {
	host   string
	status int
	header http.Header
	body   []byte
}

// send makes a call, and retries it while a retry is safe and may succeed.
func (r *rest) send(ctx context.Context, c *call) (*reply, error) {
	token, err := r.token(ctx)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		got, err := r.attempt(ctx, c, token)
		wait, again := retryDelay(c, got, err, attempt)
		if deadline, ok := ctx.Deadline(); !again || (ok && time.Until(deadline) < wait) {
			return got, err
		}
		select {
		case <-ctx.Done():
			return nil, r.transportError(ctx, ctx.Err())
		case <-time.After(wait):
		}
	}
}

func retryDelay(c *call, got *reply, err error, attempt int) (wait time.Duration, again bool) {
	if attempt == maxAttempts {
		return 0, false
	}
	backoff := firstBackoff << (attempt - 1)
	backoff = backoff/2 + rand.N(backoff/2) //nolint:gosec // Jitter needs no secrecy.
	if err != nil {
		return backoff, c.safe && status.Code(err) == codes.Unavailable
	}
	asked, told := retryAfter(got.header.Get("Retry-After"))
	switch got.status {
	case http.StatusTooManyRequests:
		// The rate limiter refuses before it acts, so a write may be repeated too.
		again = c.safe || told
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		again = c.safe
	}
	return asked + backoff, again && asked <= maxRetryAfter
}

func retryAfter(header string) (wait time.Duration, ok bool) {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if when, err := http.ParseTime(header); err == nil {
		return max(time.Until(when), 0), true
	}
	return 0, false
}

func (r *rest) attempt(ctx context.Context, c *call, token string) (*reply, error) {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
	}
	request, err := http.NewRequestWithContext(ctx, c.verb, r.base+c.target, bytes.NewReader(c.body))
	if err != nil {
		return nil, failed(codes.InvalidArgument, err)
	}
	request.Header.Set("User-Agent", "skillreg-go")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if c.contentType != "" {
		request.Header.Set("Content-Type", c.contentType)
	}
	if c.ifNoneMatch != "" {
		request.Header.Set("If-None-Match", c.ifNoneMatch)
	}
	response, err := r.http.Do(request)
	if err != nil {
		// Unwrapping drops the request's URL, which would bury the cause.
		return nil, r.transportError(ctx, errors.Unwrap(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if err != nil {
		return nil, r.transportError(ctx, err)
	}
	if len(body) > maxReply {
		return nil, failedf(codes.ResourceExhausted, "the reply from %s is over %d bytes", r.base, maxReply)
	}
	return &reply{host: response.Request.URL.Host, status: response.StatusCode, header: response.Header, body: body}, nil
}

func (r *rest) transportError(ctx context.Context, err error) error {
	code := codes.Unavailable
	var untrusted *tls.CertificateVerificationError
	switch {
	case ctx.Err() != nil:
		code, err = status.FromContextError(ctx.Err()).Code(), ctx.Err()
	case errors.Is(err, errRedirect), errors.As(err, &untrusted):
		code = codes.Unknown // Waiting will not mend these.
	}
	return failedf(code, "cannot reach the registry at %s: %w", r.base, err)
}

// guardRedirects returns a copy of given that refuses a redirect which would change
// what a call means. By itself net/http forwards the token to another port, scheme or
// subdomain, drops it for any other host so that the call is anonymous, and turns a
// redirected write into a GET that seems to succeed. A prompt is kept to its origin as a token is.
func guardRedirects(given *http.Client) *http.Client {
	var guarded http.Client
	if given != nil {
		guarded = *given
	}
	theirs := guarded.CheckRedirect
	guarded.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		first := via[0]
		if len(via) > maxRedirects {
			return fmt.Errorf("%w: more than %d in a row", errRedirect, maxRedirects)
		}
		if next.Method != first.Method {
			return fmt.Errorf("%w: it would turn a %s into a %s; is the URL %s://%s?",
				errRedirect, first.Method, next.Method, next.URL.Scheme, next.URL.Host)
		}
		private := ""
		if first.Header.Get("Authorization") != "" {
			private = "token"
		} else if strings.HasSuffix(first.URL.Path, ":suggest") {
			private = "prompt"
		}
		if private != "" && (next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host) {
			return fmt.Errorf("%w: it redirects to %s, where the %s is not sent; if the registry has moved there, use that URL",
				errRedirect, baseOf(next.URL), private)
		}
		if theirs != nil {
			return theirs(next, via)
		}
		return nil
	}
	return &guarded
}

// baseOf returns the URL of the registry that has an address as one of its routes.
// For an address that is no route, it returns the origin.
func baseOf(address *url.URL) string {
	origin := address.Scheme + "://" + address.Host
	if prefix, _, isRoute := strings.Cut(address.EscapedPath(), "/api/v1/"); isRoute {
		return origin + prefix
	}
	return origin
}
