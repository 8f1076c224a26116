package cli

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skillreg/skillreg/internal/api/mcp/relay"
	"github.com/skillreg/skillreg/internal/cli/install"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "mcp", Short: "Serve the registry to an agent over MCP on standard input and output", Args: cobra.NoArgs}
	cmd.Long = cmd.Short + ".\n\nAn agent runs this command, once you have added it to the agent's MCP servers.\n" +
		"Searches leave out the skills that the agent already has on disk."
	cmd.Example = "  claude mcp add skillreg -- skillctl mcp --agent claude-code"
	agents := agentFlag(cmd, "leave out of searches only the skills that this `agent` has on disk")
	dir := cmd.Flags().String("dir", ".", "the `folder` that the agent works in")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		namespace := cmp.Or(a.namespace, skill.DefaultNamespace)
		if err := install.CheckAgents(*agents); err != nil {
			return usagef("%w", err)
		}
		if _, err := skill.ParseScope(namespace); err != nil {
			return usagef("%w", err)
		}
		if !isFolder(*dir) {
			return usagef("--dir: %s is not a folder", *dir)
		}
		project, err := filepath.Abs(*dir)
		if err != nil {
			return err
		}
		if _, err := a.connect(); err != nil { // It checks the flags, and sends nothing.
			return err
		}
		transport, err := a.transport()
		if err != nil {
			return err
		}
		home, _ := os.UserHomeDir() // Without one, the user has no skills of their own.
		return relay.Run(cmd.Context(), relay.Config{
			Endpoint:  a.registryURL() + "/mcp?namespace=" + url.QueryEscape(namespace),
			Transport: transport, Token: a.token,
			LocalSkills: func() []string { return install.LocalNames(project, home, *agents) },
		}, a.stdin, a.stdout)
	}
	return cmd
}

func agentFlag(cmd *cobra.Command, help string) *[]string {
	agents := cmd.Flags().StringSliceP("agent", "a", nil, help+": "+strings.Join(install.Agents(), ", ")+" (default all)")
	choices(cmd, "agent", install.Agents()...)
	return agents
}
