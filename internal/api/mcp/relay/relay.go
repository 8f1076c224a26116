// Package relay carries MCP between a host on standard input and output and a
// registry's HTTP endpoint. The tools stay in the registry, so they never lag
// behind it and the command line links no server code.
//
// Start at [Run].
package relay

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
)

// Config says where to relay to.
type Config struct {
	// Endpoint is the URL of /mcp, with its query.
	Endpoint  string
	Transport http.RoundTripper
	// Token and LocalSkills are called each time that they are needed, since both can change
	// during a session.
	Token       func() (string, error)
	LocalSkills func() []string
}

type relay struct {
	Config
	out io.Writer

	mu sync.Mutex
	// negotiated is the protocol revision that initialize agreed on, if any.
	negotiated string
	// running cancels requests, by ID.
	running  map[string]context.CancelFunc
	writeErr error
}

// Run relays until in ends and every request has its answer, or ctx ends. A
// registry that fails costs only the requests made meanwhile.
func Run(ctx context.Context, config Config, in io.Reader, out io.Writer) error {
	r := &relay{Config: config, out: out, running: map[string]context.CancelFunc{}}
	done := make(chan error, 1)
	go func() { done <- r.serve(ctx, bufio.NewReader(in)) }() // A read of in cannot be interrupted.
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return nil
	}
}

func (r *relay) serve(ctx context.Context, in *bufio.Reader) error {
	var requests sync.WaitGroup
	for {
		line, err := in.ReadBytes('\n')
		if line = bytes.TrimSpace(line); len(line) > 0 {
			r.accept(ctx, &requests, line)
		}
		if err != nil {
			requests.Wait()
			if errors.Is(err, io.EOF) {
				return r.writeErr
			}
			return err
		}
	}
}

func (r *relay) accept(ctx context.Context, requests *sync.WaitGroup, line []byte) {
	m, err := parse(line)
	switch {
	case err != nil:
		r.write(errorReply(nil, codeParseError, "each line must be one JSON-RPC message: "+err.Error()))
	case m.Method == "notifications/cancelled":
		r.cancel(string(m.params.RequestID))
	case m.ID == nil || m.Method == "":
		// The registry keeps no session, so it has no use for a notification, and
		// asks nothing that a response could answer.
	default:
		ctx, cancel := context.WithCancel(ctx)
		r.mu.Lock()
		r.running[string(m.ID)] = cancel
		r.mu.Unlock()
		requests.Go(func() {
			replies := r.answer(ctx, m)
			wanted := ctx.Err() == nil
			r.cancel(string(m.ID))
			if wanted {
				r.write(replies...)
			}
		})
	}
}

func (r *relay) cancel(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cancel := r.running[id]; cancel != nil {
		cancel()
		delete(r.running, id)
	}
}

func (r *relay) answer(ctx context.Context, m *message) []json.RawMessage {
	if m.Method == "tools/call" && m.params.Name == "search_skills" {
		m.addLocalSkills(r.LocalSkills())
	}
	r.mu.Lock()
	negotiated := r.negotiated
	r.mu.Unlock()
	replies, err := r.post(ctx, m, negotiated)
	if err != nil {
		return []json.RawMessage{errorReply(m.ID, codeInternalError, err.Error())}
	}
	var agreed struct {
		Result struct{ ProtocolVersion string }
	}
	if m.Method == "initialize" && json.Unmarshal(replies[len(replies)-1], &agreed) == nil {
		r.mu.Lock()
		r.negotiated = agreed.Result.ProtocolVersion
		r.mu.Unlock()
	}
	return replies
}

func (r *relay) write(replies ...json.RawMessage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, reply := range replies {
		if r.writeErr == nil {
			r.writeErr = json.NewEncoder(r.out).Encode(reply)
		}
	}
}
