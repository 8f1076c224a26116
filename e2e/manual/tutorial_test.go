package manual

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/checkouttest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// The tutorial's reader has only a clone and Go, so this test builds the programs and starts the
// registry as the page says. It changes two things: the ports, and that downloads are cached.
func TestTutorial(t *testing.T) {
	t.Parallel()
	checkouttest.DependsOn(t, exampleSkills)
	r := open(t, "docs/tutorial.md")
	r.dir = rt.Call(filepath.Abs("../..")).OK(t)
	r.env = append(buildEnvironment(t), "HOME="+r.home, "GOPATH="+filepath.Join(r.home, "go"),
		"REGISTRYD_LISTEN=127.0.0.1:0", "REGISTRYD_GRPC_LISTEN=127.0.0.1:0")

	address := r.startRegistry(r.take("registryd --import"))
	rt.Call(0, os.Remove(filepath.Join(r.home, ".terminal"))).OK(t) // The reader opens a second terminal.
	r.env = append(r.env, "SKILLREG_URL="+address)
	for i := range r.left {
		r.left[i].shown = strings.ReplaceAll(r.left[i].shown, usualAddress, address)
	}
	r.runToEnd()
	if _, err := os.Stat(filepath.Join(r.home, ".local/share/skillreg/postgres")); err != nil {
		t.Errorf("the data is not where the page says: %v", err)
	}
}

const usualAddress = "http://127.0.0.1:8080"

// buildEnvironment returns this process's variables, with its caches named so that they outlast a
// change of home folder, and without any that would choose another registry or data folder.
func buildEnvironment(t *testing.T) []string {
	var env []string
	for _, variable := range os.Environ() {
		if !ownSetting.MatchString(variable) {
			env = append(env, variable)
		}
	}
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOENV"} {
		env = append(env, name+"="+strings.TrimSpace(string(rt.Call(exec.Command("go", "env", name).Output()).OK(t))))
	}
	return append(env, "XDG_CACHE_HOME="+rt.Call(os.UserCacheDir()).OK(t), "DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent")
}

var ownSetting = regexp.MustCompile(`^(SKILLREG_|REGISTRYD_|XDG_|GOBIN=|CLAUDE_)`)

// startRegistry runs the step that starts registryd, until the test ends, and returns its address.
func (r *reader) startRegistry(start step) string {
	cmd := r.shell("exec " + start.script)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) }
	out := rt.Call(cmd.StdoutPipe()).OK(r.t)
	cmd.Stderr = cmd.Stdout
	rt.Call(0, cmd.Start()).OK(r.t)
	r.t.Cleanup(func() { _ = cmd.Wait() }) // The error only says that it was interrupted.
	var said strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan(); {
		said.WriteString(lines.Text() + "\n")
		if _, address, ready := strings.Cut(lines.Text(), "Console and REST  "); ready {
			go func() { _, _ = io.Copy(io.Discard, out) }() // A full pipe would stop the daemon.
			if !shows(strings.ReplaceAll(start.shown, usualAddress, address), said.String()) {
				r.t.Errorf("registryd printed:\n%s\nbut the page shows:\n%s", &said, start.shown)
			}
			return address
		}
	}
	r.t.Fatalf("registryd did not start:\n%s", &said)
	return ""
}
