package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skillreg/skillreg/internal/daemon/doctor"
)

func newDoctor(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check that the daemon can run with these settings, and say how to mend what fails",
		Long: `Give doctor the same settings as the daemon. It checks the data folder, the database, the
model, the ports and the certificate, and exits with 1 if a check fails. It works whether or
not the daemon is running. It downloads what the cache lacks, but migrates nothing.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			const layout = "%-5s %-12s %s\n"
			indent := strings.NewReplacer("\n", "\n"+strings.Repeat(" ", 19))
			findings, faults := doctor.Examine(cmd.Context(), s.config), 0
			for _, f := range findings {
				if f.Remedy == "" {
					fmt.Fprintf(cmd.OutOrStdout(), layout, "ok", f.Subject, f.Detail)
					continue
				}
				faults++
				fmt.Fprintf(cmd.OutOrStdout(), layout, "FAIL", f.Subject, indent.Replace(f.Detail+"\n"+f.Remedy))
			}
			if faults > 0 {
				return fmt.Errorf("%d of %d checks failed", faults, len(findings))
			}
			return nil
		},
	}
}
