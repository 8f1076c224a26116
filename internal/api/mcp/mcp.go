// Package mcp is the door for agents that speak the Model Context Protocol: tools
// that any of them can call, and the Skills extension for hosts that have it.
//
// It keeps no sessions, so any replica can answer any request, and a token is
// checked on each.
//
// Start at [Mount]. find.go, load.go and resource.go serve the tools, package offer declares
// them, and package modeltext has the wording that they share with the ADK toolsets.
package mcp

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/grpc/codes"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/api/mcp/offer"
	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/skill"
)

// Config is what the door is made from.
type Config struct {
	Access    *access.Service
	Catalog   *catalog.Service
	Publisher *publish.Service
	// PublicURL and Issuers, which are OIDC's, may be empty.
	PublicURL string
	Issuers   []string
	// Scopes returns those that a host should ask the first issuer for, to get a token for the endpoint.
	Scopes func(ctx context.Context, endpoint string) []string
}

type door struct {
	Config
	// A caller who may propose is served by proposing, which has one more tool, and any other
	// by reading.
	reading, proposing *sdk.Server
	transport          http.Handler
	origins            *http.CrossOriginProtection
}

// Mount serves MCP at /mcp.
func Mount(e *edge.Edge, config Config) (err error) {
	d := &door{Config: config, origins: http.NewCrossOriginProtection()}
	if d.reading, err = d.newServer(); err != nil {
		return err
	}
	if d.proposing, err = d.newServer(); err != nil {
		return err
	}
	addTool(d.proposing, proposeTool, d.propose)
	d.transport = sdk.NewStreamableHTTPHandler(func(r *http.Request) *sdk.Server { return visitOf(r.Context()).server },
		&sdk.StreamableHTTPOptions{
			Stateless: true, JSONResponse: true,
			// The edge already bounds bodies, and guards against DNS rebinding by requiring a
			// token from any Host that is not loopback. The SDK's own check would refuse a
			// proxy on this machine.
			MaxRequestBodyBytes: -1, DisableLocalhostProtection: true,
		})
	e.Handle("POST /mcp", d)
	e.Handle("GET "+metadataPath, http.HandlerFunc(d.serveMetadata))
	e.Handle("GET "+metadataPath+"/mcp", http.HandlerFunc(d.serveMetadata))
	// Clients send GET to open a stream and DELETE to end a session. Only a 405 tells them
	// that this server has neither.
	for _, pattern := range []string{"GET /mcp", "DELETE /mcp"} {
		e.Handle(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", http.MethodPost)
			edge.WriteError(w, r, fault.Errorf(fault.ErrUnimplemented, "this is an MCP endpoint for streamable HTTP, and takes only POST").
				Because("METHOD_NOT_ALLOWED"))
		}))
	}
	return nil
}

func (d *door) newServer() (*sdk.Server, error) {
	server := offer.NewServer()
	server.AddReceivingMiddleware(withinRequest)
	addTool(server, offer.Search, d.search)
	addTool(server, offer.List, d.list)
	addTool(server, offer.Load, d.load)
	addTool(server, offer.Resource, d.resource)
	return server, d.addExtension(server)
}

// visit is what handlers know of their HTTP request.
type visit struct {
	// namespace may be any scope.
	namespace string
	server    *sdk.Server
	done      <-chan struct{}
	// mu makes a batch's messages take turns, since they share one log line.
	mu sync.Mutex
}

type visitKey struct{}

func visitOf(ctx context.Context) *visit { return ctx.Value(visitKey{}).(*visit) }

// ServeHTTP authenticates the caller and checks the namespace before the SDK sees the request,
// because clients ask for a new token only on an HTTP 401, and back off only on a 429.
func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	if d.origins.Check(r) != nil {
		edge.WriteError(w, r, fault.Errorf(fault.ErrDenied, "web pages of other origins may not call this endpoint").
			Because("CROSS_ORIGIN"))
		return
	}
	name := skill.DefaultNamespace
	if values, given := r.URL.Query()["namespace"]; given {
		name = values[0]
	}
	namespace, err := d.Access.GetNamespace(ctx, edge.Caller(ctx), name)
	if err != nil {
		d.refuse(w, r, err)
		return
	}
	if err := readMessages(r); err != nil {
		edge.WriteError(w, r, err)
		return
	}
	v := &visit{namespace: name, server: d.reading, done: ctx.Done()}
	if namespace.Role.Covers(skill.Proposer) {
		v.server = d.proposing
	}
	d.transport.ServeHTTP(w, r.WithContext(context.WithValue(ctx, visitKey{}, v)))
}

// withinRequest is middleware for handlers, which the SDK runs on goroutines of its own. It
// cancels a handler when the caller leaves, and recovers its panic, which would end the
// daemon.
func withinRequest(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (result sdk.Result, err error) {
		v := visitOf(ctx)
		v.mu.Lock()
		defer v.mu.Unlock()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			select {
			case <-v.done:
				cancel()
			case <-ctx.Done():
			}
		}()
		defer func() {
			if value := recover(); value != nil {
				result, err = nil, protocolError(ctx, fmt.Errorf("panic: %v\n%s", value, debug.Stack()))
			}
		}()
		edge.Name(ctx, "mcp/"+method) // The SDK has refused any method that it does not serve.
		if budget.Held(ctx) > maxBatchMemory {
			tooLarge := fault.Errorf(fault.ErrExhausted, "the replies to this batch are too large; send this call alone")
			return nil, protocolError(ctx, tooLarge)
		}
		return next(ctx, method, req)
	}
}

// protocolError turns a failure into a JSON-RPC error, which the host reads, rather than the
// model.
func protocolError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	st := edge.Status(ctx, err)
	switch st.Code() {
	case codes.NotFound, codes.InvalidArgument, codes.FailedPrecondition:
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: st.Message()}
	default:
		return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: st.Message()}
	}
}
