package reliability

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testdb"
	"github.com/skillreg/skillreg/internal/testing/testenv"
)

// command runs registryd to its end with a daemon's settings, and returns what it printed.
func (d *daemon) command(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	defer cancel()
	out, err := d.prepare(ctx, args...).CombinedOutput()
	return string(out), err
}

// works checks a database with the doctor, two daemons started together, racing
// publishes and an export.
func works(t *testing.T, database string, args ...string) {
	t.Helper()
	args = append(args, "--database-url", database)
	replicas := []*daemon{newDaemon(t, args...), newDaemon(t, args...)}
	replicas[0].launch()
	replicas[1].start()
	replicas[0].awaitReady()
	var publishers sync.WaitGroup
	for p := range 10 {
		publishers.Go(func() {
			for i := range 10 {
				request := rt.Inline(namespace, fmt.Sprint("tea-", p%3), "Brews a pot of tea.", fmt.Sprint(p, " ", i))
				if _, err := replicas[p%2].PublishSkill(t.Context(), request); err != nil {
					t.Errorf("a publish: %v", err)
					return
				}
			}
		})
	}
	publishers.Wait()
	for _, d := range replicas {
		found := must(d.SearchSkills(t.Context(), &pb.SearchSkillsRequest{Namespace: namespace, Query: "brew tea"}))(t)
		if len(found.GetResults()) != 3 || strings.Contains(d.output.String(), "level=ERROR") ||
			strings.Contains(d.output.String(), "SQLSTATE") {
			t.Errorf("a search found %v, and the log has:\n%s", found, d.output)
		}
	}
	for _, args := range [][]string{{"doctor"}, {"export", filepath.Join(t.TempDir(), "export.zip")}} {
		if out, err := replicas[0].command(args...); err != nil {
			t.Errorf("%s: %v\n%s", args[0], err, out)
		}
	}
	for _, d := range replicas {
		d.stop()
	}
}

const noModel = "--embedding-model=none"

func setDefault(t *testing.T, database, setting string) {
	execute(t, database, "ALTER DATABASE "+value[string](t, database, `SELECT current_database()`)+" SET "+setting)
}

func TestServerDefaultsThatAreOverridden(t *testing.T) {
	parallel(t)
	for _, setting := range []string{
		"default_transaction_isolation = 'repeatable read'", "default_transaction_isolation = 'serializable'", "lock_timeout = '1ms'",
	} {
		t.Run(setting, func(t *testing.T) {
			database := testdb.Empty(t)
			setDefault(t, database, setting)
			works(t, database, noModel)
		})
	}
}

var remedySQL = regexp.MustCompile(`run in this database: (.*)`)

func TestStartAndDoctorNameTheCauseAndARemedyThatWorks(t *testing.T) {
	parallel(t)
	for name, tt := range map[string]struct {
		arrange []string
		cause   string
	}{
		"pgvector off the search path": {
			[]string{`CREATE SCHEMA extensions`, `CREATE EXTENSION vector SCHEMA extensions`}, "is in schema extensions",
		},
		"another program's tokens":        {[]string{`CREATE TABLE tokens (id serial)`}, "the registry's names: tokens"},
		"another program's list of steps": {[]string{`CREATE TABLE schema_versions (name text)`}, "the registry's names: schema_versions"},
	} {
		t.Run(name, func(t *testing.T) {
			database := testdb.Empty(t)
			execute(t, database, tt.arrange...)
			remedy := remedySQL.FindStringSubmatch(refused(t, database, tt.cause, "run in this database"))
			execute(t, database, remedy[1])
			works(t, database, noModel)
		})
	}
	t.Run("read-only", func(t *testing.T) {
		database := testdb.Empty(t)
		setDefault(t, database, "default_transaction_read_only = on")
		refused(t, database, "default_transaction_read_only is on", "Turn that off")
	})
	t.Run("standby", func(t *testing.T) {
		refused(t, newPostgres(t).newStandby().url, "standby", "--database-url at the primary")
	})
}

// refused checks that a start and the doctor both fail with a cause and a remedy,
// and returns what the start said.
func refused(t *testing.T, database, cause, remedy string) (out string) {
	t.Helper()
	d := newDaemon(t, "--database-url", database, noModel)
	for _, args := range [][]string{{"doctor"}, nil} {
		var err error
		if out, err = d.command(args...); err == nil || !strings.Contains(out, cause) || !strings.Contains(out, remedy) {
			t.Fatalf("registryd %s gave %v, want %q and %q:\n%s", args, err, cause, remedy, out)
		}
	}
	return out
}

