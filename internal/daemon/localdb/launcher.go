package localdb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/skillreg/skillreg/internal/platform/provision"
)

// fixedSettings go on the command line, where no configuration file overrides them.
var fixedSettings = []string{
	"listen_addresses=", "port=" + port, "unix_socket_permissions=0700",
	"fsync=on", "synchronous_commit=on", "full_page_writes=on",
	"log_destination=stderr", "logging_collector=off", "log_line_prefix=", "lc_messages=C",
}

var throwawaySettings = []string{
	"fsync=off", "full_page_writes=off", "max_connections=1000", "shared_buffers=256MB",
	"wal_level=minimal", "max_wal_senders=0",
}

// leftoverTimeout bounds the wait for an earlier Postgres to finish its last checkpoint.
const leftoverTimeout = 2 * time.Minute

// launcher starts Postgres programs on one data folder.
type launcher struct {
	folder    folder
	bin       string
	user      account
	socketDir string
	throwaway bool
	log       *slog.Logger
}

// prepare leaves the folder initialised, with no Postgres running on it.
func prepare(ctx context.Context, opts Options, f folder) (*launcher, error) {
	user, err := f.account()
	if err != nil {
		return nil, err
	}
	l := &launcher{folder: f, user: user, throwaway: opts.Throwaway, log: opts.Log}
	running, err := l.clearLeftovers(ctx)
	if err != nil {
		return nil, err
	}
	defer running.Close()

	major, err := f.major()
	if err != nil {
		return nil, err
	}
	if l.bin, err = findPrograms(ctx, opts, user, major); err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(f.home(), 0o700), os.Chmod(f.home(), 0o700), user.give(f.home())); err != nil {
		return nil, err
	}
	if major == 0 {
		if opts.Progress != nil {
			fmt.Fprintf(opts.Progress, "Creating a database in %s\n", f)
		}
		if err := l.initialise(ctx, running); err != nil {
			return nil, err
		}
	}
	// Copying a data folder can widen its mode, and Postgres then refuses it.
	if err := os.Chmod(f.data(), 0o700); err != nil {
		return nil, err
	}
	l.socketDir, err = f.chooseSocketDir(user)
	return l, err
}

// clearLeftovers stops a Postgres that outlived its daemon, waits for the
// children of a killed one, and returns running.lock.
func (l *launcher) clearLeftovers(ctx context.Context) (*os.File, error) {
	ctx, cancel := context.WithTimeout(ctx, leftoverTimeout)
	defer cancel()
	asked := false
	for {
		running, err := provision.TryLock(l.folder.runningLock())
		if err == nil {
			// No Postgres process lives. Left to judge the file itself, Postgres
			// would be fooled by a zombie or by a process that got the same ID.
			if err := os.Remove(l.folder.pidFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
				running.Close()
				return nil, err
			}
			return running, nil
		}
		if !errors.Is(err, provision.ErrLocked) {
			return nil, err
		}
		// Only the postmaster listens, so an answer proves that the ID is still its own.
		if pid, err := l.folder.pid(); err == nil && !asked && listening(ctx, l.folder.recordedSocketDir()) {
			l.log.Info("stopping a Postgres that an earlier registryd left running", "pid", pid)
			asked = syscall.Kill(pid, syscall.SIGINT) == nil
		}
		if err := sleep(ctx, 50*time.Millisecond); err != nil {
			return nil, fmt.Errorf("an earlier Postgres still has %s open: %w", l.folder.runningLock(), err)
		}
	}
}

// launch starts the server and waits until it takes connections.
func (l *launcher) launch(ctx context.Context) (*process, error) {
	running, err := l.clearLeftovers(ctx)
	if err != nil {
		return nil, err
	}
	defer running.Close()
	removeSocket(l.socketDir)

	socketDir := l.socketDir
	if socketDir == l.folder.home() {
		socketDir = l.homeInChild()
	}
	args := []string{"-D", filepath.Join(l.homeInChild(), "data"), "-k", `"` + socketDir + `"`}
	for _, setting := range fixedSettings {
		args = append(args, "-c", setting)
	}
	if l.throwaway {
		for _, setting := range throwawaySettings {
			args = append(args, "-c", setting)
		}
	}
	p, err := l.run(running, "postgres", args)
	if err != nil {
		return nil, err
	}
	// There is no deadline of our own: replaying the log takes as long as it takes.
	for ping(ctx, l.socketDir) != nil {
		select {
		case <-p.exited:
			return nil, p.failure()
		case <-ctx.Done():
			p.abort()
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return p, nil
}

// homeInChild is the path by which Postgres reaches its home.
//
// Under root the way there is usually closed to Postgres's user, as /root is.
// So it inherits the open folder and goes through /proc, which grants that one
// folder and needs neither a capability nor a change to the folders above.
func (l *launcher) homeInChild() string {
	if runtime.GOOS == "linux" && !l.user.canEnter(l.folder.home()) {
		return "/proc/self/fd/3"
	}
	return l.folder.home()
}

func (l *launcher) run(running *os.File, program string, args []string) (*process, error) {
	home, err := os.Open(l.folder.home())
	if err != nil {
		return nil, err
	}
	defer home.Close()
	cmd := exec.Command(filepath.Join(l.bin, program), args...) //nolint:noctx // the server outlives the context that starts it
	cmd.Dir = "/"
	// The daemon's environment holds secrets, and PG* variables would override us.
	cmd.Env = []string{"PATH=" + l.bin + ":/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}
	cmd.ExtraFiles = []*os.File{home, running}
	// In a group of its own, Postgres is spared the Ctrl-C that makes the daemon drain.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: l.user.credential(), Setpgid: true}
	stopWithParent(cmd.SysProcAttr)
	return startProcess(cmd, l.log)
}

func ping(ctx context.Context, socketDir string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	conn, err := pgconn.Connect(ctx, connString(socketDir))
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

func listening(ctx context.Context, socketDir string) bool {
	if socketDir == "" {
		return false
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", filepath.Join(socketDir, socketName))
	if err == nil {
		conn.Close()
	}
	return err == nil
}
