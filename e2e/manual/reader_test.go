package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/checkouttest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const exampleSkills = "../../examples/skills"

// programs is the folder that holds registryd and skillctl.
var programs string

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "skillreg-manual"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(programs)
	if out, err := exec.Command("go", "build", "-o", programs, "../../cmd/...").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

// reader follows one page in one terminal, so variables and the working folder last from one
// command to the next. [steps] says how a page is read, and [shows] how its output is compared.
// The test fails if it ends before the page does.
type reader struct {
	t *testing.T
	// dir is the folder that the terminal starts in, and home is the reader's home folder.
	dir, home string
	env       []string
	// left are the steps still to take.
	left []step
}

// open starts on a page, whose path is from the repository's root. replace has pairs of the
// page's text and what stands for it here, such as an example's address and a local one.
func open(t *testing.T, path string, replace ...string) *reader {
	checkouttest.DependsOn(t, "../../cmd/registryd", "../../cmd/skillctl")
	page := strings.NewReplacer(replace...).Replace(string(rt.Call(os.ReadFile("../../" + path)).OK(t)))
	r := &reader{t: t, dir: t.TempDir(), home: t.TempDir(), left: steps(page)}
	r.env = []string{
		"PATH=" + programs + ":/usr/bin:/bin", "HOME=" + r.home, "DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent",
		"GIT_TERMINAL_PROMPT=0", "HTTPS_PROXY=http://127.0.0.1:1",
	}
	if len(r.left) == 0 {
		t.Fatalf("%s has no commands", path)
	}
	t.Cleanup(func() {
		if len(r.left) > 0 && !t.Failed() {
			t.Errorf("the test did not reach %q", r.left[0].script)
		}
	})
	return r
}

// openGuide starts on a guide, as the admin of a registry.
func openGuide(t *testing.T, server *rt.Server, name string, replace ...string) *reader {
	r := open(t, "docs/guides/"+name, slices.Concat(replace, []string{"https://skills.example.com", server.URL()})...)
	r.env = append(r.env, "SKILLREG_URL="+server.URL(), "SKILLREG_TOKEN="+server.AdminToken)
	return r
}

// inClone gives the reader's folder the example skills, as the top of a clone has them.
func inClone(r *reader) *reader {
	rt.Call(0, os.CopyFS(filepath.Join(r.dir, "examples/skills"), os.DirFS(exampleSkills))).OK(r.t)
	return r
}

func (r *reader) write(name, content string) {
	rt.Call(0, os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o755)).OK(r.t)
	rt.Call(0, os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o644)).OK(r.t)
}

func (r *reader) read(name string) string {
	return strings.TrimSpace(string(rt.Call(os.ReadFile(filepath.Join(r.dir, name))).OK(r.t)))
}

// shell returns the command that types a script into the reader's terminal.
func (r *reader) shell(script string) *exec.Cmd {
	const resume = `[ ! -f ~/.terminal ] || . ~/.terminal; set -a -o pipefail; trap '{ export -p; echo "cd ${PWD@Q}"; } > ~/.terminal' EXIT`
	cmd := exec.CommandContext(r.t.Context(), "bash", "-ec", resume+"\n"+script)
	cmd.Dir, cmd.Env = r.dir, r.env
	return cmd
}

// runUpTo takes the steps before the first that holds some text.
func (r *reader) runUpTo(text string) {
	r.t.Helper()
	for len(r.left) > 0 && !strings.Contains(r.left[0].script, text) {
		r.runNext()
	}
	if len(r.left) == 0 {
		r.t.Fatalf("no step holds %q", text)
	}
}

func (r *reader) runToEnd() {
	r.t.Helper()
	for len(r.left) > 0 {
		r.runNext()
	}
}

// take goes on to the step that holds some text, and returns it without running it. It is for a
// step that the test must run in its own way, such as one that starts a daemon.
func (r *reader) take(text string) step {
	r.t.Helper()
	r.runUpTo(text)
	next := r.left[0]
	r.left = r.left[1:]
	return next
}

// runNext takes one step, and returns what it printed.
func (r *reader) runNext() string {
	r.t.Helper()
	next := r.left[0]
	r.left = r.left[1:]
	out, err := r.shell(next.script).CombinedOutput()
	if r.t.Logf("$ %s%s", next.script, out); next.fails != (err != nil) {
		r.t.Fatalf("that ended with the error %v", err)
	}
	if strings.TrimSpace(next.shown) != "" && !shows(next.shown, string(out)) {
		r.t.Errorf("but the page shows:\n%s", next.shown)
	}
	return string(out)
}

// offstage runs commands that a page does not show, such as those of a colleague.
func (r *reader) offstage(script string) string {
	r.t.Helper()
	out, err := r.shell(script).CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// runWhenSettled repeats the next step until it prints what the page shows. It is for a step that
// only reads, and whose output waits on the registry's background work.
func (r *reader) runWhenSettled() {
	r.t.Helper()
	next := r.left[0]
	rt.Eventually(r.t, "the output of "+next.script, func() bool { return shows(next.shown, r.offstage(next.script)) })
	r.left = r.left[1:]
}
