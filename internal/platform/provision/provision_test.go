package provision

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func serve(t *testing.T, path string, handle func(call int32, w http.ResponseWriter)) (*httptest.Server, *atomic.Int32) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != path {
			http.NotFound(w, r)
			return
		}
		handle(calls.Add(1), w)
	}))
	t.Cleanup(server.Close)
	return server, &calls
}

func TestMicromambaIsVerified(t *testing.T) {
	const program = "#!/bin/sh\necho ran\n"
	server, _ := serve(t, "/1.0-0/micromamba-linux-64", func(_ int32, w http.ResponseWriter) { fmt.Fprint(w, program) })
	pinned := func(content string) release {
		return release{server.URL, "1.0-0", map[string]build{"linux/amd64": {"linux-64", sum(content)}}}
	}
	cache := Cache{Dir: t.TempDir()}

	if _, err := cache.fetchMicromamba(t.Context(), pinned("another"), "linux/amd64"); err == nil ||
		!strings.Contains(err.Error(), "checksum") {
		t.Fatalf("got %v, want a checksum failure", err)
	}
	if left, _ := filepath.Glob(cache.Path("programs/*/*")); len(left) != 1 || filepath.Ext(left[0]) != ".lock" {
		t.Errorf("a refused download left %v", left)
	}
	if _, err := cache.fetchMicromamba(t.Context(), pinned(program), "plan9/386"); err == nil ||
		!strings.Contains(err.Error(), "plan9/386") {
		t.Errorf("got %v, want the system named", err)
	}
	path, err := cache.fetchMicromamba(t.Context(), pinned(program), "linux/amd64")
	if err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(path).Output(); string(out) != "ran\n" {
		t.Errorf("the download printed %q, %v", out, err)
	}
}

func TestModelFileIsFetchedOnce(t *testing.T) {
	server, calls := serve(t, "/org/model/resolve/abc/onnx/m.onnx", func(call int32, w http.ResponseWriter) {
		w.Header().Set("Content-Length", "7")
		if call == 1 {
			fmt.Fprint(w, "wei") // the link breaks
			return
		}
		fmt.Fprint(w, "weights")
	})
	t.Setenv("HF_ENDPOINT", server.URL+"/")
	cache := Cache{Dir: t.TempDir()}
	fetch := func() {
		path, err := cache.ModelFile(t.Context(), "org/model", "abc", "onnx/m.onnx", sum("weights"))
		if got, _ := os.ReadFile(path); err != nil || string(got) != "weights" {
			t.Errorf("got %q, %v", got, err)
		}
	}
	var racers sync.WaitGroup
	for range 4 {
		racers.Go(fetch)
	}
	racers.Wait()
	if calls.Load() != 2 {
		t.Errorf("%d requests, want the broken one and one more", calls.Load())
	}
	if _, err := cache.ModelFile(t.Context(), "org/model", "abc", "absent", sum("")); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("got %v, want the status", err)
	}
	server.Close()
	fetch()
}

func TestInstall(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	bin := t.TempDir()
	installer := func(script string) {
		if err := os.WriteFile(filepath.Join(bin, "micromamba"), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	var progress strings.Builder
	cache := Cache{Dir: filepath.Join(t.TempDir(), "cache"), Progress: &progress}
	env := Env{Name: "tool", Specs: []string{"tool=1"}}

	installer("echo nothing provides tool; exit 1")
	if _, err := cache.Install(t.Context(), env); err == nil || !strings.Contains(err.Error(), "nothing provides tool") {
		t.Fatalf("got %v, want the installer's complaint", err)
	}

	// What a killed install leaves must be cleared: this installer fails if its prefix exists.
	if err := os.MkdirAll(cache.Path(env.folder()+"/half"), 0o755); err != nil || cache.Installed(env) {
		t.Fatalf("half an install counts as whole (%v)", err)
	}
	installer(`mkdir "$5" && echo "$@" > "$5/args"`)
	prefix, err := cache.Install(t.Context(), env)
	if err != nil {
		t.Fatal(err)
	}
	args, _ := os.ReadFile(filepath.Join(prefix, "args"))
	if !strings.HasSuffix(string(args), "--override-channels --channel conda-forge tool=1\n") ||
		!strings.Contains(progress.String(), "tool=1") {
		t.Errorf("ran with %q and said %q", args, &progress)
	}
	for _, path := range []string{cache.Dir, filepath.Dir(prefix), prefix, filepath.Join(prefix, "args")} {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o004 == 0 {
			t.Errorf("other users cannot read %s (%v)", path, err)
		}
	}

	installer("exit 1")
	if _, err := cache.Install(t.Context(), env); err != nil {
		t.Errorf("a second install ran the installer: %v", err)
	}
	if cache.Installed(Env{Name: "tool", Specs: []string{"tool=2"}}) {
		t.Error("a new pin reuses the old install")
	}
}

func TestLockLastsWhileAChildHoldsIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	lock, err := TryLock(path)
	if err != nil {
		t.Fatal(err)
	}
	child := exec.Command("sleep", "600")
	child.ExtraFiles = []*os.File{lock}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	lock.Close()
	if _, err := TryLock(path); !errors.Is(err, ErrLocked) {
		t.Errorf("got %v while the child lives", err)
	}
	_ = child.Process.Kill()
	_ = child.Wait()
	if lock, err = Lock(t.Context(), path); err != nil {
		t.Fatal(err)
	}
	lock.Close()
}

func TestDefaultCacheDir(t *testing.T) {
	t.Setenv("REGISTRYD_CACHE_DIR", "")
	t.Setenv("XDG_CACHE_HOME", "/xdg")
	if got := DefaultCacheDir(); got != "/xdg/skillreg" {
		t.Errorf("with XDG_CACHE_HOME: %s", got)
	}
	t.Setenv("REGISTRYD_CACHE_DIR", "/chosen")
	if got := DefaultCacheDir(); got != "/chosen" {
		t.Errorf("with REGISTRYD_CACHE_DIR: %s", got)
	}
}
