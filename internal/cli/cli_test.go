package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

// user runs skillctl with a fixed registry, token and namespace.
type user struct {
	t     *testing.T
	flags []string
	stdin string
}

func signIn(t *testing.T, url, token, namespace string) user {
	file := filepath.Join(t.TempDir(), "token")
	writeTree(t, filepath.Dir(file), map[string]string{"token": token + "\n"})
	return user{t: t, flags: []string{"--url", url, "--token-file", file, "--namespace", namespace}}
}

func adminOf(t *testing.T, server *registrytest.Server) user {
	return signIn(t, server.URL(), server.AdminToken, "default")
}

func (u user) run(args ...string) (stdout, stderr string, code int) {
	var out, errOut bytes.Buffer
	code = Run(u.t.Context(), slices.Concat(u.flags, args), strings.NewReader(u.stdin), &out, &errOut)
	return out.String(), errOut.String(), code
}

// output is what a command printed, for checks to be chained on.
type output struct {
	t              *testing.T
	stdout, stderr string
}

func (u user) exits(want int, args ...string) output {
	u.t.Helper()
	stdout, stderr, code := u.run(args...)
	if code != want {
		u.t.Fatalf("skillctl %q exited %d, want %d:\n%s%s", args, code, want, stdout, stderr)
	}
	return output{u.t, stdout, stderr}
}

func (u user) ok(args ...string) output {
	u.t.Helper()
	return u.exits(0, args...)
}

// says checks for parts in either stream, taking any run of spaces as one.
func (o output) says(parts ...string) output {
	o.t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(o.stdout+o.stderr), " "), part) {
			o.t.Errorf("the output lacks %q:\n%s%s", part, o.stdout, o.stderr)
		}
	}
	return o
}

func (o output) omits(parts ...string) output {
	o.t.Helper()
	for _, part := range parts {
		if strings.Contains(o.stdout+o.stderr, part) {
			o.t.Errorf("the output holds %q:\n%q", part, o.stdout+o.stderr)
		}
	}
	return o
}

func decoded[T any](o output) (value T) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &value); err != nil {
		o.t.Fatalf("%v in %s", err, o.stdout)
	}
	return value
}

func skillMD(name, body string) string {
	return "---\nname: " + name + "\ndescription: Settles card payments and reconciles the ledger.\n---\n" + body + "\n"
}

// writeTree makes a file executable if it starts with #!.
func writeTree(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		at, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(at), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(at, []byte(content), mode); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func skillFolder(t *testing.T, name, body string) string {
	return writeTree(t, filepath.Join(t.TempDir(), name), map[string]string{"SKILL.md": skillMD(name, body)})
}
