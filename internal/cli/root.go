// Package cli is the skillctl command line. It translates flags into API calls and prints the replies.
//
// Start at [Run] in root.go, which lists the commands. Each group of commands has a file of its own,
// call.go has the helpers that make requests, and output.go those that print.
package cli

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/internal/platform/version"
	"github.com/skillreg/skillreg/internal/skill"
)

// app is one run of skillctl: its global flags and its streams.
type app struct {
	url       string
	namespace string
	tokenFile string
	caFile    string
	json      bool
	// foreignToken says that SKILLREG_TOKEN is meant for another registry.
	foreignToken bool

	stdin          io.Reader
	stdout, stderr io.Writer
	// writeErr is the first failure to write to stdout, which fails the run.
	writeErr error

	connection *client.Client
}

// Run runs skillctl with args, and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd()
	started := false
	noteStart(root, &started)
	explainArguments(root)

	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = usagef("%w", err)
	}
	if err == nil {
		err = a.writeErr
	}
	return a.finish(cmd, err)
}

// noteStart has each command set started as it begins its work. An error from before that is cobra's own,
// and so is about usage.
func noteStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		noteStart(sub, started)
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "skillctl",
		Short: "Publish, find and manage agent skills",
		Long: `Publish, find and manage the agent skills of a skillreg registry.

To start, try these:
  skillctl search write up an outage    find a skill
  skillctl init my-skill                write one of your own
  skillctl publish my-skill             publish it
  skillctl hook install                 have your coding agent offered the skills that fit

A REF is a skill's name, which means its current revision, or the name with a
revision's number or tag, as in refunds@3 and refunds@stable.

skillctl signs in with the access token in --token-file or SKILLREG_TOKEN, or else
with the one that skillctl login saved. If there is none, it uses the admin token of
a registryd that you started on this machine.

` + exitCodeHelp,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.url, "url", "", "the registry's `address` (default $SKILLREG_URL, your last login, or "+defaultURL+")")
	flags.StringVarP(&a.namespace, "namespace", "n", os.Getenv("SKILLREG_NAMESPACE"),
		"the `scope` to work in: a namespace, or a set such as payments.prod (default $SKILLREG_NAMESPACE, or "+skill.DefaultNamespace+")")
	flags.StringVar(&a.tokenFile, "token-file", "", "read the access token from this `file`")
	flags.StringVar(&a.caFile, "ca-file", os.Getenv("SKILLREG_CA_FILE"), "also trust the certificate authorities in this PEM `file`")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	_ = root.RegisterFlagCompletionFunc("namespace", a.completeNamespace) // Fails only for an unknown flag.

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("Find and read", a.searchCommand(), a.suggestCommand(), a.listCommand(), a.showCommand(), a.infoCommand(), a.pullCommand(),
		a.historyCommand(), a.diffCommand())
	section("Give skills to agents", a.hookCommand(), a.syncCommand(), a.installCommand(), a.updateCommand(), a.uninstallCommand(),
		a.mcpCommand())
	section("Write and publish", a.initCommand(), a.validateCommand(), a.testCommand(), a.publishCommand(), a.importCommand(),
		a.sourceCommand())
	section("Look after a skill", a.labelCommand(), a.editCommand(), a.examplesCommand(), a.renameCommand(), a.insightCommand())
	section("Review and release", a.reviewCommand(), a.checkCommand(), a.waiveCommand(), a.tagCommand(), a.setCommand())
	section("Take back", a.deprecateCommand(), a.rollbackCommand(), a.yankCommand(), a.quarantineCommand(), a.restoreCommand(),
		a.purgeCommand(), a.deleteCommand(), a.undeleteCommand(), a.holdersCommand())
	section("Sign in", a.loginCommand(), a.logoutCommand(), a.gitCredentialCommand(), a.whoamiCommand())
	section("Run the registry", a.namespaceCommand(), a.tokenCommand(), a.bindingCommand(), a.policyCommand(), a.signerCommand(),
		a.rescanCommand(), a.auditCommand(), a.webhookCommand())
	return root
}

// group makes a command that only holds others. Left to itself, cobra answers a
// mistyped subcommand with help and success.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// require marks flags that a command cannot do without.
func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		_ = cmd.MarkFlagRequired(name) // Fails only for an unknown flag.
	}
}

// ifSet returns value if its flag was given, for a request's optional field.
func ifSet[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}
