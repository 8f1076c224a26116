//go:build linux

package codingagents

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
)

type object = map[string]any

// step is one call that the model makes. A tool is found by the end of its name.
type step struct {
	tool      string
	arguments object
}

// model speaks four vendors' APIs. It answers each request that offers tools with its
// next step, and then with a last word.
type model struct {
	url string

	mu    sync.Mutex
	steps []step
	// heard holds the requests that offered tools.
	heard []string
}

func newModel(t *testing.T) *model {
	m := &model{}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *model) script(steps []step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.steps, m.heard = steps, nil
}

func (m *model) requests() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.heard
}

var offersTools = regexp.MustCompile(`"(tools|functionDeclarations)": ?\[\s*\{`)

// next returns the call to make, under the name that the request has for its tool.
func (m *model) next(request string) (call step, id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !offersTools.MatchString(request) {
		return step{}, ""
	}
	if m.heard = append(m.heard, request); len(m.steps) == 0 {
		return step{}, ""
	}
	call, m.steps = m.steps[0], m.steps[1:]
	if name := regexp.MustCompile(`"name": ?"(([\w-]*[_-])?` + call.tool + `)"`).FindStringSubmatch(request); name != nil &&
		strings.Contains(call.tool, "_") {
		call.tool = name[1]
	}
	return call, fmt.Sprint("call_", len(m.heard))
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

const lastWord = "All done."

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var events []object
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/messages"):
		events = anthropic(m.next(string(body)))
	case strings.HasSuffix(path, "/responses"):
		events = responses(m.next(string(body)))
	case strings.HasSuffix(path, "/chat/completions"):
		events = completions(m.next(string(body)))
		defer fmt.Fprint(w, "data: [DONE]\n\n")
	case strings.HasSuffix(path, ":streamGenerateContent"):
		events = gemini(m.next(string(body)))
	default:
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if kind, typed := event["type"]; typed {
			fmt.Fprintf(w, "event: %s\n", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

func anthropic(call step, id string) []object {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": lastWord}, "end_turn"
	if id != "" {
		block = object{"type": "tool_use", "id": id, "name": call.tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": encode(call.arguments)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	return []object{
		{"type": "message_start", "message": object{
			"id": "m" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage,
		}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}
}

// responses is for Codex, whose model calls its tools from JavaScript.
func responses(call step, id string) []object {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": lastWord}}}
	if id != "" {
		if call.tool != "exec_command" && !strings.HasPrefix(call.tool, "mcp__") {
			call.tool = "mcp__skillreg__" + call.tool
		}
		script := fmt.Sprintf("text(await tools.%s(%s))", call.tool, encode(call.arguments))
		item = object{"type": "custom_tool_call", "call_id": id, "name": "exec", "input": script}
	}
	return []object{
		{"type": "response.created", "response": object{"id": "r" + id}},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{"id": "r" + id}},
	}
}

func completions(call step, id string) []object {
	delta, stop := object{"role": "assistant", "content": lastWord}, "stop"
	if id != "" {
		function := object{"name": call.tool, "arguments": encode(call.arguments)}
		delta = object{
			"role": "assistant", "tool_calls": []object{{"index": 0, "id": id, "type": "function", "function": function}},
		}
		stop = "tool_calls"
	}
	chunk := func(choice object) object {
		choice["index"] = 0
		return object{"id": "c" + id, "object": "chat.completion.chunk", "created": 1, "model": "scripted", "choices": []object{choice}}
	}
	return []object{chunk(object{"delta": delta}), chunk(object{"delta": object{}, "finish_reason": stop})}
}

func gemini(call step, id string) []object {
	part := object{"text": lastWord}
	if id != "" {
		arguments := maps.Clone(call.arguments)
		if strings.HasPrefix(call.tool, "mcp_") { // Gemini CLI tells its model to add this.
			arguments["wait_for_previous"] = true
		}
		part = object{"functionCall": object{"name": call.tool, "args": arguments}}
	}
	return []object{{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}}}
}
