package store

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/migrations"
)

// Diagnosis is what decides whether a registry can run on a database.
type Diagnosis struct {
	// Major is the server's version, such as 18.
	Major             int
	Encoding          string
	Standby, ReadOnly bool
	// Role and Database are quoted for SQL, as are the names of schemas.
	Role, Database string
	SearchPath     string
	// Superuser and CanCreate, which is about tables, describe our role.
	Superuser, CanCreate bool
	// VectorAvailable is the version of pgvector that the server has, and
	// VectorInstalled the one in this database. Either may be empty.
	VectorAvailable, VectorInstalled string
	// VectorHiddenIn is the schema that holds pgvector, if our queries cannot reach it there.
	VectorHiddenIn string
	// Migrated is true if the registry's table of versions exists.
	Migrated bool
	// Taken lists the names of our tables that another program already uses in our schema.
	Taken []string
	// MigrationLockHolder is the server process that holds that lock, or 0.
	MigrationLockHolder int
	// Schema is the version that the database has, and KnownSchema this program's.
	Schema, KnownSchema int `db:"-"`
}

// Diagnose examines the database and changes nothing.
func (s *Store) Diagnose(ctx context.Context) (Diagnosis, error) {
	d, err := one(ctx, &s.Queries, scanNamed[Diagnosis], `
		WITH versions AS (SELECT attrelid FROM pg_attribute WHERE attrelid = to_regclass('schema_versions') AND attname = 'is_applied')
		SELECT current_setting('server_version_num')::int / 10000 AS major, current_setting('server_encoding') AS encoding,
			pg_is_in_recovery() AS standby, current_setting('transaction_read_only')::bool AS read_only,
			quote_ident(current_user) AS role, quote_ident(current_database()) AS database, current_setting('search_path') AS search_path,
			current_setting('is_superuser')::bool AS superuser, has_schema_privilege(current_schema(), 'CREATE') AS can_create,
			(SELECT default_version FROM pg_available_extensions WHERE name = 'vector') AS vector_available,
			(SELECT extversion FROM pg_extension WHERE extname = 'vector') AS vector_installed,
			(SELECT extnamespace::regnamespace::text FROM pg_extension
				WHERE extname = 'vector' AND to_regtype('vector') IS NULL) AS vector_hidden_in,
			EXISTS (SELECT FROM versions) AS migrated,
			ARRAY(SELECT relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
				WHERE nspname = current_schema() AND (relname = ANY($1) OR relname = 'schema_versions')
					AND c.oid NOT IN (SELECT attrelid FROM versions) ORDER BY 1) AS taken,
			(SELECT min(pid) FROM pg_locks WHERE locktype = 'advisory' AND granted AND pid <> pg_backend_pid()
				AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
				AND (classid::bigint << 32 | objid::bigint) = $2) AS migration_lock_holder`, tables, int64(migrationLock))
	if err != nil {
		return d, err
	}
	files, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return d, err
	}
	d.KnownSchema = len(files) // They are numbered from 1, without gaps.
	if d.Migrated {
		d.Schema, err = one(ctx, &s.Queries, pgx.RowTo[int], `SELECT coalesce(max(version_id), 0) FROM schema_versions`)
	}
	return d, err
}

// Check is one conclusion from a diagnosis. A daemon's start and the doctor
// share them, so that the two say the same.
type Check struct {
	Subject, Detail string
	// Remedy is empty when all is well.
	Remedy string
	// tolerable is set for a fault with which a start may still work.
	tolerable bool
}

// Checks judges the server, pgvector and the schema.
func (d Diagnosis) Checks() []Check {
	checks := []Check{d.serverCheck(), d.vectorCheck(), d.schemaCheck()}
	if d.MigrationLockHolder != 0 {
		checks = append(checks, d.lockCheck())
	}
	return checks
}

// blocker returns the first fault that bars a start.
func (d Diagnosis) blocker() error {
	if d.Schema > d.KnownSchema {
		return errNewerSchema("the database", int64(d.Schema), int64(d.KnownSchema))
	}
	for _, c := range d.Checks() {
		if c.Remedy != "" && !c.tolerable {
			return fmt.Errorf("cannot run on this database (%s: %s). %s", c.Subject, c.Detail, c.Remedy)
		}
	}
	return nil
}

