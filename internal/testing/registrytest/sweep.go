package registrytest

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// Sweep erases the skills and revisions that have expired. A sweep passes over a row that is
// locked, as it is while usage counts are being stored, so this sweeps until none is left.
func (s *Server) Sweep(t testing.TB) {
	t.Helper()
	conn := Call(pgx.Connect(t.Context(), s.Config.DatabaseURL)).OK(t)
	defer conn.Close(t.Context())
	Eventually(t, "what has expired to be erased", func() bool {
		Call(0, s.Curator.Sweep(t.Context())).OK(t)
		left := Call(conn.Exec(t.Context(), `SELECT FROM skills WHERE deleted_at < now() - $1::interval
			UNION ALL SELECT FROM revisions WHERE least(deleted_at, turned_down_at) < now() - $1::interval`, skill.RestoreWindow)).OK(t)
		return left.RowsAffected() == 0
	})
}
