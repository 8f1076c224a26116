package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/pressly/goose/v3"
)

// tables are all that a registry stores, each after those it refers to. They
// are named, not discovered, because the database may hold others' tables too.
var tables = []string{
	"head", "namespaces", "tokens", "role_bindings", "skill_names", "skills", "revisions", "blobs", "revision_blobs",
	"audit_events", "daily_usage", "missed_searches", "embedding_models", "skill_vectors", "operations", "earlier_catalog_stamps",
	"example_vectors", "git_sources", "import_leases", "webhook_endpoints", "webhook_deliveries", "skill_sets",
	"set_versions", "set_members", "barred_digests", "holdings", "revision_usage", "namespace_usage", "logins",
	"earlier_access_stamps", "recalled_revisions", "sent_forms", "withdrawn_files", "installed_skills", "sign_outs",
	"set_proposals", "set_proposed_members", "check_reports", "policy",
	"deleted_set_versions", "deleted_set_members", "signers", "rescans", "rescan_results", "inventories", "approved_logins",
}

// Dump describes a copy of a registry's tables.
type Dump struct {
	// Schema is the version of the schema that the rows belong to.
	Schema int64 `json:"schema"`
	// Tables are in an order in which they can be loaded.
	Tables []DumpedTable `json:"tables"`
}

// DumpedTable describes a table's rows, which are in COPY's text format.
type DumpedTable struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	Rows    int64    `json:"rows"`
	// Identities are the last values given out, by column. The highest stored
	// would not do: a deleted namespace's ID must not come round again.
	Identities map[string]int64 `json:"identities,omitempty"`
}

func (t DumpedTable) target() string {
	columns := make([]string, len(t.Columns))
	for i, name := range t.Columns {
		columns[i] = pgx.Identifier{name}.Sanitize()
	}
	return pgx.Identifier{t.Name}.Sanitize() + " (" + strings.Join(columns, ", ") + ")"
}

// longWork lifts the server's time limits for one transaction, and fixes the
// forms in which values are written. Nothing is set for the session, which a
// pooler may share.
const longWork = `SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;
	SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = 'UTC'`

// Dump copies every table as of one moment, each to the writer that open
// returns for it. It holds up no write, and does not migrate.
func (s *Store) Dump(ctx context.Context, open func(table string) (io.Writer, error)) (dump Dump, err error) {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return dump, err
	}
	defer conn.Close(context.WithoutCancel(ctx)) // Nothing was written.
	// The snapshot is taken by the transaction's first query. After that a daemon
	// that starts need not wait for us.
	err = s.withMigrationLock(ctx, func() (err error) {
		if dump.Schema, err = s.SchemaVersion(ctx); err == nil {
			_, err = conn.Exec(ctx, `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; `+longWork+`; SELECT 1`)
		}
		return err
	})
	if err != nil {
		return dump, err
	}
	for _, name := range tables {
		table := DumpedTable{Name: name}
		if err := table.dump(ctx, conn, open); err != nil {
			return dump, fmt.Errorf("copy table %s: %w", name, err)
		}
		if table.Columns != nil { // An older schema may lack it.
			dump.Tables = append(dump.Tables, table)
		}
	}
	return dump, nil
}

func (t *DumpedTable) dump(ctx context.Context, conn *pgx.Conn, open func(string) (io.Writer, error)) error {
	err := conn.QueryRow(ctx, `
		SELECT array_agg(attname::text ORDER BY attnum),
			jsonb_strip_nulls(jsonb_object_agg(attname, pg_sequence_last_value(pg_get_serial_sequence($1, attname))))
		FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped AND attgenerated = ''`,
		t.Name).Scan(&t.Columns, &t.Identities)
	if err != nil || t.Columns == nil {
		return err
	}
	w, err := open(t.Name)
	if err != nil {
		return err
	}
	tag, err := conn.PgConn().CopyTo(ctx, w, `COPY `+t.target()+` TO STDOUT`)
	t.Rows = tag.RowsAffected()
	return err
}

// Restore fills a database that has never been served from with a dump, all or
// nothing. The rows go into the schema that they came from, and are then
// migrated as any database of that age would be.
func (s *Store) Restore(ctx context.Context, dump Dump, open func(table string) (io.ReadCloser, error)) error {
	return s.migrating(ctx, func(d Diagnosis, steps *goose.Provider) error {
		current, known := int64(d.Schema), int64(d.KnownSchema)
		if dump.Schema > known {
			return errNewerSchema("the export", dump.Schema, known)
		}
		// A daemon's first start writes to the audit log; a failed restore does not.
		used := current > dump.Schema
		if current > 0 && !used {
			if err := s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM audit_events)`).Scan(&used); err != nil {
				return err
			}
		}
		if used {
			return errors.New("the database already holds a registry; " +
				"restore into a new database or data folder, before any daemon starts on it")
		}
		if _, err := steps.UpTo(ctx, dump.Schema); err != nil {
			return fmt.Errorf("migrate: %w", err)
		}
		loadAll := func(tx pgx.Tx) error { return load(ctx, tx, dump, open) }
		if err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{BeginQuery: `BEGIN; ` + longWork}, loadAll); err != nil {
			return err
		}
		if _, err := steps.Up(ctx); err != nil {
			return fmt.Errorf("migrate: %w", err)
		}
		return nil
	})
}

func load(ctx context.Context, tx pgx.Tx, dump Dump, open func(string) (io.ReadCloser, error)) error {
	names := make([]string, len(dump.Tables))
	for i, t := range dump.Tables {
		names[i] = pgx.Identifier{t.Name}.Sanitize()
	}
	if _, err := tx.Exec(ctx, `TRUNCATE `+strings.Join(names, ", ")); err != nil {
		return err
	}
	for _, t := range dump.Tables {
		if err := t.load(ctx, tx, open); err != nil {
			return fmt.Errorf("restore table %s: %w", t.Name, err)
		}
	}
	// Building an index over the loaded vectors is several times faster than
	// inserting into one, and too slow to leave to a daemon's start.
	rows, _ := tx.Query(ctx, `SELECT id, dimensions FROM embedding_models WHERE dimensions <= $1`, maxIndexedDimensions)
	spaces, err := pgx.CollectRows(rows, pgx.RowToStructByPos[VectorSpace])
	if err != nil {
		return err
	}
	statements := []string{`SET LOCAL maintenance_work_mem = '256MB'`, `SET LOCAL max_parallel_maintenance_workers = 0`}
	for _, space := range spaces {
		for _, table := range vectorTables {
			if slices.ContainsFunc(dump.Tables, func(t DumpedTable) bool { return t.Name == table }) { // An older schema may lack it.
				statements = append(statements, space.createIndex(table))
			}
		}
	}
	_, err = tx.Exec(ctx, strings.Join(append(statements, `ANALYZE `+strings.Join(names, ", ")), "; "))
	return err
}

func (t DumpedTable) load(ctx context.Context, tx pgx.Tx, open func(string) (io.ReadCloser, error)) error {
	r, err := open(t.Name)
	if err != nil {
		return err
	}
	defer r.Close()
	tag, err := tx.Conn().PgConn().CopyFrom(ctx, r, `COPY `+t.target()+` FROM STDIN`)
	if err != nil {
		return err
	}
	if tag.RowsAffected() != t.Rows {
		return fmt.Errorf("the export holds %d rows and should hold %d", tag.RowsAffected(), t.Rows)
	}
	for column, last := range t.Identities {
		if _, err := tx.Exec(ctx, `SELECT setval(pg_get_serial_sequence($1, $2), $3)`, t.Name, column, last); err != nil {
			return err
		}
	}
	return nil
}
