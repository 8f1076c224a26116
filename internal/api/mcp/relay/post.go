package relay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	requestTimeout = 2 * time.Minute
	// openingTimeout is well within the time that hosts give a server to start.
	openingTimeout = 3 * time.Second
	maxReplyBytes  = 256 << 20
)

// post sends one request, and returns the messages that answer it.
func (r *relay) post(ctx context.Context, m *message, negotiated string) ([]json.RawMessage, error) {
	token, err := r.Token()
	if err != nil {
		return nil, err
	}
	timeout, starting := requestTimeout, slices.Contains(opening, m.Method)
	if starting {
		timeout = openingTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.Endpoint, bytes.NewReader(encode(m)))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	if token = strings.TrimSpace(token); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	// From revision 2026-07-28 on, headers must repeat these parts of the body.
	for name, value := range map[string]string{
		"Mcp-Protocol-Version": cmp.Or(m.params.Meta.ProtocolVersion, negotiated),
		"Mcp-Method":           m.Method,
		"Mcp-Name":             cmp.Or(m.params.Name, m.params.URI),
	} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	// A bare transport follows no redirect, so the token goes nowhere else.
	res, err := r.Transport.RoundTrip(req)
	if starting && (err != nil || res.StatusCode >= http.StatusInternalServerError) {
		if err == nil {
			res.Body.Close()
		}
		req = req.Clone(context.WithoutCancel(ctx))
		req.Body = io.NopCloser(bytes.NewReader(encode(m)))
		res, err = standIn{}.RoundTrip(req)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach the registry at %s: %w", req.URL.Host, err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, maxReplyBytes))
	if err != nil {
		return nil, fmt.Errorf("the reply from %s was cut short: %w", req.URL.Host, err)
	}
	if replies := messages(res.Header.Get("Content-Type"), body); len(replies) > 0 {
		return replies, nil
	}
	return nil, fmt.Errorf("the registry at %s answered %s: %s", req.URL.Host, res.Status, explain(res, body))
}

// messages picks the JSON-RPC messages out of a response, whatever its HTTP status. The
// registry streams only to end a subscription at once, and puts each event on one line.
func messages(contentType string, body []byte) (found []json.RawMessage) {
	keep := func(text []byte) {
		var m struct{ JSONRPC string }
		if json.Unmarshal(text, &m) == nil && m.JSONRPC != "" {
			found = append(found, text)
		}
	}
	if !strings.HasPrefix(contentType, "text/event-stream") {
		keep(body)
		return found
	}
	for line := range bytes.Lines(body) {
		keep(bytes.TrimPrefix(line, []byte("data:")))
	}
	return found
}

func explain(res *http.Response, body []byte) string {
	var envelope struct {
		Error struct{ Message string }
	}
	_ = json.Unmarshal(body, &envelope) // Not every failure is the registry's own.
	switch cause := envelope.Error.Message; {
	case res.StatusCode == http.StatusUnauthorized:
		return cmp.Or(cause, "not signed in") + "; run skillctl login, or give skillctl mcp a token with --token-file or SKILLREG_TOKEN"
	case cause != "":
		return cause
	case res.StatusCode == http.StatusBadRequest && strings.HasPrefix(res.Header.Get("Content-Type"), "text/plain"):
		return fmt.Sprintf("%.300s", bytes.TrimSpace(body))
	}
	return "that is not MCP; check the URL and any proxy"
}
