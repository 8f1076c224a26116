package agents_test

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/internal/registrytest"
	"github.com/skillreg/skillreg/internal/testenv"
)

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

func TestExamplesUseFourKindsOfSkill(t *testing.T) {
	// go test reuses a result unless a file that the test itself touched has changed.
	for _, root := range []string{".", "../../python/src", "../../client"} {
		if err := filepath.Walk(root, func(_ string, _ fs.FileInfo, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
	reg := registrytest.New(t, registrytest.KeywordsOnly)
	c, err := client.New(client.Config{URL: reg.URL(), Token: reg.AdminToken})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.Publish(t.Context(), []byte("---\nname: changelog\ndescription: Writes a changelog.\n---\nGroup the commits.\n")); err != nil {
		t.Fatal(err)
	}
	for language, example := range map[string]struct {
		command []string
		nameArg string
	}{
		"go":     {[]string{"go", "run", "./examples/agents/go"}, "name"},
		"python": {[]string{testenv.Python(t, "../../python/tests/requirements.txt"), "examples/agents/python/agent.py"}, "skill_name"},
	} {
		t.Run(language, func(t *testing.T) {
			load := func(ref string) string { return fmt.Sprintf("load_skill {%q: %q}", example.nameArg, ref) }
			model := &gemini{calls: []string{
				`search_skills {"query": "write a changelog"}`,
				load("changelog"),
				load("house-style"),
				`count_words {"text": "one two"}`,
				load("skill-writer"),
				fmt.Sprintf(`save_skill {"name": "by-%s", "description": "Ships.", "instructions": "Tag the release."}`, language),
				load("by-" + language + "@1"),
			}}
			server := httptest.NewServer(model)
			defer server.Close()
			cmd := exec.CommandContext(t.Context(), example.command[0], example.command[1:]...)
			cmd.Dir, cmd.Stdin = "../..", strings.NewReader("Announce the release.\n")
			cmd.Env = append(os.Environ(), "PYTHONPATH=python/src", "SKILLREG_URL="+reg.URL(), "SKILLREG_TOKEN="+reg.AdminToken,
				"AGENT_MODEL=", "GOOGLE_API_KEY=test", "GOOGLE_GEMINI_BASE_URL="+server.URL,
				"GOOGLE_GENAI_USE_VERTEXAI=false", "GOOGLE_GENAI_USE_ENTERPRISE=false")
			if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "All done.") {
				t.Fatalf("%v\n%s", err, out)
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
		})
	}
}
