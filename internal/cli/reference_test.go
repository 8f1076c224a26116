package cli

import (
	"testing"

	"github.com/skillreg/skillreg/internal/testing/manual"
)

func TestGenerated(t *testing.T) {
	// These variables set flags' defaults, and the page must be the same on every machine.
	t.Setenv("SKILLREG_NAMESPACE", "")
	t.Setenv("SKILLREG_CA_FILE", "")
	root := (&app{}).rootCommand()

	page := "# skillctl\n\n" +
		"This page lists the commands and their flags, as `--help` does. " +
		"[Using skillctl](../guides/use-skillctl.md) shows how to connect, sign in and set up completion.\n\n" +
		"```text\n" + root.Long + "\n```\n\n" +
		"## Flags of every command\n\n" + manual.Flags(root.PersistentFlags()) +
		manual.Commands(root)
	manual.CheckPage(t, "../../docs/reference/skillctl.md", page)
}
