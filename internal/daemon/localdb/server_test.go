package localdb

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

func start(t *testing.T, open func(context.Context, Options) (*Server, error), opts Options) *Server {
	t.Helper()
	s, err := open(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(t, s) })
	return s
}

func stop(t *testing.T, s *Server) {
	t.Helper()
	if err := s.Stop(context.Background()); err != nil {
		t.Error(err)
	}
}

// ask returns the last statement's first value, waiting for a server that is restarting.
func ask(t *testing.T, s *Server, sql string) string {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	conn, err := pgx.Connect(t.Context(), s.URL())
	for ; err != nil && time.Now().Before(deadline); conn, err = pgx.Connect(t.Context(), s.URL()) {
		time.Sleep(50 * time.Millisecond)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return string(results[len(results)-1].Rows[0][0])
}

// The steps share a database because making one durably takes seconds.
func TestLifeOfADataFolder(t *testing.T) {
	t.Parallel()
	closed, err := os.MkdirTemp("/tmp", "closed ") // mode 0700, as /root is
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(closed) })
	opts := Options{DataDir: filepath.Join(closed, "données")}
	s := start(t, Start, opts)
	ask(t, s, "CREATE EXTENSION vector; CREATE TABLE kept AS SELECT '[1,2]'::halfvec v; SELECT 1")
	checkKept := func(s *Server, after string) {
		t.Helper()
		if got := ask(t, s, "SELECT v FROM kept"); got != "[1,2]" {
			t.Errorf("after %s the table holds %s", after, got)
		}
	}

	settings := ask(t, s, `SELECT concat_ws('|', current_setting('fsync'), current_setting('listen_addresses'),
		current_setting('server_encoding'), datcollate, current_setting('jit')) FROM pg_database WHERE datname = 'postgres'`)
	if settings != "on||UTF8|C|off" {
		t.Errorf("settings are %s", settings)
	}
	for _, dir := range []string{closed, opts.DataDir, s.socketDir} {
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s is open to others (%v)", dir, err)
		}
	}

	if _, err := Start(t.Context(), opts); !errors.Is(err, ErrInUse) {
		t.Errorf("a second start gave %v", err)
	}
	guest := start(t, Attach, opts)
	checkKept(guest, "attaching")
	stop(t, guest)
	checkKept(s, "a guest's leaving")

	killed, err := PID(opts.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(killed, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	checkKept(s, "a kill")
	if pid, _ := PID(opts.DataDir); pid == killed {
		t.Error("Postgres was not restarted")
	}

	// Where there is no parent-death signal, a killed daemon leaves this behind.
	s.quit()
	<-s.done
	s.owner.Close()
	s.stop.Do(func() {})
	heir := start(t, Start, opts)
	<-s.current.exited
	checkKept(heir, "an orphan")
	stop(t, heir)

	// After a reboot, the recorded ID may be some other live process's.
	if err := os.WriteFile(s.folder.pidFile(), fmt.Appendf(nil, "%d\n", os.Getpid()), 0o600); err != nil {
		t.Fatal(err)
	}
	checkKept(start(t, Attach, opts), "a stale pid file")
}

func TestLongPathAfterAKilledFirstStart(t *testing.T) {
	t.Parallel()
	opts := Options{DataDir: filepath.Join(t.TempDir(), strings.Repeat("deep,", 30)), Throwaway: true}
	if err := os.MkdirAll(filepath.Join(opts.DataDir, "postgres/home/data.new/base"), 0o700); err != nil {
		t.Fatal(err)
	}
	if Exists(opts.DataDir) {
		t.Error("half a database counts as one")
	}
	s := start(t, Start, opts)
	if got := ask(t, start(t, Attach, opts), "SELECT 1"); got != "1" || !Exists(opts.DataDir) {
		t.Errorf("got %s", got)
	}
	stop(t, s)
	if _, err := os.Stat(s.socketDir); err == nil {
		t.Errorf("%s was left behind", s.socketDir)
	}
}

func TestProgramsMatchTheDataFolder(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	write("bin/pg_config", fmt.Sprintf("#!/bin/sh\nprintf '%[1]s/bin\\n%[1]s/share\\nPostgreSQL 97.2\\n'", dir))
	write("bin/initdb", "")
	write("bin/micromamba", "#!/bin/sh\necho \"asked for $*\"; exit 1")
	t.Setenv("PATH", filepath.Join(dir, "bin"))
	opts := Options{CacheDir: filepath.Join(dir, "cache"), Log: slog.New(slog.DiscardHandler)}

	for _, c := range []struct {
		vector string
		major  int
		want   string
	}{
		{"0.8.1", 0, dir + "/bin"},
		{"0.10.0", 97, dir + "/bin"},
		{"0.7.4", 97, "conda-forge postgresql=97 pgvector"},
		{"0.8.1", 96, "conda-forge postgresql=96 pgvector"},
	} {
		write("share/extension/vector.control", "default_version = '"+c.vector+"'\n")
		bin, err := findPrograms(t.Context(), opts, account{}, c.major)
		if got := fmt.Sprint(bin, err); !strings.Contains(got, c.want) {
			t.Errorf("pgvector %s, data of version %d: got %s, want %s", c.vector, c.major, got, c.want)
		}
	}

	// A cache for another machine cannot lean on this one's Postgres.
	write("postgres/home/data/PG_VERSION", "97\n")
	opts.DataDir = dir
	if err := errors.Join(os.Chmod(dir, 0o755), os.Chmod(filepath.Dir(dir), 0o755)); err != nil {
		t.Fatal(err)
	}
	if err := Download(t.Context(), opts); !strings.Contains(fmt.Sprint(err), "conda-forge postgresql=97 pgvector") {
		t.Errorf("Download gave %v, want it to ask conda-forge", err)
	}
}

func TestCheckSpace(t *testing.T) {
	s := &Server{folder: folder(t.TempDir()), reserve: 1}
	if err := s.CheckSpace(); err != nil {
		t.Errorf("above the reserve: %v", err)
	}
	s.reserve = math.MaxInt64
	if err := s.CheckSpace(); !errors.Is(err, fault.ErrExhausted) {
		t.Errorf("below the reserve: %v", err)
	}
}
