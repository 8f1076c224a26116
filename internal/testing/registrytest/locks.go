package registrytest

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Hold runs a statement in a transaction of its own, and so keeps the locks that
// it takes until the function returned is called, or the test ends.
func (s *Server) Hold(t testing.TB, sql string) (release func()) {
	t.Helper()
	conn := Call(pgx.Connect(t.Context(), s.Config.DatabaseURL)).OK(t)
	release = func() { _ = conn.Close(context.Background()) } // Any end to the session frees its locks.
	t.Cleanup(release)
	Call(conn.Exec(t.Context(), "BEGIN; "+sql)).OK(t)
	return release
}

// AwaitBlocked waits until n statements are waiting for locks.
func (s *Server) AwaitBlocked(t testing.TB, n int) {
	t.Helper()
	conn := Call(pgx.Connect(t.Context(), s.Config.DatabaseURL)).OK(t)
	defer conn.Close(t.Context())
	Eventually(t, "statements to block", func() bool {
		const blocked = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`
		return Call(conn.Exec(t.Context(), blocked)).OK(t).RowsAffected() >= int64(n)
	})
}
