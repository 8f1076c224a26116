package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"syscall"

	"github.com/skillreg/skillreg/internal/daemon/datadir"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/store"
)

// minAdminTokenLength is the length under which a chosen admin token gets a warning.
const minAdminTokenLength = 20

// ensureAdminToken gives a new database its admin token. If a token is configured, it becomes
// the admin token of the database, new or not.
func (d *Daemon) ensureAdminToken(ctx context.Context) error {
	acc, config := d.Access, &d.config
	if config.AdminToken != "" && len(config.AdminToken) < minAdminTokenLength {
		config.Log.Warn("REGISTRYD_ADMIN_TOKEN is short enough to guess; use at least 20 random characters")
	}
	state, err := acc.EnsureAdminToken(ctx, config.AdminToken != "", func() (access.Secret, error) {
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
	reportReplacement(config.Log, state)
	if d.adminRevoked = state.Revoked; state.Revoked {
		config.Log.Warn("the admin token is " + d.AdminTokenFault())
	} else if config.AdminToken != "" {
		// This puts the token in the cache. Until it is there, its requests count against
		// the rate limit of their address. After a failure, the first request loads it.
		_, _ = acc.Identify(ctx, access.Caller{Token: config.AdminToken})
	} else if kept, _ := datadir.ReadAdminToken(config.DataDir); kept != "" {
		if _, err := acc.Identify(ctx, access.Caller{Token: access.Secret(kept)}); errors.Is(err, fault.ErrUnauthenticated) {
			config.Log.Warn(`the data folder's admin token is not this database's; "registryd admin-token reset" replaces it`,
				"file", datadir.AdminTokenPath(config.DataDir))
		}
	}
	return nil
}

// AdminTokenFault says why the admin token did not work at the start, and what to
// do about it. It is empty if the token was not revoked.
func (d *Daemon) AdminTokenFault() string {
	switch {
	case !d.adminRevoked:
		return ""
	case d.config.AdminToken != "":
		return "revoked, and the same value does not bring it back; set REGISTRYD_ADMIN_TOKEN to a new one, and restart"
	}
	return `revoked; "registryd admin-token reset" makes a new one`
}

// reportReplacement says what became of other tokens when the admin token was replaced.
func reportReplacement(log *slog.Logger, state access.AdminToken) {
	if state.Ended > 0 {
		log.Warn("revoked the tokens that the old admin token had made for its own principal", "tokens", state.Ended)
	}
	if len(state.OtherAdmins) > 0 {
		log.Warn("admin tokens of other principals still work; if the old admin token leaked, check them with skillctl token list",
			"ids", state.OtherAdmins)
	}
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
		acc := access.New(access.Config{Store: db})
		state, err := acc.EnsureAdminToken(ctx, true, func() (access.Secret, error) { return newAdminToken(&config) })
		if err == nil {
			reportReplacement(config.Log, state)
		}
		return err
	})
}
