package mcp

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/fault"
)

// The older versions of MCP allow a batch of messages in one request. The SDK
// starts them all at once, and keeps every reply until the last is ready.
const (
	maxBatchMessages = 32
	// maxBatchMemory is how much the replies may hold before the rest are refused.
	maxBatchMemory = 8 << 20
)

// readMessages reads a request's body, which it leaves for the SDK to read again,
// and refuses a batch that is too long.
func readMessages(r *http.Request) error {
	edge.AllowQuery(r.Context())
	body, err := edge.ReadBody(r)
	if err != nil {
		return err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	messages := json.NewDecoder(bytes.NewReader(body))
	if first, _ := messages.Token(); first != json.Delim('[') {
		return nil
	}
	// What does not parse is left for the SDK to answer.
	for n := 1; messages.More() && messages.Decode(new(json.RawMessage)) == nil; n++ {
		if n > maxBatchMessages {
			return fault.Errorf(fault.ErrInvalid, "a batch may have at most %d messages", maxBatchMessages)
		}
	}
	return nil
}
