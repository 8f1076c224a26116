// Package localdb runs a private Postgres with pgvector under a data folder. Start at [Start].
//
// The folder's postgres directory holds:
//
//	owner.lock    held by the one process that supervises the server
//	running.lock  inherited by every Postgres process, so held while any lives
//	socket-dir    where the socket is
//	home/         owned by the user that Postgres runs as: data/, and the socket
//
// Postgres listens on no port, and only on a socket in a folder of mode 0700. To look inside:
//
//	psql -h "$(cat DATA/postgres/socket-dir)" -U skillreg postgres
package localdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/skillreg/skillreg/internal/platform/provision"
)

// Options say where and how the private Postgres runs. Only DataDir is required.
type Options struct {
	// DataDir is the daemon's data folder, and CacheDir holds downloaded programs.
	DataDir, CacheDir string
	Log               *slog.Logger
	// Progress receives lines for a person who is waiting for a first start.
	Progress io.Writer
	// Reserve is the free space, in bytes, below which [Server.CheckSpace]
	// fails. Zero means [DefaultReserve], and a negative value none.
	Reserve int64
	// Throwaway gives up durability for speed. It is for tests.
	Throwaway bool
}

// ErrInUse says that another process supervises the data folder's Postgres.
var ErrInUse = errors.New("in use by another registryd")

// ownerGrace lets a process that is just exiting give up the data folder.
const ownerGrace = 2 * time.Second

// Server is a running Postgres.
type Server struct {
	folder    folder
	socketDir string
	reserve   int64

	// The fields below are unset when another process supervises the server.
	log      *slog.Logger
	owner    *os.File
	launcher *launcher
	quit     context.CancelFunc
	done     chan struct{} // closed when supervise returns
	current  *process      // supervise's until done is closed
	stop     sync.Once
}

// Start installs, initialises and starts Postgres, as far as each is needed,
// and restarts it whenever it dies. ctx bounds the start alone.
func Start(ctx context.Context, opts Options) (*Server, error) {
	f, err := openFolder(opts.DataDir)
	if err != nil {
		return nil, err
	}
	wait, cancel := context.WithTimeout(ctx, ownerGrace)
	defer cancel()
	owner, err := provision.Lock(wait, f.ownerLock())
	if errors.Is(err, provision.ErrLocked) {
		return nil, fmt.Errorf("data folder %s is %w; stop that one or choose another --data-dir", opts.DataDir, ErrInUse)
	}
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	return startOwned(ctx, opts, f, owner)
}

// Attach reaches the Postgres of the daemon that is using the data folder, or
// starts it if there is none. Stop stops it only in the second case.
func Attach(ctx context.Context, opts Options) (*Server, error) {
	f, err := openFolder(opts.DataDir)
	if err != nil {
		return nil, err
	}
	for {
		owner, err := provision.TryLock(f.ownerLock())
		if err == nil {
			return startOwned(ctx, opts, f, owner)
		}
		if !errors.Is(err, provision.ErrLocked) {
			return nil, fmt.Errorf("lock the data folder: %w", err)
		}
		socketDir := f.recordedSocketDir()
		if socketDir != "" && ping(ctx, socketDir) == nil {
			return &Server{folder: f, socketDir: socketDir, reserve: cmp.Or(opts.Reserve, DefaultReserve)}, nil
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, fmt.Errorf("wait for the Postgres of the registryd that is using %s: %w", opts.DataDir, err)
		}
	}
}

func startOwned(ctx context.Context, opts Options, f folder, owner *os.File) (_ *Server, err error) {
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	s := &Server{
		folder: f, reserve: cmp.Or(opts.Reserve, DefaultReserve),
		log: opts.Log, owner: owner, done: make(chan struct{}),
	}
	defer func() {
		if err != nil {
			s.release()
			err = fmt.Errorf("private Postgres: %w", err)
		}
	}()
	if s.launcher, err = prepare(ctx, opts, f); err != nil {
		return nil, err
	}
	s.socketDir = s.launcher.socketDir
	if s.current, err = s.launcher.launch(ctx); err != nil {
		return nil, err
	}
	life, quit := context.WithCancel(context.WithoutCancel(ctx))
	s.quit = quit
	go s.supervise(life)
	return s, nil
}

// URL is the connection string. It holds no secret, as the permissions of the
// socket's folder decide who connects, and it outlasts restarts of Postgres.
func (s *Server) URL() string { return connString(s.socketDir) }

func connString(socketDir string) string {
	query := url.Values{"host": {socketDir}, "port": {port}, "sslmode": {"disable"}}
	// libpq does not read + as a space.
	return "postgres://" + superuser + "@/postgres?" + strings.ReplaceAll(query.Encode(), "+", "%20")
}

func (s *Server) supervise(ctx context.Context) {
	defer close(s.done)
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.current.exited:
		}
		s.log.Error("Postgres stopped; restarting it", "error", s.current.failure())
		for delay := 100 * time.Millisecond; ; delay = min(2*delay, 10*time.Second) {
			if sleep(ctx, delay) != nil {
				return
			}
			next, err := s.launcher.launch(ctx)
			if err == nil {
				s.current = next
				s.log.Info("Postgres is back")
				break
			}
			if ctx.Err() == nil {
				s.log.Error("Postgres did not start; trying again", "error", err)
			}
		}
	}
}

// Stop shuts Postgres down cleanly. If ctx ends first it stops Postgres at
// once, which loses nothing but makes the next start replay the log.
func (s *Server) Stop(ctx context.Context) error {
	if s.owner == nil {
		return nil
	}
	var err error
	s.stop.Do(func() {
		s.quit()
		<-s.done
		s.current.signal(syscall.SIGINT)
		select {
		case <-s.current.exited:
		case <-ctx.Done():
			s.current.abort()
			err = fmt.Errorf("shut Postgres down cleanly: %w", ctx.Err())
		}
		s.release()
	})
	return err
}

func (s *Server) release() {
	if s.launcher != nil {
		s.folder.removeSocketDir()
	}
	s.owner.Close()
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
