package main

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

	"github.com/skillreg/skillreg/internal/checkouttest"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testdb"
)

// The build is the one that "go install PACKAGE@VERSION" makes on a machine with
// no C compiler: it has no cgo, and our go.mod is not the main module's.
func TestInstalledWithoutACompiler(t *testing.T) {
	const module, notice = "github.com/skillreg/skillreg", "built without cgo"
	project := checkouttest.NewGoProject(t, "package main\n", map[string]string{module: "../.."})
	project.Env = []string{"CGO_ENABLED=0"}
	project.Go("build", "-trimpath", "-o", "registryd", module+"/cmd/registryd")
	registryd := binary{filepath.Join(project.Dir, "registryd"), t.TempDir()}

	t.Run("searches by keyword, and says so once", func(t *testing.T) {
		address, stop := registryd.serve(t)
		if found := search(t, address, url.Values{"query": {"incident postmortem"}}); len(found.Results) == 0 || found.Results[0].Name != "incident-postmortem" {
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

	t.Run("uses an endpoint", func(t *testing.T) {
		endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"data": [{"embedding": [1, 2, 3]}]}`)
		}))
		defer endpoint.Close()
		out, err := registryd.command(t, "doctor", "--embedding-url", endpoint.URL, "--embedding-model", "hosted").CombinedOutput()
		if err != nil || !strings.Contains(string(out), "hosted, 3 dimensions") || strings.Contains(string(out), notice) {
			t.Errorf("got %v:\n%s", err, out)
		}
	})

	if fetched, err := os.ReadDir(registryd.cacheDir); err != nil || len(fetched) > 0 {
		t.Errorf("it downloaded %v, which it cannot run (%v)", fetched, err)
	}
}

// binary is a built registryd.
type binary struct{ path, cacheDir string }

// command gives each run a database and a home of its own.
func (b binary) command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, b.path, slices.Concat(args, []string{
		"--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0", "--database-url", testdb.URL(t), "--cache-dir", b.cacheDir,
	})...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

// serve starts a daemon with the example skills. stop ends it, and returns its log.
func (b binary) serve(t *testing.T) (address string, stop func() string) {
	var log strings.Builder
	cmd := b.command(t, "--import", "../../examples/skills")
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
