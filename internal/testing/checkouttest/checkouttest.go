// Package checkouttest helps tests that build or run this checkout's code in another process,
// as its users do. Start at [NewGoProject].
package checkouttest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// DependsOn makes go test run t again when a file under one of the paths has
// changed. By itself, go test notices only the files that the test process
// touches, and not those that its child processes read.
func DependsOn(t testing.TB, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if err := filepath.Walk(path, func(_ string, _ fs.FileInfo, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
}

// GoProject is a user's Go module, in a folder outside the checkout.
type GoProject struct {
	Dir string
	// Env is added to the environment of each command.
	Env []string

	t testing.TB
}

// NewGoProject writes a module whose main.go is program. modules maps the path of
// each of our modules that it requires to that module's folder.
func NewGoProject(t testing.TB, program string, modules map[string]string) *GoProject {
	t.Helper()
	files := map[string]string{"main.go": program, "go.mod": "module example.com/outside\n\ngo 1.26.5\n"}
	for path, dir := range modules {
		dir, err := filepath.Abs(dir)
		if err != nil {
			t.Fatal(err)
		}
		DependsOn(t, filepath.Join(dir, "go.mod"))
		files["go.mod"] += fmt.Sprintf("\nrequire %[1]s v0.0.0\n\nreplace %[1]s => %[2]q\n", path, dir)
		// With the checksums at hand, Go need not ask the checksum database.
		sums, err := os.ReadFile(filepath.Join(dir, "go.sum"))
		if err != nil {
			t.Fatal(err)
		}
		files["go.sum"] += string(sums)
	}
	p := &GoProject{Dir: t.TempDir(), t: t}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(p.Dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

// Go runs the go command in the project, and returns what it printed.
func (p *GoProject) Go(args ...string) string {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), "go", args...)
	cmd.Dir = p.Dir
	cmd.Env = append(append(cmd.Environ(), "GOWORK=off", "GOFLAGS=-mod=mod"), p.Env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("go %v: %v\n%s", args, err, out)
	}
	return string(out)
}
