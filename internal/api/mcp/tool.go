package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/grpc/codes"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/api/mcp/offer"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

// addTool serves a tool whose failures are replies, which a model can act on.
//
// It decodes arguments itself, because some models send null for whatever they
// leave out, which the tool's schema does not allow.
func addTool[Arguments any](
	server *sdk.Server, tool offer.Tool[Arguments], run func(context.Context, Arguments) (*sdk.CallToolResult, error),
) {
	schema := tool.InputSchema.(*jsonschema.Schema)
	server.AddTool(tool.Tool, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		edge.Name(ctx, "mcp/"+tool.Name)
		var args Arguments
		if err := decodeArguments(req.Params.Arguments, schema.Required, &args); err != nil {
			arguments := strings.Join(schema.PropertyOrder, ", ")
			return failure(ctx, fault.Errorf(fault.ErrInvalid, "%.200s; %s takes %s", err.Error(), tool.Name, arguments)), nil
		}
		result, err := run(ctx, args)
		if err != nil {
			return failure(ctx, err), nil
		}
		return result, nil
	})
}

func decodeArguments(raw json.RawMessage, required []string, into any) error {
	var given map[string]json.RawMessage
	if len(raw) > 0 {
		if json.Unmarshal(raw, &given) != nil {
			return errors.New("the arguments are not an object")
		}
		// Gemini CLI adds this to every tool for its own scheduling, and passes it on.
		if _, added := given["wait_for_previous"]; added {
			delete(given, "wait_for_previous")
			raw, _ = json.Marshal(given) // JSON that has been parsed always marshals.
		}
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(into)
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return fmt.Errorf("%s cannot be a JSON %s", mismatch.Field, mismatch.Value)
		} else if err != nil {
			return errors.New(strings.TrimPrefix(err.Error(), "json: "))
		}
	}
	for _, name := range required {
		if given[name] == nil {
			return fmt.Errorf("%s is missing", name)
		}
	}
	return nil
}

func failure(ctx context.Context, err error) *sdk.CallToolResult {
	st := edge.Status(ctx, err)
	message := st.Message()
	if st.Code() == codes.Unavailable || st.Code() == codes.Internal {
		message += ". " + modeltext.RegistryDown
	}
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: message}}}
}
