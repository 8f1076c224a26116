// Package testdb gives each test a database of its own, on a real Postgres with
// pgvector. It needs no TestMain. Start with [Migrated] and [Empty].
//
// All the test processes of a checkout share one server, which shared.go finds or
// starts. It is a pgvector/pgvector container where a Docker engine answers, and
// otherwise a private Postgres. Setting SKILLREG_TEST_POSTGRES to "docker" or
// "local" makes the choice.
package testdb

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// statementTimeout is far above any expected time, so that a busy machine fails nothing.
const statementTimeout = 2 * time.Minute

var (
	sharedServer   = sync.OnceValues(joinServer)
	sharedTemplate = sync.OnceValues(ensureTemplate)
)

// Empty returns the connection string of a new, empty database, which is dropped
// when the test ends. Its user may create the vector extension. It is for tests of
// migrations, first starts and restores; [Migrated] is faster for the rest.
func Empty(t testing.TB) string {
	t.Helper()
	return create(t, "template0")
}

// Migrated returns the connection string of a new database that has the current
// schema, and is dropped when the test ends. It is a copy of a template, with
// random values of its own.
func Migrated(t testing.TB) string {
	t.Helper()
	template, err := sharedTemplate()
	if err != nil {
		t.Fatalf("make the template database: %v", err)
	}
	database := create(t, template)
	if err := execute(database, redrawRandomValues); err != nil {
		t.Fatalf("give the test database its own secret: %v", err)
	}
	return database
}

func create(t testing.TB, template string) string {
	t.Helper()
	server, err := sharedServer()
	if err != nil {
		t.Fatalf("start Postgres for tests: %v", err)
	}
	name := "test_" + strings.ToLower(rand.Text())
	// Copying the files takes half the CPU of the default, which logs every page.
	if err := execute(server.String(), "CREATE DATABASE "+name+" TEMPLATE "+template+" STRATEGY FILE_COPY"); err != nil {
		t.Fatalf("create a test database: %v", err)
	}
	t.Cleanup(func() {
		if err := execute(server.String(), "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			t.Errorf("drop the test database: %v", err)
		}
	})
	return databaseURL(server, name)
}

func databaseURL(server *url.URL, name string) string {
	database := *server
	database.Path = "/" + name
	return database.String()
}

func execute(database, sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), statementTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}
