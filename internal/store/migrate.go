package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/skillreg/skillreg/migrations"
)

// migrationLock is the advisory lock under which one daemon at a time migrates.
const migrationLock = 0x736b696c6c726567 // "skillreg"

// Migrate brings the schema up to date. It refuses one that is newer than this
// program knows.
func (s *Store) Migrate(ctx context.Context) error {
	return s.migrating(ctx, func(_ *pgx.Conn, m migrator) error {
		if _, err := m.Up(ctx); err != nil {
			return fmt.Errorf("migrate: %w", err)
		}
		return nil
	})
}

// migrator is the schema's steps, and where the database stands among them.
type migrator struct {
	*goose.Provider
	current, known int64
}

// migrating runs fn with a connection of its own, while nobody else migrates.
func (s *Store) migrating(ctx context.Context, fn func(*pgx.Conn, migrator) error) error {
	// goose's own lock does not cover making its version table, which daemons
	// started together on an empty database would race to do.
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	defer conn.Close(context.WithoutCancel(ctx)) // Any end to the session frees the lock.
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock($1)`, int64(migrationLock)); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	if err := prepareDatabase(ctx, conn); err != nil {
		return err
	}

	db := stdlib.OpenDB(*s.pool.Config().ConnConfig)
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files, goose.WithTableName("schema_versions"))
	if err != nil {
		return errors.Join(err, db.Close())
	}
	defer provider.Close() // Nothing is left to write.
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the schema's version: %w", err)
	}
	if current > known {
		return errNewerSchema("the database", current, known)
	}
	return fn(conn, migrator{provider, current, known})
}

// SchemaVersion returns the version of a registry's schema, without migrating
// it. It refuses one that is newer than this program knows.
func (s *Store) SchemaVersion(ctx context.Context) (int64, error) {
	d, err := s.Diagnose(ctx)
	switch {
	case err != nil:
		return 0, err
	case d.Schema == 0:
		return 0, errors.New("the database holds no registry")
	case d.Schema > d.KnownSchema:
		return 0, errNewerSchema("the database", int64(d.Schema), int64(d.KnownSchema))
	}
	return int64(d.Schema), nil
}

func errNewerSchema(holder string, version, known int64) error {
	return fmt.Errorf("%s has schema version %d, and this registryd knows only up to %d: run a newer registryd", holder, version, known)
}

func prepareDatabase(ctx context.Context, conn *pgx.Conn) error {
	var encoding string
	if err := conn.QueryRow(ctx, `SHOW server_encoding`).Scan(&encoding); err != nil {
		return fmt.Errorf("read the database's encoding: %w", err)
	}
	if encoding != "UTF8" {
		return fmt.Errorf("the database's encoding is %s: create one with ENCODING 'UTF8'", encoding)
	}
	if _, err := conn.Exec(ctx, `CREATE EXTENSION IF NOT EXISTS vector`); err != nil {
		return fmt.Errorf("the database needs pgvector: install it, and run CREATE EXTENSION vector there as a superuser: %w", err)
	}
	return nil
}
