package cli

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// What a user learns from one command must work on the next.
func TestAShortFlagWorksOnEveryCommandThatHasItsJob(t *testing.T) {
	short := map[string]string{"reason": "m", "comment": "m", "message": "m", "summary": "m", "yes": "y", "global": "g", "agent": "a"}
	seen := map[string]bool{}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if want, ok := short[f.Name]; ok {
				if seen[f.Name] = true; f.Shorthand != want {
					t.Errorf("%s --%s lacks the short form -%s", cmd.CommandPath(), f.Name, want)
				}
			}
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	if visit((&app{}).rootCommand()); len(seen) != len(short) {
		t.Errorf("only these flags were found: %v", seen)
	}
}
