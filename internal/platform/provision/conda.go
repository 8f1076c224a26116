package provision

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Env is a set of conda-forge packages that are installed together.
type Env struct {
	// Name labels the set's folder.
	Name string
	// Specs are conda match specifications, such as "postgresql=18".
	Specs []string
}

// folder depends on the specs, so that a new pin never reuses an old install.
func (e Env) folder() string {
	sum := sha256.Sum256([]byte(strings.Join(e.Specs, "\n")))
	return fmt.Sprintf("programs/%s-%x", e.Name, sum[:4])
}

// Installed reports whether [Cache.Install] would find env in place.
func (c Cache) Installed(env Env) bool {
	return exists(filepath.Join(c.Path(env.folder()), completeMarker))
}

// Install returns the prefix that holds env's packages, with bin and lib under it.
func (c Cache) Install(ctx context.Context, env Env) (string, error) {
	what := strings.Join(env.Specs, ", ")
	prefix, err := c.Folder(ctx, env.folder(), func(prefix string, lock *os.File) error {
		installer, err := c.installer(ctx)
		if err != nil {
			return err
		}
		c.say("Installing %s from conda-forge into %s", what, prefix)
		defer c.heartbeat()()
		if err := create(ctx, installer, prefix, env.Specs, lock); err != nil {
			return err
		}
		return makeReadable(prefix)
	})
	if err != nil {
		return "", fmt.Errorf("install %s: %w", what, err)
	}
	return prefix, nil
}

func create(ctx context.Context, installer, prefix string, specs []string, lock *os.File) error {
	// A package cache of the install's own costs a second download of shared
	// libraries, but one left half unpacked by a kill can never be picked up.
	scratch := prefix + ".scratch"
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(scratch, "pkgs"), 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	cmd := exec.CommandContext(ctx, installer, append(args, specs...)...)
	cmd.Env = append(os.Environ(),
		"MAMBA_ROOT_PREFIX="+scratch,
		"CONDA_PKGS_DIRS="+filepath.Join(scratch, "pkgs"),
		"XDG_CACHE_HOME="+scratch,
		"CONDA_REGISTER_ENVS=false",
	)
	if !exists(os.Getenv("HOME")) {
		cmd.Env = append(cmd.Env, "HOME="+scratch) // service accounts often have none
	}
	cmd.ExtraFiles = []*os.File{lock}
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		const keep = 2000
		return fmt.Errorf("%s: %w\n%s", filepath.Base(installer), err, out[max(0, len(out)-keep):])
	}
	return nil
}

// heartbeat shows that a silent installer is still at work, until stop is called.
func (c Cache) heartbeat() (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	began := time.Now()
	go func() {
		defer close(done)
		for {
			select {
			case <-quit:
				return
			case <-time.After(5 * time.Second):
				c.say("  still installing (%s)", time.Since(began).Round(time.Second))
			}
		}
	}()
	return func() { close(quit); <-done }
}

// makeReadable undoes a strict umask, so that the user whom Postgres runs as
// can use what root installed.
func makeReadable(prefix string) error {
	return filepath.WalkDir(prefix, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		mode := info.Mode().Perm()
		owner := mode & 0o500
		if want := mode | owner>>3 | owner>>6; want != mode {
			return os.Chmod(path, want)
		}
		return nil
	})
}
