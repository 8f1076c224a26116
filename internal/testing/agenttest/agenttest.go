// Package agenttest takes an example agent through one conversation, with a real
// daemon and a scripted model. The Go and Python examples share it, so that both
// are held to the same behaviour.
package agenttest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

// UsesFourKindsOfSkill runs agent, and checks that it loads an imported skill, one
// on disk, an inline one and one that it writes itself, and that it asks for
// suggestions. nameArg is what the agent's load_skill tool calls the skill's name.
func UsesFourKindsOfSkill(t *testing.T, agent *exec.Cmd, nameArg string) {
	t.Helper()
	reg := registrytest.New(t, registrytest.KeywordsOnly)
	c, err := client.New(client.Config{URL: reg.URL(), Token: reg.AdminToken})
	if err != nil {
		t.Fatal(err)
	}
	changelog := []byte("---\nname: changelog\ndescription: Writes a changelog.\n---\nGroup the commits.\n")
	if _, err := c.Publish(t.Context(), changelog); err != nil {
		t.Fatal(err)
	}
	load := func(ref string) string { return fmt.Sprintf("load_skill {%q: %q}", nameArg, ref) }
	model := &gemini{calls: []string{
		`search_skills {"query": "write a changelog"}`,
		load("changelog"),
		load("house-style"),
		`count_words {"text": "one two"}`,
		load("skill-writer"),
		`save_skill {"name": "shipping", "description": "Ships.", "instructions": "Tag the release."}`,
		load("shipping@1"),
	}}
	server := httptest.NewServer(model)
	defer server.Close()
	front, asked := countSuggestionCalls(t, reg.URL())
	agent.Stdin = strings.NewReader("Announce the release.\n")
	agent.Env = append(agent.Environ(), "SKILLREG_URL="+front, "SKILLREG_TOKEN="+reg.AdminToken,
		"AGENT_MODEL=", "GOOGLE_API_KEY=test", "GOOGLE_GEMINI_BASE_URL="+server.URL,
		"GOOGLE_GENAI_USE_VERTEXAI=false", "GOOGLE_GENAI_USE_ENTERPRISE=false")
	out, err := agent.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "All done.") {
		t.Fatalf("%v\n%s", err, out)
	}
	// On a busy machine, an agent's second can pass before it has sent the call. It then says so.
	if got := asked.Load(); got > 1 || got == 0 && !strings.Contains(string(out), "cannot get suggestions") {
		t.Errorf("the agent asked for suggestions %d times in its one turn", got)
	}
	model.mu.Lock()
	defer model.mu.Unlock()
	for want, times := range map[string]int{
		"Group the commits.": 1, "gives the main point": 1, `"words"`: 1, "numbered steps": 1, `"pending"`: 1,
		"Tag the release.": 2, // Once written, and once loaded.
		"error_code":       0,
	} {
		if got := strings.Count(model.last, want); got != times {
			t.Errorf("the model saw %q %d times, want %d, in %s", want, got, times, model.last)
		}
	}
}

// countSuggestionCalls starts a proxy before a registry, and returns its URL. The calls are
// counted, and not their effect, since on a busy machine an agent may stop waiting for one.
func countSuggestionCalls(t *testing.T, registry string) (string, *atomic.Int32) {
	t.Helper()
	target, err := url.Parse(registry)
	if err != nil {
		t.Fatal(err)
	}
	calls := new(atomic.Int32)
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if strings.HasSuffix(r.In.URL.Path, ":suggest") {
			calls.Add(1)
		}
		r.SetURL(target)
	}})
	t.Cleanup(front.Close)
	return front.URL, calls
}

// gemini stands in for the hosted model. It makes the given calls in order, and
// keeps the last request.
type gemini struct {
	mu    sync.Mutex
	calls []string
	last  string
}

func (g *gemini) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	g.last = string(body)
	part := `{"text": "All done."}`
	if len(g.calls) > 0 {
		name, args, _ := strings.Cut(g.calls[0], " ")
		part, g.calls = fmt.Sprintf(`{"functionCall": {"name": %q, "args": %s}}`, name, args), g.calls[1:]
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [%s]}}]}`, part)
}
