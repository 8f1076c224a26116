// Package testenv installs the third-party programs that tests drive, so that plain go test
// works on a machine that has only Go. Start at [Python], [Node] or [Chromium].
//
// Installs are kept in the cache folder, keyed by what they were asked for, and
// shared between test processes.
package testenv

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/platform/provision"
)

var (
	cache = provision.Cache{Dir: provision.DefaultCacheDir(), Progress: os.Stderr}

	uvPackages     = provision.Env{Name: "uv", Specs: []string{"uv=0.12"}}
	pythonPackages = provision.Env{Name: "python", Specs: []string{"python=3.12"}}
	nodePackages   = provision.Env{Name: "node", Specs: []string{"nodejs=22"}}
)

// Python returns the interpreter of a virtual environment that holds the
// requirements file's packages. The file alone keys the cache, so it should
// name no local path: reach this repository's code through PYTHONPATH.
func Python(t testing.TB, requirementsFile string) string {
	t.Helper()
	uv := filepath.Join(install(t, uvPackages), "uv")
	python := filepath.Join(install(t, pythonPackages), "python")
	name := "tests/venv-" + key(t, python, requirementsFile)
	dir, err := cache.Folder(t.Context(), name, func(dir string, lock *os.File) error {
		if err := run(t.Context(), lock, "", uv, "venv", "--quiet", "--no-project", "--python", python, dir); err != nil {
			return err
		}
		return run(t.Context(), lock, "", uv,
			"pip", "install", "--quiet", "--system-certs", "--python", dir, "--requirements", requirementsFile)
	})
	if err != nil {
		t.Fatalf("install %s: %v", requirementsFile, err)
	}
	return filepath.Join(dir, "bin", "python")
}

// Node returns a folder outside the repository that holds the package.json and
// package-lock.json of dir, and their node_modules. Tests share the folder, and
// must not write to it. Run scripts with [NodeProgram].
func Node(t testing.TB, dir string) string {
	t.Helper()
	bin := filepath.Dir(NodeProgram(t))
	manifests := []string{filepath.Join(dir, "package.json"), filepath.Join(dir, "package-lock.json")}
	installed, err := cache.Folder(t.Context(), "tests/node-"+key(t, bin, manifests...), func(target string, lock *os.File) error {
		if err := os.Mkdir(target, 0o755); err != nil {
			return err
		}
		for _, path := range manifests {
			if err := os.WriteFile(filepath.Join(target, filepath.Base(path)), read(t, path), 0o644); err != nil {
				return err
			}
		}
		return run(t.Context(), lock, target, filepath.Join(bin, "npm"),
			"ci", "--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts")
	})
	if err != nil {
		t.Fatalf("install the packages of %s: %v", dir, err)
	}
	return installed
}

// NodeProgram returns the path of Node.js 22 or later. A script that starts
// with "#!/usr/bin/env node" needs that path's folder first on its PATH.
func NodeProgram(t testing.TB) string {
	t.Helper()
	if node, err := exec.LookPath("node"); err == nil {
		version, _ := exec.CommandContext(t.Context(), node, "--version").Output()
		major, _, _ := strings.Cut(strings.TrimPrefix(string(version), "v"), ".")
		_, noNPM := os.Stat(filepath.Join(filepath.Dir(node), "npm"))
		if n, _ := strconv.Atoi(major); n >= 22 && noNPM == nil {
			return node
		}
	}
	return filepath.Join(install(t, nodePackages), "node")
}

// CompileCaches returns the variables that have Python and Node keep compiled code in
// the cache folder. Compiling their libraries is much of what a short script costs.
func CompileCaches() []string {
	return []string{
		"PYTHONDONTWRITEBYTECODE=", "PYTHONPYCACHEPREFIX=" + cache.Path("tests/compiled/python"),
		"NODE_COMPILE_CACHE=" + cache.Path("tests/compiled/node"),
	}
}

// install returns the bin folder of env.
func install(t testing.TB, env provision.Env) string {
	t.Helper()
	prefix, err := cache.Install(t.Context(), env)
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(prefix, "bin")
}

func key(t testing.TB, program string, files ...string) string {
	t.Helper()
	all := []byte(program)
	for _, path := range files {
		all = append(all, read(t, path)...)
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(all))
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func run(ctx context.Context, lock *os.File, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(),
		"PATH="+filepath.Dir(program)+string(os.PathListSeparator)+os.Getenv("PATH"),
		"DEBIAN_FRONTEND=noninteractive")
	cmd.ExtraFiles = []*os.File{lock}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
