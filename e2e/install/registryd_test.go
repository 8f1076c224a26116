package install

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/skillreg/skillreg/internal/search/embed"
	"github.com/skillreg/skillreg/internal/search/embed/embedtest"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/checkouttest"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

// The build is the one that "go install PACKAGE@VERSION" makes on a machine with
// no C compiler: it has no cgo, and our go.mod is not the main module's.
func TestInstalledWithoutACompiler(t *testing.T) {
	t.Parallel()
	checkouttest.DependsOn(t, "../../cmd/registryd", "../../examples/skills")
	const module, notice = "github.com/skillreg/skillreg", "built without cgo"
	project := checkouttest.NewGoProject(t, "package main\n", map[string]string{module: "../.."})
	project.Env = []string{"CGO_ENABLED=0"}
	project.Go("build", "-trimpath", "-o", "registryd", module+"/cmd/registryd")
	registryd := binary{filepath.Join(project.Dir, "registryd"), t.TempDir()}

	t.Run("searches by keyword, and says so once", func(t *testing.T) {
		address, stop := registryd.serve(t)
		if found := search(t, address, url.Values{"query": {"incident postmortem"}}); len(found.Results) == 0 ||
			found.Results[0].Name != "incident-postmortem" {
			t.Errorf("found %+v", found)
		}
		if log := stop(); strings.Count(log, notice) != 1 {
			t.Errorf("want %q once in:\n%s", notice, log)
		}
	})

	t.Run("takes every local skill in a URL", func(t *testing.T) {
		address, _ := registryd.serve(t)
		local := make([]string, skill.MaxLocalSkills)
		for i := range local {
			local[i] = fmt.Sprint("local-", i)
		}
		local[len(local)-1] = "incident-postmortem"
		if found := search(t, address, url.Values{"query": {"incident postmortem"}, "localSkills": local}); len(found.Shadowed) != 1 {
			t.Errorf("the last local skill hid nothing: %+v", found)
		}
	})

	for _, subcommand := range []string{"doctor", "download"} {
		t.Run(subcommand+" says so", func(t *testing.T) {
			if out, err := registryd.command(t, subcommand).CombinedOutput(); err != nil || strings.Count(string(out), notice) != 1 {
				t.Errorf("got %v; want %q once in:\n%s", err, notice, out)
			}
		})
	}

	t.Run("searches by meaning through an endpoint", func(t *testing.T) {
		endpoint := httptest.NewServer(smallEndpoint(embedtest.Default(t)))
		t.Cleanup(endpoint.Close)
		address, stop := registryd.serve(t, "--embedding-url", endpoint.URL, "--embedding-model", "hosted")
		query := url.Values{"query": {"write up an outage"}}
		found := search(t, address, query)
		for found.Degraded { // The daemon's own time limit ends this.
			time.Sleep(50 * time.Millisecond)
			found = search(t, address, query)
		}
		if len(found.Results) == 0 || found.Results[0].Name != "incident-postmortem" {
			t.Errorf("found %+v", found)
		}
		if log := stop(); strings.Contains(log, notice) || !strings.Contains(log, "needs smaller requests") {
			t.Errorf("want the batch limit learnt, and no word of cgo, in:\n%s", log)
		}
	})

	if fetched, err := os.ReadDir(registryd.cacheDir); err != nil || len(fetched) > 0 {
		t.Errorf("it downloaded %v, which it cannot run (%v)", fetched, err)
	}
}

// smallEndpoint serves a model as some hosted services do: it takes ten texts at
// most, and gives every vector the index 0.
func smallEndpoint(model embed.Embedder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var req struct{ Input []string }
		if err := json.NewDecoder(r.Body).Decode(&req); err != nil || len(req.Input) > 10 {
			http.Error(w, "send at most 10 texts", http.StatusBadRequest)
			return
		}
		vectors, err := model.Documents(r.Context(), req.Input)
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		var data []map[string]any
		for _, vector := range vectors {
			data = append(data, map[string]any{"index": 0, "embedding": vector})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data}) // The daemon reports a broken reply.
	}
}

// binary is a built registryd.
type binary struct{ path, cacheDir string }

// command gives each run a database and a home of its own.
func (b binary) command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, b.path, slices.Concat(args, []string{
		"--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0", "--database-url", testdb.Empty(t), "--cache-dir", b.cacheDir,
	})...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

// serve starts a daemon with the example skills. stop ends it, and returns its log.
func (b binary) serve(t *testing.T, args ...string) (address string, stop func() string) {
	var log strings.Builder
	cmd := b.command(t, append(args, "--import", "../../examples/skills")...)
	cmd.Stderr = &log
	greeting, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop = func() string {
		_ = cmd.Process.Signal(syscall.SIGTERM) // Both fail if it has been stopped already.
		_ = cmd.Wait()
		return log.String()
	}
	t.Cleanup(func() { stop() })
	for lines := bufio.NewScanner(greeting); lines.Scan(); {
		if _, address, ok := strings.Cut(lines.Text(), "Console and REST"); ok {
			return strings.TrimSpace(address), stop
		}
	}
	t.Fatalf("registryd did not start:\n%s", stop())
	return "", nil
}

type searchReply struct {
	Results  []struct{ Name string }
	Shadowed []any
	Degraded bool
}

func search(t *testing.T, address string, query url.Values) (found searchReply) {
	t.Helper()
	resp, err := http.Get(address + "/api/v1/namespaces/default/skills:search?" + query.Encode())
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	if err := json.Unmarshal(body, &found); err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("the search answered %s: %s", resp.Status, body)
	}
	return found
}
