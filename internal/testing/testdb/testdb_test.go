package testdb_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/testing/testdb"
)

func TestEachDatabaseIsEmptyAndHasPgvector(t *testing.T) {
	for range 2 {
		conn, err := pgx.Connect(t.Context(), testdb.URL(t))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(t.Context())
		// Both statements fail in a database that has seen them before.
		if _, err := conn.Exec(t.Context(), "CREATE EXTENSION vector; CREATE TABLE t (v halfvec(3))"); err != nil {
			t.Fatal(err)
		}
	}
}
