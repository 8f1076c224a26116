package edge

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"google.golang.org/grpc/codes"
)

// HeaderTimeout is how long a caller has to send a request's headers.
const HeaderTimeout = 10 * time.Second

// ServeHTTP serves the routes given to Handle.
func (e *Edge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	caller := newCaller(e.config.HTTPAnonymous, r.Header.Get, r.Host, r.RemoteAddr)
	ctx, c := begin(r.Context(), "http", caller, r.Header.Get)
	r = r.WithContext(ctx)
	recorder := &statusRecorder{ResponseWriter: w}

	header := w.Header()
	header.Set(requestIDHeader, c.id)
	header.Set("X-Content-Type-Options", "nosniff")
	// What a reply holds depends on who asks, and a quarantine must hold at once.
	header.Set("Cache-Control", "private, no-cache")
	// Only the console, which sets its own policy, serves anything meant to run.
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")

	if r.ContentLength != 0 {
		body := e.newBody(w, r)
		defer body.leave()
		r.Body = body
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

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (s *statusRecorder) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}

// Unwrap lets [http.ResponseController] reach the connection.
func (s *statusRecorder) Unwrap() http.ResponseWriter { return s.ResponseWriter }
