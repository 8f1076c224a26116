package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/datadir"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// minAdminTokenLength is below what a token that could not be guessed needs.
const minAdminTokenLength = 20

// ensureAdminToken gives a new database its admin token, or makes the
// configured token any database's.
func ensureAdminToken(ctx context.Context, acc *access.Service, config *Config) error {
	if config.AdminToken != "" && len(config.AdminToken) < minAdminTokenLength {
		config.Log.Warn("REGISTRYD_ADMIN_TOKEN is short enough to guess; use at least 20 random characters")
	}
	err := acc.EnsureAdminToken(ctx, config.AdminToken != "", func() (access.Secret, error) {
		if config.AdminToken != "" {
			return config.AdminToken, nil
		}
		// A token already in the folder is kept: it may be another database's, or
		// that of a first start which was killed before it could commit.
		if kept, err := datadir.ReadAdminToken(config.DataDir); kept != "" || err != nil {
			return access.Secret(kept), err
		}
		return newAdminToken(config)
	})
	if err != nil {
		return fmt.Errorf("set up the admin token: %w", err)
	}
	if kept, _ := datadir.ReadAdminToken(config.DataDir); kept != "" && config.AdminToken == "" {
		if _, err := acc.Identify(ctx, access.Caller{Token: access.Secret(kept)}); errors.Is(err, skill.ErrUnauthenticated) {
			config.Log.Warn(`the data folder's admin token is not this database's; "registryd admin-token reset" replaces it`,
				"file", datadir.AdminTokenPath(config.DataDir))
		}
	}
	return nil
}

func newAdminToken(config *Config) (access.Secret, error) {
	secret := access.NewSecret()
	if err := datadir.WriteAdminToken(config.DataDir, string(secret)); err != nil || os.Geteuid() != 0 {
		return secret, err
	}
	// After a reset under sudo, the folder's owner must still be able to read the token.
	info, err := os.Stat(config.DataDir)
	if err != nil {
		return secret, err
	}
	return secret, os.Lchown(datadir.AdminTokenPath(config.DataDir), int(info.Sys().(*syscall.Stat_t).Uid), -1)
}

// ResetAdminToken replaces the admin token with a new one in the data folder.
// It works beside a running daemon.
func ResetAdminToken(ctx context.Context, config Config) error {
	return WithStore(ctx, config, false, func(db *store.Store) error {
		if err := db.Migrate(ctx); err != nil {
			return err
		}
		acc, err := access.New(ctx, access.Config{Store: db})
		if err != nil {
			return err
		}
		return acc.EnsureAdminToken(ctx, true, func() (access.Secret, error) { return newAdminToken(&config) })
	})
}
