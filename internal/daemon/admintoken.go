package daemon

import (
	"context"
	"fmt"

	"github.com/skillreg/skillreg/internal/datadir"
	"github.com/skillreg/skillreg/internal/registry"
)

// minAdminTokenLength is below what a token that could not be guessed needs.
const minAdminTokenLength = 20

// ensureAdminToken gives a new database its admin token, or makes the
// configured token any database's.
func ensureAdminToken(ctx context.Context, reg *registry.Registry, config *Config) error {
	if config.AdminToken != "" && len(config.AdminToken) < minAdminTokenLength {
		config.Log.Warn("REGISTRYD_ADMIN_TOKEN is short enough to guess; use at least 20 random characters")
	}
	err := reg.EnsureAdminToken(ctx, config.AdminToken != "", func() (registry.Secret, error) {
		if config.AdminToken != "" {
			return config.AdminToken, nil
		}
		// A token already in the folder is kept: it may be another database's, or
		// that of a first start which was killed before it could commit.
		if kept, err := datadir.ReadAdminToken(config.DataDir); kept != "" || err != nil {
			return registry.Secret(kept), err
		}
		return newAdminToken(config)
	})
	if err != nil {
		return fmt.Errorf("set up the admin token: %w", err)
	}
	return nil
}

func newAdminToken(config *Config) (registry.Secret, error) {
	secret := registry.NewSecret()
	return secret, datadir.WriteAdminToken(config.DataDir, string(secret))
}

// ResetAdminToken replaces the admin token with a new one in the data folder.
// It works beside a running daemon.
func ResetAdminToken(ctx context.Context, config Config) error {
	return WithRegistry(ctx, config, func(reg *registry.Registry) error {
		return reg.EnsureAdminToken(ctx, true, func() (registry.Secret, error) { return newAdminToken(&config) })
	})
}
