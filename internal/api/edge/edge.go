// Package edge is what every door shares: it finds the caller, bounds the request, turns
// errors into statuses, and logs, counts and traces each call.
//
// Doors register their services and routes with an [Edge]. To follow a request, start at
// [Edge.ServeHTTP] in http.go, or at serveGRPC in grpc.go.
package edge

import (
	"crypto/tls"
	"log/slog"
	"maps"
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
)

// Config is what an edge is made from.
type Config struct {
	Access *access.Service
	// PathPrefix is the path under which a proxy serves the registry, if any.
	// Handlers see paths without it.
	PathPrefix string
	// MaxUploadBytes is the largest package as it is sent.
	MaxUploadBytes int64
	Log            *slog.Logger
	Metrics        prometheus.Registerer
	// HTTPAnonymous and GRPCAnonymous say when each port serves callers who
	// have no token.
	HTTPAnonymous, GRPCAnonymous Anonymous
	// TLS, if set, secures the gRPC port.
	TLS *tls.Config
}

// Edge serves the doors. It is an [http.Handler], a [grpc.ServiceRegistrar], and
// a [grpc.ClientConnInterface] that calls the registered services in process.
type Edge struct {
	config  Config
	metrics *metrics
	tracer  trace.Tracer
	// maxRequestBytes fits the largest upload in base64, with its other fields.
	maxRequestBytes int64
	intake          intake
	replies         *budget.Replies

	mux    *http.ServeMux
	routes []string

	grpc    *grpc.Server
	methods methods
	unknown func(fullMethod string) error
}

// New returns an edge with no doors.
func New(config Config) *Edge {
	e := &Edge{
		config:          config,
		metrics:         newMetrics(config.Metrics),
		tracer:          otel.Tracer("github.com/skillreg/skillreg/internal/api/edge"),
		maxRequestBytes: max(maxQueryBytes, config.MaxUploadBytes/3*4+1<<20),
		intake:          newIntake(),
		replies:         budget.NewReplies(),
		mux:             http.NewServeMux(),
		methods:         methods{},
	}
	e.grpc = e.newGRPCServer()
	e.mux.HandleFunc(unroutedPattern, NotFound)
	return e
}

// Handle serves an [http.ServeMux] pattern.
func (e *Edge) Handle(pattern string, handler http.Handler) {
	e.routes = append(e.routes, pattern)
	e.mux.Handle(pattern, handler)
}

// PathPrefix returns what a door must put before a path of the registry's when it
// writes a link. Redirects get it without the door's help.
func (e *Edge) PathPrefix() string { return e.config.PathPrefix }

// Routes returns the patterns given to Handle.
func (e *Edge) Routes() []string { return slices.Clone(e.routes) }

// Methods returns the full names of the doors' RPCs, on the gRPC port or not.
func (e *Edge) Methods() []string { return slices.Sorted(maps.Keys(e.methods)) }

// GRPC returns the server for the gRPC port.
func (e *Edge) GRPC() *grpc.Server { return e.grpc }

const unroutedPattern = "/"

// NotFound answers a request for which there is no route.
func NotFound(w http.ResponseWriter, r *http.Request) {
	WriteError(w, r, fault.Errorf(fault.ErrNotFound, "there is no such route; /openapi.json lists the registry's own").
		Because("NO_SUCH_ROUTE"))
}