// A managed Postgres has an administrator who is no superuser, and Azure's lets
// nobody else so much as ask for an extension that exists.
func TestDocumentedSetUpOnAManagedServer(t *testing.T) {
	parallel(t)
	server := newPostgres(t)
	as := func(user, database string) string {
		u := must(url.Parse(server.url))(t)
		u.User, u.Path = url.User(user), "/"+database
		return u.String()
	}
	// The documented role has the name of this server's superuser.
	manual := strings.ReplaceAll(string(must(os.ReadFile("../../docs/guides/run-in-production.md"))(t)), "skillreg", "app")
	setUp := regexp.MustCompile("(?s)```sql\n(CREATE ROLE.*?)\\\\connect app\n(.*?)```").FindStringSubmatch(manual)
	execute(t, server.url, `CREATE ROLE manager LOGIN CREATEROLE CREATEDB`)
	execute(t, as("manager", "postgres"), strings.Split(strings.TrimSpace(setUp[1]), "\n")...)
	execute(t, as("skillreg", "app"), setUp[2],
		`CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'only administrators may'; END $$`,
		`CREATE EVENT TRIGGER refuse ON ddl_command_start WHEN TAG IN ('CREATE EXTENSION') EXECUTE FUNCTION refuse()`)
	works(t, as("app", "app"), noModel)
}

// newPgBouncer returns the URL of a database through PgBouncer in transaction mode.
func newPgBouncer(t *testing.T, database string) string {
	direct := must(url.Parse(newLink(t, database).url))(t)
	password, _ := direct.User.Password()
	address := freeAddress()
	_, port, _ := net.SplitHostPort(address)
	settings := fmt.Sprintf("[databases]\npooled = host=%s port=%s dbname=%s user=%s password=%s\n"+
		"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %s\nunix_socket_dir =\nauth_type = any\n"+
		"pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n",
		direct.Hostname(), direct.Port(), direct.Path[1:], direct.User.Username(), cmp.Or(password, "unused"), port)
	if os.Geteuid() == 0 {
		settings += "user = nobody\n"
	}
	file := filepath.Join(t.TempDir(), "pgbouncer.ini")
	must(0, os.WriteFile(file, []byte(settings), 0o600))(t)
	cmd, said := exec.CommandContext(t.Context(), testenv.PgBouncer(t), file), &output{}
	cmd.Stderr = said
	must(0, cmd.Start())(t)
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test kills it.
	pooled := "postgres://anyone@" + address + "/pooled?sslmode=disable"
	eventually(t, "PgBouncer answers", func() error {
		conn, err := pgx.Connect(t.Context(), pooled)
		if err != nil {
			return fmt.Errorf("%w; it said %s", err, said)
		}
		return conn.Close(t.Context())
	})
	return pooled
}

func TestPgBouncerInTransactionMode(t *testing.T) {
	parallel(t)
	for _, options := range []string{"", "&default_query_exec_mode=cache_describe"} {
		t.Run("with"+options, func(t *testing.T) {
			database := testdb.Empty(t)
			works(t, newPgBouncer(t, database)+options)
			eventually(t, "no lock is left in the pooler", func() error {
				if n := value[int](t, database, `SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database
					WHERE locktype = 'advisory' AND datname = current_database()`); n > 0 {
					return fmt.Errorf("%d are", n)
				}
				return nil
			})
		})
	}
}

func TestALeakedMigrationLockIsNamed(t *testing.T) {
	parallel(t)
	database := testdb.Empty(t)
	holder := must(pgx.Connect(t.Context(), database))(t)
	defer holder.Close(t.Context())
	must(holder.Exec(t.Context(), `SELECT pg_advisory_lock(x'736b696c6c726567'::bigint)`))(t)
	remedy := fmt.Sprintf("SELECT pg_terminate_backend(%d)", holder.PgConn().PID())

	d := newDaemon(t, "--database-url", database, noModel)
	if out, err := d.command("doctor"); err == nil || !strings.Contains(out, remedy) {
		t.Errorf("doctor gave %v:\n%s", err, out)
	}
	d.launch()
	d.awaitOutput(remedy)
	execute(t, database, remedy)
	d.awaitReady()
}
