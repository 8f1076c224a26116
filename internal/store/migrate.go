package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"golang.org/x/time/rate"

	"github.com/skillreg/skillreg/migrations"
)

// migrationLock is the advisory lock under which one daemon at a time migrates.
const migrationLock = 0x736b696c6c726567 // "skillreg"

// Migrate brings the schema up to date. It refuses a database that a registry
// cannot run on, with the cause and the remedy.
func (s *Store) Migrate(ctx context.Context) error {
	d, err := s.Diagnose(ctx)
	if err != nil {
		return err
	}
	if err := d.blocker(); err != nil {
		return err
	}
	if d.Schema == d.KnownSchema {
		return nil
	}
	return s.migrating(ctx, func(_ Diagnosis, steps *goose.Provider) error {
		if _, err := steps.Up(ctx); err != nil {
			return fmt.Errorf("migrate: %w", err)
		}
		return nil
	})
}

// migrating runs fn on a database that is fit for it, while nobody else migrates.
func (s *Store) migrating(ctx context.Context, fn func(Diagnosis, *goose.Provider) error) error {
	return s.withMigrationLock(ctx, func() error {
		d, err := s.Diagnose(ctx)
		if err != nil {
			return err
		}
		if err := d.blocker(); err != nil {
			return err
		}
		// Azure refuses even IF NOT EXISTS to all but its administrators.
		if d.VectorInstalled == "" {
			if err := s.exec(ctx, `CREATE EXTENSION IF NOT EXISTS vector`); err != nil {
				return fmt.Errorf("the database needs pgvector: %w. %s", err, createExtension)
			}
		}
		db := stdlib.OpenDB(*s.pool.Config().ConnConfig)
		steps, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files, goose.WithTableName("schema_versions"))
		if err != nil {
			return errors.Join(err, db.Close())
		}
		defer steps.Close() // Nothing is left to write.
		return fn(d, steps)
	})
}

// withMigrationLock runs fn while a connection of its own holds the lock. goose's
// lock would not do: it does not cover making the version table, which daemons
// started together would race to do.
//
// The lock belongs to a transaction. A session's would outlive us behind a
// pooler in transaction mode, on whichever server connection had taken it.
func (s *Store) withMigrationLock(ctx context.Context, fn func() error) error {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return fmt.Errorf("take the migration lock: %w", err)
	}
	defer conn.Close(context.WithoutCancel(ctx)) // That ends the transaction.
	began, complaints := time.Now(), rate.Sometimes{Interval: 30 * time.Second}
	for {
		var taken bool
		if _, err = conn.Exec(ctx, `BEGIN ISOLATION LEVEL READ COMMITTED; `+longWork); err == nil {
			err = conn.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock($1)`, int64(migrationLock)).Scan(&taken)
		}
		if taken {
			return fn()
		}
		// Waiting outside a transaction leaves a pooler's connections to the holder.
		if err == nil {
			_, err = conn.Exec(ctx, `ROLLBACK`)
		}
		if err != nil {
			return fmt.Errorf("take the migration lock: %w", err)
		}
		if time.Since(began) > 2*time.Second {
			complaints.Do(func() {
				if d, err := s.Diagnose(ctx); err == nil && d.MigrationLockHolder != 0 {
					check := d.lockCheck()
					s.log.Warn("waiting for the migration lock", "cause", check.Detail, "remedy", check.Remedy)
				}
			})
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for the migration lock: %w", ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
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
