package edge

import (
	"context"
	"crypto/rand"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/attribute"
	otelcodes "go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/registry/access"
)

const requestIDHeader = "x-request-id"

// A caller's request ID is kept only in the shapes that proxies make, so
// that neither a token nor markup can be put into the log through it.
var requestIDShape = regexp.MustCompile(`^[A-Za-z0-9-]{1,64}$`)

// call is one request, from either port.
type call struct {
	id       string
	protocol string
	caller   access.Caller
	started  time.Time
	span     trace.Span

	// method is an RPC's name or a route's pattern, and never the caller's text.
	method string
	code   codes.Code
	// failure is the cause of a fault on our side. It goes to the log, and never to the
	// caller.
	failure error
	// isJSON is set if the body is to be decoded as JSON.
	isJSON bool
	// bodyErr is why the request's body could not be read.
	bodyErr error

	// size is the request's kind. room is the memory reserved for it, which covers admitted
	// bytes.
	size     Size
	room     *budget.Lease
	admitted int64
}

type callKey struct{}

func callOf(ctx context.Context) *call {
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		return c
	}
	return &call{}
}

// Name sets the name under which a request is logged and counted, for a route
// that serves several. It must come from a fixed set.
func Name(ctx context.Context, method string) { callOf(ctx).method = method }

func (e *Edge) begin(ctx context.Context, protocol string, caller access.Caller, header func(string) string) (context.Context, *call) {
	c := &call{id: header(requestIDHeader), protocol: protocol, caller: caller, started: time.Now()}
	if c.id == "" || c.id == string(caller.Token) || !requestIDShape.MatchString(c.id) {
		c.id = strings.ToLower(rand.Text()[:16])
	}
	if parent := header("traceparent"); parent != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent, "tracestate": header("tracestate")})
	}
	ctx, c.span = e.tracer.Start(ctx, protocol, trace.WithSpanKind(trace.SpanKindServer))
	return context.WithValue(ctx, callKey{}, c), c
}

// finish logs, counts and traces a call. None of these is given a path, a query
// or a message for the caller, since any of them may hold a private name.
func (e *Edge) finish(ctx context.Context, c *call) {
	elapsed, code := time.Since(c.started), codeName(c.code)
	e.metrics.requests.WithLabelValues(c.protocol, c.method, code).Inc()
	e.metrics.duration.WithLabelValues(c.protocol, c.method).Observe(elapsed.Seconds())

	attrs := append(make([]slog.Attr, 0, 8), slog.String("id", c.id), slog.String("protocol", c.protocol),
		slog.String("method", c.method), slog.String("code", code), slog.Duration("elapsed", elapsed),
		slog.String("peer", c.caller.Address))
	if c.span.IsRecording() {
		c.span.SetName(c.method)
		c.span.SetAttributes(attribute.String("skillreg.request_id", c.id), attribute.String("skillreg.protocol", c.protocol),
			attribute.String("rpc.response.status_code", code))
		if c.failure != nil {
			c.span.SetStatus(otelcodes.Error, code)
		}
		attrs = append(attrs, slog.String("trace", c.span.SpanContext().TraceID().String()))
	}
	c.span.End()

	level := slog.LevelInfo
	if c.failure != nil {
		level, attrs = slog.LevelError, append(attrs, slog.String("error", c.failure.Error()))
	}
	e.config.Log.LogAttrs(ctx, level, "request", attrs...)
}

type metrics struct {
	requests *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	factory := promauto.With(registerer)
	return &metrics{
		requests: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "skillreg_requests_total",
			Help: "Counts the requests that were answered. The method is the name of the RPC, also over REST, or else a route's pattern.",
		}, []string{"protocol", "method", "code"}),
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "skillreg_request_duration_seconds", Help: "Measures how long each request took to answer.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 2.5, 13),
		}, []string{"protocol", "method"}),
	}
}
