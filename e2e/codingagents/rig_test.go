//go:build linux

package codingagents

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/skillreg/skillreg/internal/search/embed/embedtest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testdb"
	"github.com/skillreg/skillreg/internal/testing/testenv"
)

// offlineVariable holds the folder with skillctl, in a test process that has only loopback.
const offlineVariable = "SKILLREG_TEST_OFFLINE"

// offline installs what is needed, and runs the test again in a network namespace of its
// own; it then returns "". Where it may not make one, the test goes on here, and only the
// agents' settings and a proxy that does not answer keep them from the network.
func offline(t *testing.T) (bin string) {
	if bin = os.Getenv(offlineVariable); bin != "" {
		socket := rt.Call(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)).OK(t)
		defer unix.Close(socket)
		loopback := rt.Call(unix.NewIfreq("lo")).OK(t)
		loopback.SetUint16(unix.IFF_UP)
		rt.Call(0, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)).OK(t)
		return bin
	}
	bin = t.TempDir()
	if out, err := exec.Command("go", "build", "-o", bin, "../../cmd/skillctl").CombinedOutput(); err != nil {
		t.Fatalf("build skillctl: %v\n%s", err, out)
	}
	testenv.Node(t, "testdata")
	embedtest.Default(t)
	if !strings.Contains(testdb.Empty(t), "host=%2F") { // A database on a port would be out of reach.
		return bin
	}
	var out strings.Builder
	again := exec.Command(os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$/"+os.Getenv("SKILLREG_TEST_AGENT"))
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), offlineVariable+"="+bin), &out, &out
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if err := again.Run(); errors.Is(err, syscall.EPERM) {
		return bin
	} else if err != nil || !strings.Contains(out.String(), "--- PASS: "+t.Name()+"/") {
		t.Errorf("%v\n%s", err, out.String())
	}
	t.Log("ran with only loopback")
	return ""
}

// machine is one user's, with one agent on it.
type machine struct {
	t             *testing.T
	agent         agent
	model         *model
	home, project string
	program       string
	env           []string
	// stdin is what its programs read.
	stdin string
}

func newMachine(t *testing.T, a agent, bin string) *machine {
	modules := filepath.Join(testenv.Node(t, "testdata"), "node_modules")
	m := &machine{t: t, agent: a, model: newModel(t), home: t.TempDir(), project: t.TempDir()}
	m.program = filepath.Join(modules,
		strings.ReplaceAll(a.program, "ARCH", map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]))
	path := []string{bin, filepath.Dir(testenv.NodeProgram(t)), filepath.Dir(rt.Call(exec.LookPath("git")).OK(t)), "/usr/bin", "/bin"}
	// OpenCode would otherwise download ripgrep.
	path = append(path, rt.Call(filepath.Glob(filepath.Join(modules, "@openai/codex-*/vendor/*/codex-path"))).OK(t)...)
	m.env = []string{
		"PATH=" + strings.Join(path, ":"), "HOME=" + m.home, "PWD=" + m.project, "DO_NOT_TRACK=1", "GIT_TERMINAL_PROMPT=0",
		"HTTPS_PROXY=http://127.0.0.1:1", "NO_PROXY=127.0.0.1,localhost", "DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent",
	}
	m.env = append(m.env, testenv.CompileCaches()...)
	for _, variable := range a.env {
		m.env = append(m.env, strings.ReplaceAll(variable, "MODEL_URL", m.model.url))
	}
	for name, content := range a.files {
		m.write(name, strings.NewReplacer("MODEL_URL", m.model.url, "PROJECT", m.project).Replace(content))
	}
	m.exec("git", "init", "-q")
	return m
}

func (m *machine) write(name, content string) {
	path := filepath.Join(m.home, name)
	rt.Call(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))).OK(m.t)
}

func (m *machine) exec(program string, args ...string) string {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), 4*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/usr/bin/env", append([]string{program}, args...)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = m.project, m.env, 5*time.Second
	if m.stdin != "" {
		cmd.Stdin = strings.NewReader(m.stdin)
	}
	out, err := cmd.CombinedOutput()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		m.t.Fatalf("%s %q: %v\n%.3000s", filepath.Base(program), args, err, out)
	}
	return string(out)
}

// run runs each line as the agent's arguments, after some replacements.
func (m *machine) run(lines []string, replacements ...string) {
	m.t.Helper()
	m.stdin = "y\n" // Gemini CLI asks before it updates a skill.
	defer func() { m.stdin = "" }()
	for _, line := range lines {
		m.exec(m.program, strings.Fields(strings.NewReplacer(replacements...).Replace(line))...)
	}
}

// converse gives the agent a prompt and its model some steps, and returns the model's requests.
func (m *machine) converse(prompt string, steps ...step) []string {
	m.t.Helper()
	args := slices.Clone(m.agent.prompt)
	args[slices.Index(args, "PROMPT")] = prompt
	return m.converseBy(args, steps...)
}

func (m *machine) converseBy(args []string, steps ...step) []string {
	m.t.Helper()
	m.model.script(steps)
	if out := m.exec(m.program, args...); !strings.Contains(out, lastWord) || len(m.model.requests()) <= len(steps) {
		m.t.Fatalf("the conversation ended after %d requests:\n%.3000s", len(m.model.requests()), out)
	}
	return m.model.requests()
}
