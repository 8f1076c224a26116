package daemon

import (
	"context"
	"errors"
	"fmt"

	"github.com/skillreg/skillreg/internal/daemon/localdb"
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
