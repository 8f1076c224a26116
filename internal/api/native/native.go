// Package native is the door for the registry's own API, skillreg.v1, over gRPC
// and REST.
//
// Start at [Mount]. Each handler parses its request, calls one use case and renders the reply.
// CONTRIBUTING.md says how to add an RPC.
package native

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/skillreg/skillreg/api/gen/openapi"
	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/api/edge"
	gateway "github.com/skillreg/skillreg/internal/api/native/gateway"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/audit"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/checks"
	"github.com/skillreg/skillreg/internal/registry/curate"
	"github.com/skillreg/skillreg/internal/registry/insight"
	"github.com/skillreg/skillreg/internal/registry/installs"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/registry/rescan"
	"github.com/skillreg/skillreg/internal/registry/review"
	"github.com/skillreg/skillreg/internal/registry/sets"
	"github.com/skillreg/skillreg/internal/registry/sources"
	"github.com/skillreg/skillreg/internal/registry/trial"
	"github.com/skillreg/skillreg/internal/registry/webhooks"
)

// Config holds the use cases that the API serves.
type Config struct {
	Access    *access.Service
	Catalog   *catalog.Service
	Publisher *publish.Service
	Reviews   *review.Service
	Checks    *checks.Service
	Curator   *curate.Service
	Trials    *trial.Service
	Audit     *audit.Service
	Insight   *insight.Service
	Installs  *installs.Service
	Rescans   *rescan.Service
	Sets      *sets.Service
	Sources   *sources.Service
	Webhooks  *webhooks.Service
	// EmbedderHost is where callers' searches and prompts are sent on to, if anywhere.
	EmbedderHost string
}

// server translates between the API's messages and the use cases'.
type server struct {
	pb.UnsafeSkillRegistryServer
	Config
}

// Replies show empty lists and false, which spares callers a check for absence.
var marshal = protojson.MarshalOptions{EmitDefaultValues: true}

// Mount serves the API on both ports.
func Mount(ctx context.Context, e *edge.Edge, config Config) error {
	s := &server{Config: config}
	pb.RegisterSkillRegistryServer(e.Sized(requestSizes()), s)

	client := pb.NewSkillRegistryClient(writeOptions{e})
	// An unknown field is refused: dropping a misspelt one would lose what it held.
	mux := edge.NewGateway(marshal, protojson.UnmarshalOptions{})
	if err := gateway.RegisterSkillRegistryHandlerClient(ctx, mux, client); err != nil {
		return err
	}
	raw := rawRoutes{client: client, gateway: mux}
	const skills = "/api/v1/namespaces/{namespace}/skills"
	e.Handle("/api/v1/", withWriteOptions(mux))
	for _, pattern := range queryRoutes() {
		e.Handle(pattern, withWriteOptions(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			edge.AllowQuery(r.Context())
			mux.ServeHTTP(w, r)
		})))
	}
	e.Handle("POST "+skills+":upload", withWriteOptions(http.HandlerFunc(raw.upload)))
	e.Handle("GET "+skills+"/{ref}", http.HandlerFunc(raw.load))
	e.Handle("GET "+skills+"/{ref}/files/{path...}", http.HandlerFunc(raw.file))
	e.Handle("GET "+skills+"/{ref}/archive", http.HandlerFunc(raw.archive))
	e.Handle("GET /api/v1/namespaces/{namespace}/sets/{name}/report/cyclonedx", http.HandlerFunc(raw.cycloneDX))
	e.Handle("POST /api/v1/namespaces/{namespace}/sources/{name}/push", http.HandlerFunc(s.push))
	document := openapi.Document
	if prefix := e.PathPrefix(); prefix != "" {
		document = strings.Replace(document, "{", fmt.Sprintf("{\n  \"basePath\": %q,", prefix), 1)
	}
	e.Handle("GET /openapi.json", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, document)
	}))
	return nil
}
