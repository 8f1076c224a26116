package registrytest

import (
	"net/http"
	"net/http/cgi" //nolint:gosec // It runs git's own server, for tests on loopback.
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skillreg/skillreg/internal/daemon"
)

// Repository is a git repository that git's own server serves over HTTP on loopback.
type Repository struct {
	t        testing.TB
	Dir, URL string
	// Downloads counts the requests for objects.
	Downloads atomic.Int32
	// Intercept, if set, sees each request first, and reports whether it has answered it.
	Intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

// NewRepository returns a repository with no commit.
func NewRepository(t testing.TB) *Repository {
	t.Helper()
	root := t.TempDir()
	r := &Repository{t: t, Dir: filepath.Join(root, "skills.git")}
	Call(0, os.Mkdir(r.Dir, 0o755)).OK(t)
	r.Git("init", "--quiet", "--initial-branch=main")
	backend := &cgi.Handler{
		Path: Call(exec.LookPath("git")).OK(t), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if intercept := r.Intercept.Load(); intercept != nil && (*intercept)(w, req) {
			return
		}
		if req.Method == http.MethodPost {
			r.Downloads.Add(1)
		}
		backend.ServeHTTP(w, req)
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL + "/skills.git"
	return r
}

// Git runs git in the repository, and returns what it prints.
func (r *Repository) Git(args ...string) string {
	r.t.Helper()
	options := []string{"-C", r.Dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}
	cmd := exec.CommandContext(r.t.Context(), "git", append(options, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Commit writes files, removes those whose content is empty, and returns the new
// commit. A file that starts with #! is executable.
func (r *Repository) Commit(files map[string]string) string {
	r.t.Helper()
	for name, content := range files {
		at, mode := filepath.Join(r.Dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if Call(0, os.RemoveAll(at)).OK(r.t); content != "" {
			Call(0, os.MkdirAll(filepath.Dir(at), 0o755)).OK(r.t)
			Call(0, os.WriteFile(at, []byte(content), mode)).OK(r.t)
		}
	}
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message=change")
	return r.Git("rev-parse", "HEAD")
}

// SkillMD returns a SKILL.md.
func SkillMD(name, instructions string) string {
	return "---\nname: " + name + "\ndescription: Does " + name + ".\n---\n" + instructions
}

// Allow lets the daemon reach the URLs under some prefixes, and no others.
func Allow(prefixes ...string) Option {
	return func(config *daemon.Config) { config.OutboundAllow = prefixes }
}
