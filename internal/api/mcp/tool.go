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
	"github.com/skillreg/skillreg/internal/skill"
)

// readOnly lets hosts call a tool without asking.
var readOnly = &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}

// addTool serves a tool whose failures are replies, which a model can act on.
//
// It decodes arguments itself, because no one schema suits both ends: some
// model APIs refuse a type that is a list, as in "array or null", while some
// models send null for whatever they leave out.
func addTool[Arguments any](server *sdk.Server, tool sdk.Tool, run func(context.Context, Arguments) (*sdk.CallToolResult, error)) error {
	schema, err := jsonschema.For[Arguments](nil)
	if err != nil {
		return fmt.Errorf("tool %s: %w", tool.Name, err)
	}
	for _, property := range schema.Properties {
		if n := len(property.Types); n > 0 {
			property.Type, property.Types = property.Types[n-1], nil
		}
	}
	tool.InputSchema = schema
	server.AddTool(&tool, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		edge.Name(ctx, "mcp/"+tool.Name)
		var args Arguments
		if err := decodeArguments(req.Params.Arguments, schema.Required, &args); err != nil {
			return failure(ctx, skill.Errorf(skill.ErrInvalid, "%.200s; %s takes %s", err.Error(), tool.Name, strings.Join(schema.PropertyOrder, ", "))), nil
		}
		result, err := run(ctx, args)
		if err != nil {
			return failure(ctx, err), nil
		}
		return result, nil
	})
	return nil
}

func decodeArguments(raw json.RawMessage, required []string, into any) error {
	var given map[string]json.RawMessage
	if len(raw) > 0 {
		if json.Unmarshal(raw, &given) != nil {
			return errors.New("the arguments are not an object")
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
		message += ". Carry on without the registry, and tell the user."
	}
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: message}}}
}
