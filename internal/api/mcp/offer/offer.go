// Package offer is what the MCP server says of itself: its instructions, and the tools that
// every caller gets, which tools.go declares. The relay uses it too, so that it can start
// while the registry is down.
package offer

import (
	"context"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillreg/skillreg/internal/platform/version"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

// Extension names the Skills extension.
const Extension = "io.modelcontextprotocol/skills"

// Uncached marks every reply: it depends on who asks, and a quarantine must hold at once.
var Uncached = sdk.Cacheable{CacheScope: "private"}

// NewServer returns a server that has no tools yet.
func NewServer() *sdk.Server {
	capabilities := &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}, Resources: &sdk.ResourceCapabilities{}}
	capabilities.AddExtension(Extension, map[string]any{"directoryRead": true})
	return sdk.NewServer(&sdk.Implementation{Name: "skillreg", Version: version.String()}, &sdk.ServerOptions{
		Instructions: modeltext.ServerGuidance, Capabilities: capabilities,
		SetCacheable: func(_ context.Context, _ sdk.Request, c *sdk.Cacheable) { *c = Uncached },
	})
}

// readOnly lets hosts call a tool without asking.
var readOnly = &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}

// Tool is a tool that takes certain arguments.
type Tool[Arguments any] struct{ *sdk.Tool }

// Define gives a tool the schema of its arguments. It reduces a list of types, such as "array
// or null", to one type, because some model APIs refuse such lists.
func Define[Arguments any](tool sdk.Tool) Tool[Arguments] {
	schema, err := jsonschema.For[Arguments](nil)
	if err != nil {
		panic(fmt.Sprintf("tool %s: %v", tool.Name, err)) // Only a change to the code can cause this.
	}
	for _, property := range schema.Properties {
		if n := len(property.Types); n > 0 {
			property.Type, property.Types = property.Types[n-1], nil
		}
	}
	tool.InputSchema = schema
	return Tool[Arguments]{&tool}
}

// describe gives an argument its description, in place of a jsonschema tag, which cannot hold a constant.
func (t Tool[Arguments]) describe(argument, text string) Tool[Arguments] {
	t.InputSchema.(*jsonschema.Schema).Properties[argument].Description = text
	return t
}

// Tools returns those that every caller gets.
func Tools() []*sdk.Tool { return []*sdk.Tool{Search.Tool, List.Tool, Load.Tool, Resource.Tool} }
