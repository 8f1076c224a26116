// Package testdb gives each test an empty database of its own, on a real
// Postgres with pgvector. It needs no TestMain.
//
// A test process shares one server: a pgvector/pgvector container where a
// Docker engine answers, and otherwise a private Postgres. Setting
// SKILLREG_TEST_POSTGRES to "docker" or "local" makes the choice.
package testdb

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

var (
	serverURL = sync.OnceValues(startServer)
	databases atomic.Int64
)

// URL returns the connection string of a new, empty database, which is dropped
// when the test ends. Its user may create the vector extension.
func URL(t testing.TB) string {
	t.Helper()
	server, err := serverURL()
	if err != nil {
		t.Fatalf("start Postgres for tests: %v", err)
	}
	u, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	name := fmt.Sprintf("test_%d", databases.Add(1))
	if err := execute(server, "CREATE DATABASE "+name+" TEMPLATE template0"); err != nil {
		t.Fatalf("create a test database: %v", err)
	}
	t.Cleanup(func() {
		if err := execute(server, "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			t.Errorf("drop the test database: %v", err)
		}
	})
	u.Path = "/" + name
	return u.String()
}

func startServer() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 9*time.Minute)
	defer cancel()
	switch choice := os.Getenv("SKILLREG_TEST_POSTGRES"); {
	case choice == "docker", choice == "" && dockerAnswers(ctx):
		return startContainer(ctx)
	case choice == "local", choice == "":
		return startLocal(ctx)
	default:
		return "", fmt.Errorf(`SKILLREG_TEST_POSTGRES is %q; want "docker" or "local"`, choice)
	}
}

func execute(server, sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}
