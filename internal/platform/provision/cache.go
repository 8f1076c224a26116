// Package provision gets the programs and model files that registryd needs into a cache
// folder. Start at [Cache.Install] and [Cache.ModelFile].
//
// Every step may run in several processes at once, may be killed at any point,
// and needs no network once it has finished.
package provision

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// SystemCacheDir is the cache folder of root. It lies outside root's home
// because Postgres runs as another user, who has to reach its programs.
const SystemCacheDir = "/var/cache/skillreg"

// DefaultCacheDir returns $REGISTRYD_CACHE_DIR, or else this user's cache folder.
func DefaultCacheDir() string {
	if dir := os.Getenv("REGISTRYD_CACHE_DIR"); dir != "" {
		return dir
	}
	if dir := os.Getenv("XDG_CACHE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "skillreg")
	}
	dir, err := os.UserCacheDir()
	if err != nil || os.Geteuid() == 0 {
		return SystemCacheDir
	}
	return filepath.Join(dir, "skillreg")
}

// Cache is a folder of things that can be fetched again.
type Cache struct {
	// Dir is the folder. Empty means [DefaultCacheDir].
	Dir string
	// Progress, when set, receives lines for a person who is waiting.
	Progress io.Writer
}

// Path returns the absolute path of name in the cache.
func (c Cache) Path(name string) string {
	dir := c.Dir
	if dir == "" {
		dir = DefaultCacheDir()
	}
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return filepath.Join(dir, filepath.FromSlash(name))
}

// completeMarker is written last. Folders are built in place, not renamed into
// it, because conda and Python environments record their own path.
const completeMarker = ".complete"

// Folder returns the folder called name, calling build to fill it unless an
// earlier call finished. The folder does not exist when build starts.
//
// Commands that build runs should inherit lock, so that one which outlives a
// killed parent keeps the next attempt out until it ends.
func (c Cache) Folder(ctx context.Context, name string, build func(dir string, lock *os.File) error) (string, error) {
	dir := c.Path(name)
	marker := filepath.Join(dir, completeMarker)
	err := c.once(ctx, dir, marker, func(lock *os.File) error {
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		if err := build(dir, lock); err != nil {
			return errors.Join(err, os.RemoveAll(dir))
		}
		if err := flush(dir); err != nil {
			return err
		}
		return os.WriteFile(marker, nil, 0o644)
	})
	return dir, err
}

// File returns the path of the file called name, calling write to make it unless an earlier call
// finished. write is given another path, so the file appears whole or not at all.
func (c Cache) File(ctx context.Context, name string, write func(partial string) error) (string, error) {
	path := c.Path(name)
	return path, c.once(ctx, path, path, func(*os.File) error {
		partial := path + ".partial"
		defer os.Remove(partial)
		if err := write(partial); err != nil {
			return err
		}
		return os.Rename(partial, path)
	})
}

// once runs create under path's lock, unless proof exists. A finished cache is
// only read, so it may be mounted read-only.
func (c Cache) once(ctx context.Context, path, proof string, create func(lock *os.File) error) error {
	if exists(proof) {
		return nil
	}
	if err := mkdirPublic(filepath.Dir(path)); err != nil {
		return fmt.Errorf("make the cache folder (REGISTRYD_CACHE_DIR names another): %w", err)
	}
	lock, err := TryLock(path + ".lock")
	if errors.Is(err, ErrLocked) {
		c.say("Waiting for another process to fetch %s", filepath.Base(path))
		lock, err = Lock(ctx, path+".lock")
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	if exists(proof) {
		return nil
	}
	return create(lock)
}

func (c Cache) say(format string, args ...any) {
	if c.Progress != nil {
		fmt.Fprintf(c.Progress, format+"\n", args...)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// mkdirPublic makes the missing folders of dir readable by all, whatever the
// umask. It leaves folders that exist as they are.
func mkdirPublic(dir string) error {
	if exists(dir) {
		return nil
	}
	if err := mkdirPublic(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(dir, 0o755)
}
