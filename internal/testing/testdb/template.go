package testdb

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/store"
	"github.com/skillreg/skillreg/migrations"
)

// redrawRandomValues replaces what the migrations chose at random. Copies of the
// template would otherwise accept each other's page tokens and sessions, and seem
// to have one history. A test fails if a migration adds a value that is not here.
const redrawRandomValues = `
	UPDATE head SET secret = uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()), catalog_stamp = DEFAULT, access_stamp = DEFAULT;
	UPDATE namespaces SET uid = DEFAULT, created_at = DEFAULT;
	UPDATE policy SET uid = DEFAULT`

// ensureTemplate returns the name of a migrated database, and makes it unless
// another test process has.
func ensureTemplate() (string, error) {
	server, err := sharedServer()
	if err != nil {
		return "", err
	}
	name, err := templateName(migrations.Files)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), statementTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, server.String())
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx) // That frees the lock.
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(hashtext($1))`, name); err != nil {
		return "", err
	}
	var whole bool
	err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1 AND NOT datallowconn)`, name).Scan(&whole)
	if err != nil || whole {
		return name, err
	}

	// A process that was killed may have left it half migrated.
	if _, err := conn.Exec(ctx, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)"); err != nil {
		return "", err
	}
	if _, err := conn.Exec(ctx, "CREATE DATABASE "+name+" TEMPLATE template0"); err != nil {
		return "", err
	}
	if err := migrate(ctx, databaseURL(server, name)); err != nil {
		return "", err
	}
	// This marks it as whole, and keeps out the sessions that would block a copy.
	_, err = conn.Exec(ctx, "ALTER DATABASE "+name+" ALLOW_CONNECTIONS false")
	return name, err
}

// templateName hashes the migrations, so that a changed schema gets a new template.
func templateName(files fs.FS) (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		fmt.Fprintf(hash, "%q %q\n", path, content)
		return err
	})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("template_%.12x", hash.Sum(nil)), nil
}

func migrate(ctx context.Context, database string) error {
	db, err := store.Open(ctx, database)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.Migrate(ctx)
}
