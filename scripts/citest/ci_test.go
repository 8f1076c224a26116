// Package citest_test checks when .ci/run may go on without the ADK adapter.
package citest_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

const (
	adk     = "google.golang.org/adk/v2"
	version = "v2.0.1"

	rootOnly    = "make --keep-going test lint verify\n"
	withAdapter = "make --keep-going test lint verify test-adk lint-adk verify-adk\n"
	excused     = "Did not run test-adk lint-adk verify-adk, because the module proxy refuses " + adk
	failed      = "FAIL: could not download " + adk
)

func TestOnlyARefusalOfADKExcusesTheAdapter(t *testing.T) {
	wrongSum := adk + " " + version + " h1:" + strings.Repeat("A", 43) + "=\n"
	for name, c := range map[string]struct {
		// The proxy answers status for the files whose names end in suffix.
		suffix     string
		status     int
		goSum      string
		makeStatus int
		passes     bool
		output     []string
	}{
		"served":                    {passes: true, output: []string{withAdapter}},
		"served, and a check fails": {makeStatus: 2, output: []string{withAdapter}},
		"refused":                   {status: 403, passes: true, output: []string{rootOnly, excused, "403 Forbidden"}},
		"only its zip is refused":   {suffix: ".zip", status: 403, passes: true, output: []string{rootOnly, excused}},
		"refused, and a test fails": {status: 403, makeStatus: 2, output: []string{rootOnly, excused}},
		"the proxy is broken":       {status: 502, output: []string{rootOnly, failed, "502 Bad Gateway"}},
		"no such version":           {status: 404, output: []string{rootOnly, failed, "404 Not Found"}},
		"wrong checksum":            {goSum: wrongSum, output: []string{rootOnly, failed, "checksum mismatch"}},
	} {
		t.Run(name, func(t *testing.T) {
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if c.status != 0 && strings.HasSuffix(r.URL.Path, c.suffix) {
					w.WriteHeader(c.status)
					return
				}
				serveEmptyModule(t, w, r)
			}))
			defer proxy.Close()
			out, err := runCI(t, proxy.URL, c.goSum, c.makeStatus)
			if (err == nil) != c.passes {
				t.Errorf(".ci/run ended with %v; want it to pass: %t\n%s", err, c.passes, out)
			}
			for _, want := range c.output {
				if !strings.Contains(out, want) {
					t.Errorf("want %q in:\n%s", want, out)
				}
			}
		})
	}
}

// serveEmptyModule answers as a module proxy that has a stand-in under ADK's name.
func serveEmptyModule(t *testing.T, w http.ResponseWriter, r *http.Request) {
	switch path.Ext(r.URL.Path) {
	case ".info":
		fmt.Fprintf(w, `{"Version": %q}`, version)
	case ".mod":
		fmt.Fprintln(w, "module", adk)
	case ".zip":
		archive := zip.NewWriter(w)
		_, err := archive.Create(adk + "@" + version + "/README")
		if err = errors.Join(err, archive.Close()); err != nil {
			t.Error(err)
		}
	default:
		http.NotFound(w, r)
	}
}

// runCI runs the real script and the real go command, with an empty module cache,
// in a checkout whose make only prints its arguments.
func runCI(t *testing.T, proxy, goSum string, makeStatus int) (string, error) {
	script, err := os.ReadFile("../../.ci/run")
	if err != nil {
		t.Fatal(err)
	}
	checkout := t.TempDir()
	for name, content := range map[string]string{
		".ci/run":           string(script),
		"bin/make":          fmt.Sprintf("#!/bin/sh\necho make \"$@\"\nexit %d\n", makeStatus),
		"client/adk/go.mod": fmt.Sprintf("module example.com/adapter\n\ngo 1.26\n\nrequire (\n\t%s %s\n)\n", adk, version),
		"client/adk/go.sum": goSum,
	} {
		file := filepath.Join(checkout, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "bash", filepath.Join(checkout, ".ci/run"))
	cmd.Env = append(os.Environ(), "PATH="+filepath.Join(checkout, "bin")+":"+os.Getenv("PATH"),
		"GOPROXY="+proxy, "GONOPROXY=none", "GOSUMDB=off", "GOWORK=off", "GOMODCACHE="+t.TempDir(),
		"GOFLAGS=-modcacherw") // so that the cache can be removed
	out, err := cmd.CombinedOutput()
	return string(out), err
}
