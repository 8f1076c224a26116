package install

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// This file decides how long a run waits for the registry.

const (
	// maxSilence is how long a run waits while no byte moves on any of its requests. They are judged
	// together, because a registry may keep one waiting while it sends another.
	maxSilence = 10 * time.Second
	// maxCallTime ends even a reply that keeps trickling in.
	maxCallTime = time.Hour
	// maxBusy is how long after its last answer a registry may go on saying that it is busy.
	maxBusy = 30 * time.Second
)

// line is one run's calls to the registry. Once it is down, every further call fails at once.
type line struct {
	url string
	// calls counts the calls that have been begun.
	calls atomic.Int64
	// turn is shared by the calls that are under way, except that one which is made again has it alone.
	turn sync.RWMutex

	mu sync.Mutex
	// open are the requests under way, and silence runs while there are any.
	open     map[*http.Request]context.CancelFunc
	silence  *time.Timer
	answered time.Time
	down     error
}

// watched is in the context of each call that is made on a line.
type watched struct {
	*line
	cancel context.CancelFunc
}

type watchedKey struct{}

// call makes a call on a line. If the registry is down or stays busy, the line goes down.
//
// The run's other calls may be the cause: a registry sends one caller only so many bytes at a time, and on a
// slow link it refuses or drops the rest. So the call is first made once more, after those have ended.
func call[Request, Reply any](
	ctx context.Context, l *line, method func(context.Context, Request, ...grpc.CallOption) (Reply, error), request Request,
) (Reply, error) {
	l.turn.RLock()
	reply, err := try(ctx, l, method, request)
	l.turn.RUnlock()
	if !endsRun(err) {
		return reply, err
	}
	l.turn.Lock()
	defer l.turn.Unlock()
	if reply, err = try(ctx, l, method, request); endsRun(err) {
		l.fail(err)
	}
	return reply, err
}

// try is [call] for a call that the run can do without. Only silence brings the line down.
func try[Request, Reply any](
	ctx context.Context, l *line, method func(context.Context, Request, ...grpc.CallOption) (Reply, error), request Request,
) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, maxCallTime)
	defer cancel()
	ctx = context.WithValue(ctx, watchedKey{}, watched{l, cancel})
	for l.calls.Add(1); l.failure() == nil; {
		if reply, err = method(ctx, request); l.heard(err) {
			select { // The client has waited as it was told to, several times over.
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
		} else if err == nil || l.failure() == nil {
			return reply, err
		}
	}
	return reply, l.failure()
}

// heard takes in how a call ended, and reports whether to make it again.
func (l *line) heard(err error) (again bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.answered = time.Now()
	}
	return status.Code(err) == codes.ResourceExhausted && time.Since(l.answered) < maxBusy
}

func (l *line) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.down
}

// fail brings the line down, and ends the requests that are under way.
func (l *line) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down == nil {
		l.down = err
	}
	for _, cancel := range l.open {
		cancel()
	}
}

// endsRun reports whether every other skill that needs the registry would fail in the same way.
func endsRun(err error) bool {
	return errors.Is(err, context.Canceled) ||
		slices.Contains([]codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted}, status.Code(err))
}

// silentError says that the registry at a URL has stalled.
type silentError string

func (e silentError) Error() string {
	return "the registry at " + string(e) + " has sent nothing for " + maxSilence.String() + "; run this again to carry on"
}

func (e silentError) GRPCStatus() *status.Status {
	return status.New(codes.DeadlineExceeded, e.Error())
}

func (w watched) begin(r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.open) == 0 {
		w.open, w.silence = map[*http.Request]context.CancelFunc{}, time.AfterFunc(maxSilence, func() { w.fail(silentError(w.url)) })
	}
	w.open[r] = w.cancel
}

func (l *line) moved() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) > 0 {
		l.silence.Reset(maxSilence)
	}
}

func (l *line) end(r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if delete(l.open, r); len(l.open) == 0 {
		l.silence.Stop()
	}
}

// Watch returns a transport through which an installer can tell a stalled registry from a slow one.
// The client of a [Source] must use it. Other requests pass through it untouched.
func Watch(next http.RoundTripper) http.RoundTripper { return watcher{next} }

type watcher struct{ next http.RoundTripper }

func (t watcher) RoundTrip(r *http.Request) (*http.Response, error) {
	w, isWatched := r.Context().Value(watchedKey{}).(watched)
	if !isWatched {
		return t.next.RoundTrip(r)
	}
	w.begin(r)
	sent := *r
	if r.ContentLength > 0 {
		sent.Body = movingBody{r.Body, w.line, func() {}}
	}
	response, err := t.next.RoundTrip(&sent)
	if err != nil {
		w.end(r)
		return nil, err
	}
	w.moved()
	response.Body = movingBody{response.Body, w.line, func() { w.end(r) }}
	return response, nil
}

// movingBody tells a line whenever some of a request or a reply has moved.
type movingBody struct {
	io.ReadCloser
	line   *line
	closed func()
}

func (b movingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.line.moved()
	}
	return n, err
}

func (b movingBody) Close() error {
	b.closed()
	return b.ReadCloser.Close()
}
