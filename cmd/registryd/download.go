package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/skillreg/skillreg/internal/daemon/localdb"
)

func newDownload(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:   "download",
		Short: "Download Postgres and the model now, so that the first start needs no network",
		Long: `Give download the same settings as the daemon, since it fetches only what those need.
The filled cache may be read-only. If you run it as root, choose a --cache-dir that other
users can enter, because Postgres does not run as root.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if s.config.DatabaseURL == "" {
				if err := localdb.Download(cmd.Context(), s.config.LocalDB()); err != nil {
					return err
				}
			}
			if open := s.config.Embedder(); open != nil && s.config.Embedding.URL == "" {
				embedder, err := open(cmd.Context())
				if err != nil {
					return err
				}
				defer embedder.Close()
				if table := embedder.Table(); table != nil {
					fmt.Fprintln(cmd.ErrOrStderr(), "Preparing the model for fast searches, unless the cache has that already")
					if err := table.Complete(cmd.Context()); err != nil {
						return err
					}
				}
			}
			fmt.Fprintln(cmd.OutOrStdout(), "Nothing is left to download.")
			return nil
		},
	}
}
