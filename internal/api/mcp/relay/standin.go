package relay

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillreg/skillreg/internal/api/mcp/offer"
)

// opening are the requests with which a host starts. If one fails, the host drops the
// server for its whole session, so a stand-in answers them while the registry is down.
var opening = []string{"initialize", "server/discover", "ping", "tools/list", "resources/list", "resources/templates/list"}

// standIn is a transport to a server that describes the registry, and can do nothing.
type standIn struct{}

func (standIn) RoundTrip(r *http.Request) (*http.Response, error) {
	server := offer.NewServer()
	for _, tool := range offer.Tools() {
		server.AddTool(tool, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return nil, errors.ErrUnsupported
		})
	}
	reply := httptest.NewRecorder()
	sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server },
		&sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true}).ServeHTTP(reply, r)
	return reply.Result(), nil
}
