// Go stops reading a URL's query at 10,000 parameters, and a search may hold that
// many localSkills besides its own. The setting is here and not in go.mod, whose
// godebug lines "go install PACKAGE@VERSION" ignores.
//go:debug urlmaxqueryparams=20000

// Command registryd runs a registry of agent skills.
//
// Start at settings.go, which declares every setting, and serve.go, which runs the daemon.
// Package daemon does the wiring.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/daemon/datadir"
	"github.com/skillreg/skillreg/internal/platform/version"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one kills the process as usual.
	context.AfterFunc(ctx, stop)
	if err := newRoot().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "registryd:", err)
		os.Exit(1)
	}
}

func newRoot() *cobra.Command {
	s := newSettings()
	root := &cobra.Command{
		Use:   "registryd",
		Short: "Run a registry of agent skills",
		Long: `With no command, registryd starts the registry. It needs no settings: the first start
sets up a private Postgres, downloads a small model and creates the admin token.

Each flag has an environment variable, such as REGISTRYD_DATA_DIR for --data-dir. To read
a value from a file, add _FILE to the variable's name. These secrets have only variables:
REGISTRYD_ADMIN_TOKEN, REGISTRYD_SECRETS_KEY, REGISTRYD_EMBEDDING_API_KEY and
REGISTRYD_OIDC_CLIENT_SECRET.`,
		Example: `  registryd --import ./skills   # start, with the skills of a folder
  registryd doctor              # find out why it does not start`,
		Version:           version.String(),
		Args:              cobra.NoArgs,
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return s.load(cmd.ErrOrStderr()) },
		RunE:              func(cmd *cobra.Command, _ []string) error { return serve(cmd.Context(), s.config, cmd.OutOrStdout()) },
	}
	root.PersistentFlags().AddFlagSet(s.flags)
	root.AddCommand(newExport(s), newRestore(s), newVerify(s), newAdminToken(s), newDoctor(s), newDownload(s), newHealth(s))
	return root
}

func newAdminToken(s *settings) *cobra.Command {
	group := &cobra.Command{
		Use:   "admin-token",
		Short: "Manage the admin token",
		// Left to cobra, a mistyped "reset" would print help and succeed.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(&cobra.Command{
		Use:   "reset",
		Short: "Replace the admin token with a new one, written to the data folder",
		Long:  "Use this if the admin token is lost or has leaked. It works whether or not the daemon is running.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if s.config.AdminToken != "" {
				return fmt.Errorf("%sADMIN_TOKEN sets the admin token at each start: change that variable instead", envPrefix)
			}
			if err := daemon.ResetAdminToken(cmd.Context(), s.config); err != nil {
				return err
			}
			path := datadir.AdminTokenPath(s.config.DataDir)
			fmt.Fprintln(cmd.OutOrStdout(), "The old admin token no longer works. The new one is in", path)
			return nil
		},
	})
	return group
}
