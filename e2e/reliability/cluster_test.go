package reliability

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/daemon/localdb"
)

// execute runs statements on a connection of their own.
func execute(t *testing.T, url string, statements ...string) {
	t.Helper()
	conn := must(pgx.Connect(t.Context(), url))(t)
	defer conn.Close(t.Context())
	for _, sql := range statements {
		if _, err := conn.Exec(t.Context(), sql); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
}

// value returns the one value of a query.
func value[T any](t *testing.T, url, sql string, args ...any) (result T) {
	t.Helper()
	conn := must(pgx.Connect(t.Context(), url))(t)
	defer conn.Close(t.Context())
	must(0, conn.QueryRow(t.Context(), sql, args...).Scan(&result))(t)
	return result
}

// postgres is a whole server of one test's own.
type postgres struct {
	t   *testing.T
	url string
}

// startPostgres starts a server, once fill has had the chance to supply its data.
func startPostgres(t *testing.T, fill func(dataDir string)) *postgres {
	dir := t.TempDir()
	fill(filepath.Join(dir, "postgres", "home", "data"))
	server := must(localdb.Start(t.Context(), localdb.Options{DataDir: dir}))(t)
	t.Cleanup(func() { must(0, server.Stop(context.Background()))(t) })
	return &postgres{t, server.URL()}
}

func newPostgres(t *testing.T) *postgres { return startPostgres(t, func(string) {}) }

// run runs one of the server's client programs against it.
func (p *postgres) run(program string, args ...string) {
	p.t.Helper()
	bin := value[string](p.t, p.url, `SELECT setting FROM pg_config WHERE name = 'BINDIR'`)
	if out, err := exec.Command(filepath.Join(bin, program), append(args, "--dbname", p.url)...).CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

// newStandby returns a streaming standby.
func (p *postgres) newStandby() *postgres {
	return startPostgres(p.t, func(dataDir string) {
		must(0, os.MkdirAll(filepath.Dir(dataDir), 0o755))(p.t)
		// The standby may run as a user who cannot reach the primary's socket.
		overTCP := &postgres{p.t, newLink(p.t, p.url).url}
		overTCP.run("pg_basebackup", "--pgdata", dataDir, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	})
}

func (p *postgres) await(what, sql string, args ...any) {
	p.t.Helper()
	eventually(p.t, what, func() error {
		if !value[bool](p.t, p.url, sql, args...) {
			return errors.New("not yet")
		}
		return nil
	})
}

// fallBehind lets a standby stream all that its primary has, and then nothing more.
func (p *postgres) fallBehind(primary *postgres) {
	p.t.Helper()
	// A message flushes what asynchronous commits have written.
	written := value[string](p.t, primary.url, `SELECT pg_logical_emit_message(true, '', '')::text`)
	p.await("the standby has caught up", fmt.Sprintf(`SELECT pg_last_wal_replay_lsn() >= '%s'`, written))
	execute(p.t, p.url, `ALTER SYSTEM SET primary_conninfo = ''`, `SELECT pg_reload_conf()`)
	p.await("streaming has stopped", `SELECT NOT EXISTS (SELECT FROM pg_stat_wal_receiver)`)
}

func (p *postgres) promote() { execute(p.t, p.url, `SELECT pg_promote()`) }
