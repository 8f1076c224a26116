package testdb

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachDatabaseIsEmptyAndHasPgvector(t *testing.T) {
	t.Parallel()
	for range 2 {
		// Both statements fail in a database that has seen them before.
		check(t, execute(Empty(t), "CREATE EXTENSION vector; CREATE TABLE t (v halfvec(3))"))
	}
}

// contents returns all the values of each column, by "table.column". It leaves out
// times, which the tables of applied migrations keep from the template.
func contents(t *testing.T, database string) map[string]string {
	conn, err := pgx.Connect(t.Context(), database)
	check(t, err)
	defer conn.Close(t.Context())
	rows, err := conn.Query(t.Context(), `
		SELECT table_name || '.' || column_name,
			query_to_xml(format('SELECT %I::text FROM %I ORDER BY 1', column_name, table_name), true, true, '')::text
		FROM information_schema.columns WHERE table_schema = 'public' AND data_type NOT LIKE 'timestamp%'`)
	check(t, err)
	columns := map[string]string{}
	var column, values string
	_, err = pgx.ForEachRow(rows, []any{&column, &values}, func() error {
		columns[column] = values
		return nil
	})
	check(t, err)
	return columns
}

func differences(a, b map[string]string) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(column string) bool { return a[column] == b[column] })
}

func TestCopiesDifferJustAsMigratedDatabasesDo(t *testing.T) {
	t.Parallel()
	fromScratch := func() map[string]string {
		database := Empty(t)
		check(t, migrate(t.Context(), database))
		return contents(t, database)
	}
	migrated, copied := fromScratch(), contents(t, Migrated(t))
	random := differences(migrated, fromScratch())
	if !slices.Contains(random, "head.secret") {
		t.Fatalf("two migrated databases differ only in %q", random)
	}
	if got := differences(copied, contents(t, Migrated(t))); !slices.Equal(got, random) {
		t.Errorf("two copies differ in %q, want %q: see redrawRandomValues", got, random)
	}
	if got := differences(copied, migrated); !slices.Equal(got, random) {
		t.Errorf("a copy and a migrated database differ in %q, want %q", got, random)
	}
}

func TestAnyChangeToTheMigrationsNamesAnotherTemplate(t *testing.T) {
	one := func(name, content string) fs.FS { return fstest.MapFS{name: {Data: []byte(content)}} }
	seen := map[string]bool{}
	for i, files := range []fs.FS{one("1.sql", "a"), one("1.sql", "b"), one("2.sql", "a")} {
		name, err := templateName(files)
		if err != nil || seen[name] {
			t.Errorf("case %d got %q, %v; want a new name", i, name, err)
		}
		seen[name] = true
	}
}

func TestAServerIsSharedAndGoesAfterItsLastUser(t *testing.T) {
	t.Parallel()
	const linger = 200 * time.Millisecond
	dir, err := os.MkdirTemp(filepath.Split(tempPrefix))
	check(t, err)
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "keeper.sock")
	check(t, os.WriteFile(socket, nil, 0o600)) // Nothing answers there, as after a kill.

	first, server, err := join(socket, linger)
	check(t, err)
	second, same, err := join(socket, linger)
	if err != nil || same != server {
		t.Fatalf("the second user got another server (%v)", err)
	}
	first.Close()
	time.Sleep(3 * linger)
	check(t, execute(server, "SELECT"))

	second.Close()
	config, err := pgconn.ParseConfig(server)
	check(t, err)
	missing := func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	}
	gone := func() bool {
		if folder, private := strings.CutSuffix(config.Host, "/postgres/home"); private && !missing(folder) {
			return false
		}
		// A container stays until the reaper, which other containers share, sees no user.
		return missing(socket)
	}
	for deadline := time.Now().Add(statementTimeout); !gone(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server's folder or the keeper's socket is still there")
		}
	}
}
