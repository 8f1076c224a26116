package localdb

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/provision"
)

const (
	superuser  = "skillreg"
	port       = "5432" // only names the socket
	socketName = ".s.PGSQL." + port
	// maxSocketPath is the smallest sun_path among the systems we run on, less its NUL.
	maxSocketPath = 103
	// shortSocketPrefix starts the name of a socket folder outside the data
	// folder. It ignores TMPDIR, which can be too long itself.
	shortSocketPrefix = "/tmp/skillreg-socket-"
)

// folder is the postgres directory of a data folder.
type folder string

func folderIn(dataDir string) folder { return folder(filepath.Join(dataDir, "postgres")) }

func (f folder) ownerLock() string    { return filepath.Join(string(f), "owner.lock") }
func (f folder) runningLock() string  { return filepath.Join(string(f), "running.lock") }
func (f folder) socketRecord() string { return filepath.Join(string(f), "socket-dir") }
func (f folder) home() string         { return filepath.Join(string(f), "home") }
func (f folder) data() string         { return filepath.Join(f.home(), "data") }
func (f folder) pidFile() string      { return filepath.Join(f.data(), "postmaster.pid") }

// Exists reports whether dataDir holds a database.
func Exists(dataDir string) bool {
	major, err := folderIn(dataDir).major()
	return major != 0 || err != nil
}

// InUse reports whether some process supervises dataDir's Postgres.
func InUse(dataDir string) bool {
	if !Exists(dataDir) {
		return false
	}
	owner, err := provision.TryLock(folderIn(dataDir).ownerLock())
	if err == nil {
		owner.Close()
	}
	return errors.Is(err, provision.ErrLocked)
}

// PID returns the process ID that dataDir's Postgres last recorded.
func PID(dataDir string) (int, error) { return folderIn(dataDir).pid() }

func openFolder(dataDir string) (folder, error) {
	if dataDir == "" {
		return "", errors.New("no data folder is set")
	}
	dir, err := filepath.Abs(string(folderIn(dataDir)))
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("make the data folder: %w", err)
	}
	return folder(dir), nil
}

// major returns the Postgres version that made the data, or 0 if there is none.
func (f folder) major() (int, error) {
	text, err := os.ReadFile(filepath.Join(f.data(), "PG_VERSION"))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major <= 0 {
		return 0, fmt.Errorf("%s/PG_VERSION holds %q, which is no version", f.data(), text)
	}
	return major, nil
}

func (f folder) pid() (int, error) {
	text, err := os.ReadFile(f.pidFile())
	if err != nil {
		return 0, err
	}
	first, _, _ := strings.Cut(string(text), "\n")
	pid, err := strconv.Atoi(first)
	if err != nil || pid <= 1 {
		return 0, fmt.Errorf("%s names no process", f.pidFile())
	}
	return pid, nil
}

// chooseSocketDir keeps the socket with the data, out of reach of /tmp
// cleaners and private mounts, unless the path is too long or holds a comma,
// which connection strings take for a list of hosts.
func (f folder) chooseSocketDir(user account) (string, error) {
	f.removeSocketDir()
	dir := f.home()
	if len(filepath.Join(dir, socketName)) > maxSocketPath || strings.ContainsAny(dir, `,"`) {
		var err error
		if dir, err = os.MkdirTemp(filepath.Split(shortSocketPrefix)); err != nil {
			return "", fmt.Errorf("make a folder for the socket: %w", err)
		}
		if err := user.give(dir); err != nil {
			return "", err
		}
	}
	return dir, os.WriteFile(f.socketRecord(), []byte(dir), 0o600)
}

func (f folder) recordedSocketDir() string {
	dir, _ := os.ReadFile(f.socketRecord())
	return string(dir)
}

// removeSocketDir tidies up after a server that no longer runs. What it fails
// to remove does no harm.
func (f folder) removeSocketDir() {
	if dir := f.recordedSocketDir(); strings.HasPrefix(dir, shortSocketPrefix) {
		removeSocket(dir)
		_ = os.Remove(dir)
	}
	_ = os.Remove(f.socketRecord())
}

func removeSocket(dir string) {
	_ = os.Remove(filepath.Join(dir, socketName))
	_ = os.Remove(filepath.Join(dir, socketName+".lock"))
}
