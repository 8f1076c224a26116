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
	// goose's own lock does not cover making its version table, which daemons
	// started together on an empty database would race to do.
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	defer conn.Close(context.WithoutCancel(ctx)) //nolint:errcheck // Any end to the session frees the lock.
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
	defer provider.Close() //nolint:errcheck // Nothing is left to write.
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the schema's version: %w", err)
	}
	if current > known {
		return fmt.Errorf("the database has schema version %d, and this registryd knows only up to %d: run a newer registryd", current, known)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	return nil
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
