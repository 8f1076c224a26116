package daemon

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/skillreg/skillreg/internal/localdb"
	"github.com/skillreg/skillreg/internal/registry"
	"github.com/skillreg/skillreg/internal/store"
)

// WithStore runs fn on the configured database, not migrated, whether or not a
// daemon is using it. It makes a private Postgres only if create is set.
func WithStore(ctx context.Context, config Config, create bool, fn func(*store.Store) error) (err error) {
	url := config.DatabaseURL
	if url == "" {
		if !create && !localdb.Exists(config.DataDir) {
			return fmt.Errorf("there is no database in %q; name one with --data-dir or --database-url", config.DataDir)
		}
		var private *localdb.Server
		if private, err = localdb.Attach(ctx, config.LocalDB()); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, private.Stop(context.WithoutCancel(ctx))) }()
		url = private.URL()
	}
	db, err := store.Open(ctx, url)
	if err != nil {
		return err
	}
	defer db.Close()
	return fn(db)
}

// WithRegistry is WithStore for a command that needs the registry's rules. The
// registry does no background work, and does not search.
func WithRegistry(ctx context.Context, config Config, fn func(*registry.Registry) error) error {
	return WithStore(ctx, config, false, func(db *store.Store) error {
		if err := db.Migrate(ctx); err != nil {
			return err
		}
		reg, err := registry.New(ctx, registry.Config{Store: db, Log: config.Log, Metrics: prometheus.NewRegistry(), Limits: config.Limits})
		if err != nil {
			return err
		}
		return fn(reg)
	})
}
