package edge

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/skillreg/skillreg/internal/platform/budget"
)

// HeaderTimeout is how long a caller has to send a request's headers.
const HeaderTimeout = 10 * time.Second

// ServeHTTP serves the routes given to Handle.
func (e *Edge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	caller := newCaller(e.config.HTTPAnonymous, r.Header.Get, r.Host, r.RemoteAddr)
	ctx, c := e.begin(r.Context(), "http", caller, r.Header.Get)
	ctx, memory := e.replies.Begin(ctx)
	r = r.WithContext(ctx)
	recorder := &response{ResponseWriter: w, request: r, memory: memory}
	defer recorder.finish()

	header := w.Header()
	header.Set(requestIDHeader, c.id)
	header.Set("X-Content-Type-Options", "nosniff")
	// What a reply holds depends on who asks, and a quarantine must hold at once.
	header.Set("Cache-Control", "private, no-cache")
	// Only the console, which sets its own policy, serves anything meant to run.
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")

	if r.ContentLength != 0 {
		r.Body = e.newBody(w, r)
		defer c.releaseRequest()
	}
	defer func() {
		value := recover()
		if err, ok := value.(error); value != nil && (!ok || !errors.Is(err, http.ErrAbortHandler)) {
			WriteError(recorder, r, errPanic(value))
		}
		if c.method = cmp.Or(c.method, r.Pattern); c.method == "" || c.method == unroutedPattern {
			c.method = "unknown"
		}
		if c.code == codes.OK && recorder.status >= http.StatusBadRequest {
			c.code = cmp.Or(codeOfHTTPStatus[recorder.status], codes.Unknown)
		}
		e.finish(ctx, c)
	}()
	turn, err := admitHeaders(r)
	if err != nil {
		WriteError(recorder, r, err)
		return
	}
	if turn != nil {
		defer turn.Release()
	}
	e.mux.ServeHTTP(recorder, r)
}

// codeOfHTTPStatus names failures that a handler wrote without [Status].
var codeOfHTTPStatus = map[int]codes.Code{
	http.StatusBadRequest:       codes.InvalidArgument,
	http.StatusUnauthorized:     codes.Unauthenticated,
	http.StatusForbidden:        codes.PermissionDenied,
	http.StatusNotFound:         codes.NotFound,
	http.StatusMethodNotAllowed: codes.Unimplemented,
}

// response records a reply's status, and watches the sending of one that holds memory.
type response struct {
	http.ResponseWriter
	request *http.Request
	memory  *budget.Reply
	status  int
	watch   *sending
}

func (s *response) Write(p []byte) (written int, err error) {
	if s.watch == nil {
		if budget.Held(s.request.Context()) == 0 {
			return s.ResponseWriter.Write(p)
		}
		s.watch = watchSending(s.memory, func() bool { return false }, func() {
			_ = connOf(s.request).Close() // On HTTP/2, ending the one stream would queue behind the blocked write.
		})
	}
	for chunk := range slices.Chunk(p, chunkBytes) {
		n, err := s.ResponseWriter.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
		s.watch.sent(n)
	}
	return written, nil
}

func (s *response) finish() {
	if s.watch != nil {
		s.watch.stop()
	}
	s.memory.Release()
}

func (s *response) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}

// Unwrap lets [http.ResponseController] reach the connection.
func (s *response) Unwrap() http.ResponseWriter { return s.ResponseWriter }

// Origin returns the address at which a request's sender reaches the registry. publicURL may be empty.
func Origin(r *http.Request, publicURL string) string {
	switch {
	case publicURL != "":
		return publicURL
	case r.TLS != nil:
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