func (d Diagnosis) serverCheck() Check {
	c := Check{Subject: "database", Detail: fmt.Sprintf("Postgres %d, %s", d.Major, d.Encoding)}
	switch {
	case d.Encoding != "UTF8":
		c.Remedy = "Use a database made with: CREATE DATABASE skillreg TEMPLATE template0 ENCODING 'UTF8'"
	case d.Standby:
		c.Detail += ", but it is a read-only standby"
		c.Remedy = "Point --database-url at the primary server."
	case d.ReadOnly:
		c.Detail += ", but read-only, because default_transaction_read_only is on"
		c.Remedy = "Turn that off for this role and database, or point --database-url at the primary server. " +
			"Some providers turn it on when the disk is full."
	case !d.CanCreate:
		c.Detail += ", but this role cannot create tables"
		c.Remedy = "Make the role the database's owner, or GRANT CREATE ON SCHEMA public to it."
		c.tolerable = d.Schema == d.KnownSchema
	}
	return c
}

const createExtension = "As an administrator, run in this database: CREATE EXTENSION vector"

func (d Diagnosis) vectorCheck() Check {
	version := cmp.Or(d.VectorInstalled, d.VectorAvailable)
	c := Check{Subject: "pgvector", Detail: version}
	var major, minor int
	switch _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); {
	case err != nil:
		c.Detail = "the server does not have it"
		c.Remedy = fmt.Sprintf("Install pgvector 0.8 or later there. On Debian and Ubuntu the package is postgresql-%d-pgvector.", d.Major)
	case d.VectorHiddenIn != "":
		c.Detail += fmt.Sprintf(" is in schema %s, which is not on this role's search_path, or is closed to it", d.VectorHiddenIn)
		c.Remedy = fmt.Sprintf("As an administrator, run in this database: GRANT USAGE ON SCHEMA %[1]s TO %[2]s; "+
			"ALTER ROLE %[2]s IN DATABASE %[3]s SET search_path = %[4]s, %[1]s",
			d.VectorHiddenIn, d.Role, d.Database, d.SearchPath)
	case major == 0 && minor < 8:
		c.Remedy = "Install pgvector 0.8 or later on the server, and run: ALTER EXTENSION vector UPDATE"
		c.tolerable = minor == 7 // It has the type that the schema needs.
	case d.VectorInstalled == "" && !d.Superuser:
		c.Detail += " is on the server, but not in this database"
		c.Remedy, c.tolerable = createExtension, true // Some providers let other roles create it.
	}
	return c
}

func (d Diagnosis) schemaCheck() Check {
	c := Check{Subject: "schema", Detail: fmt.Sprintf("version %d", d.Schema)}
	switch {
	case d.Schema == 0 && len(d.Taken) > 0:
		c.Detail = "another program has tables with the registry's names: " + strings.Join(d.Taken, ", ")
		c.Remedy = fmt.Sprintf("Use a database of the registry's own, or give it a schema. As an administrator, run in this database: "+
			"CREATE SCHEMA skillreg AUTHORIZATION %[1]s; ALTER ROLE %[1]s IN DATABASE %[2]s SET search_path = skillreg, %[3]s",
			d.Role, d.Database, d.SearchPath)
	case d.Schema < d.KnownSchema:
		c.Detail += fmt.Sprintf("; the next start migrates it to %d", d.KnownSchema)
	case d.Schema > d.KnownSchema:
		c.Detail += fmt.Sprintf(", and this registryd knows only up to %d", d.KnownSchema)
		c.Remedy = "Run a newer registryd, or restore a backup from before the upgrade."
	}
	return c
}

func (d Diagnosis) lockCheck() Check {
	return Check{
		Subject: "migrations", Detail: fmt.Sprintf("server process %d holds their lock", d.MigrationLockHolder), tolerable: true,
		Remedy: fmt.Sprintf("Wait if a registryd is migrating or restoring. Otherwise the lock was left behind in a pooler; "+
			"run: SELECT pg_terminate_backend(%d)",
			d.MigrationLockHolder),
	}
}
