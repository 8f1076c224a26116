package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/skillreg/skillreg/internal/daemon/localdb"
)

func newDownload(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:   "download",
		Short: "Fetch what a first start with these settings would, so that it needs no network",
		Args:  cobra.NoArgs,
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
					fmt.Fprintln(cmd.ErrOrStderr(), "Making the model's table of tokens, unless the cache has it")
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
