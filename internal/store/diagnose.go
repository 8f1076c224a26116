package store

import (
	"context"
	"io/fs"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/migrations"
)

// Diagnosis is what decides whether a registry can run on a database.
type Diagnosis struct {
	// Major is the server's version, such as 18.
	Major    int
	Encoding string
	ReadOnly bool
	// Superuser and CanCreate, which is about tables, describe our role.
	Superuser, CanCreate bool
	// VectorAvailable is the version of pgvector that the server has, and
	// VectorInstalled the one in this database. Either may be empty.
	VectorAvailable, VectorInstalled string
	// Schema is the version that the database has, and KnownSchema this program's.
	Schema, KnownSchema int `db:"-"`
}

// Diagnose examines the database and changes nothing.
func (s *Store) Diagnose(ctx context.Context) (Diagnosis, error) {
	d, err := one(ctx, &s.Queries, pgx.RowToStructByPos[Diagnosis], `
		SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'),
		       current_setting('transaction_read_only')::bool, current_setting('is_superuser')::bool,
		       coalesce(has_schema_privilege(current_schema(), 'CREATE'), false),
		       coalesce((SELECT default_version FROM pg_available_extensions WHERE name = 'vector'), ''),
		       coalesce((SELECT extversion FROM pg_extension WHERE extname = 'vector'), '')`)
	if err != nil {
		return d, err
	}
	files, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return d, err
	}
	d.KnownSchema = len(files) // They are numbered from 1, without gaps.
	migrated, err := one(ctx, &s.Queries, pgx.RowTo[bool], `SELECT to_regclass('schema_versions') IS NOT NULL`)
	if err == nil && migrated {
		d.Schema, err = one(ctx, &s.Queries, pgx.RowTo[int], `SELECT coalesce(max(version_id), 0) FROM schema_versions`)
	}
	return d, err
}
