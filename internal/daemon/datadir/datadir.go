// Package datadir says where a daemon keeps its files, so that programs on the same machine
// can find its admin token. Start at [Default] and [FindAdminToken].
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Default returns the data folder to use when none is named.
func Default() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "skillreg"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find the data folder (name one with --data-dir): %w", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "skillreg"), nil
	}
	return filepath.Join(home, ".local", "share", "skillreg"), nil
}

// AdminTokenPath returns the file in which a data folder keeps the admin token.
func AdminTokenPath(dir string) string { return filepath.Join(dir, "admin-token") }

// ReadAdminToken returns a data folder's admin token, or "" if it has none.
func ReadAdminToken(dir string) (string, error) {
	token, err := os.ReadFile(AdminTokenPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(token)), err
}

// WriteAdminToken stores the admin token, durably and for its owner alone.
func WriteAdminToken(dir, token string) error { return writePrivate(AdminTokenPath(dir), token+"\n") }

func writePrivate(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return os.Rename(f.Name(), path)
}
