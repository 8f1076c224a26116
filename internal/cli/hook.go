package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skillreg/skillreg/internal/cli/hook"
	"github.com/skillreg/skillreg/internal/cli/install"
	"github.com/skillreg/skillreg/internal/skill"
)

// hookPatience is a variable so that tests do not depend on how busy their machine is.
var hookPatience = hook.Patience

func (a *app) hookCommand() *cobra.Command {
	return group("hook", "Have skills suggested to coding agents for each prompt",
		a.hookInstallCommand(), a.hookUninstallCommand(), a.hookStatusCommand(), a.hookRunCommand(), a.hookLoadCommand())
}

func (a *app) hookInstallCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "install", Short: "Add the hook to agents' settings, and turn it on", Args: cobra.NoArgs}
	cmd.Long = `Add the hook to coding agents' settings, and turn it on.

The hook sends each prompt to the registry, and tells the model of the skills that
fit. It also reports which installed skills are used, and syncs them at the start of
each session.

This command records the registry's address, --namespace, --token-file and --ca-file,
in skillreg/hooks.json in your settings folder. A later login or variable does not
change them, so install again to change them. A project's record wins over the global
one. It goes by the project's path, so install again after you move a project.
Until you do, that project's prompts go by the global record.

Without --namespace, suggestions come from the first set that the project subscribes
to. Failing that, they come from your first global set, from a set that the agent has
as a plugin, or from the namespace "default".

The global settings files follow CLAUDE_CONFIG_DIR, CODEX_HOME, COPILOT_HOME,
GEMINI_CLI_HOME and XDG_CONFIG_HOME.`
	cmd.Example = "  skillctl hook install --global                     # every agent, in all of your projects\n" +
		"  skillctl hook install --agent codex -n payments    # one agent, in this project"
	return a.withHook(cmd, func(m hook.Machine, agents []string, scope install.Scope) error {
		target := a.hookTarget()
		if _, err := skill.ParseScope(target.Scope); err != nil && target.Scope != "" {
			return usagef("%w", err)
		}
		if _, err := a.connect(); err != nil { // It checks the flags, and sends nothing.
			return err
		}
		changes, failed := eachAgent(agents, func(agent string) (hook.Change, error) { return m.Install(agent, scope, target) })
		var installed []string
		for _, change := range changes {
			installed = append(installed, change.Agent)
		}
		status, err := m.Status(cmd.Context(), installed, folderOf(m, scope))
		report := map[string]any{"agents": changes, "destinations": status.Destinations, "problems": status.Problems}
		return errors.Join(failed, err, a.print(report, func() {
			a.showChanges(changes)
			for i := range status.Agents {
				status.Agents[i].Notes = nil // The changes have said what they say.
			}
			a.showHookFindings(status)
			if len(changes) > 0 && target.TokenVariable {
				a.notef("SKILLREG_TOKEN is not saved, and some agents do not pass it on. Prefer skillctl login, or --token-file.")
			}
		}))
	})
}

func (a *app) hookUninstallCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "uninstall", Short: "Turn the hook off, and take it out of agents' settings", Args: cobra.NoArgs}
	return a.withHook(cmd, func(m hook.Machine, agents []string, scope install.Scope) error {
		changes, failed := eachAgent(agents, func(agent string) (hook.Change, error) { return m.Uninstall(agent, scope) })
		return errors.Join(failed, a.print(map[string]any{"agents": changes}, func() { a.showChanges(changes) }))
	})
}

func (a *app) hookStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Say where prompts go, and what is wrong with the hook", Args: cobra.NoArgs}
	cmd.Long = cmd.Short + ".\n\nThis checks the agents' settings, the skillctl on the PATH, your login and the\n" +
		"registry. It exits 1 if it finds a problem."
	return a.withHook(cmd, func(m hook.Machine, agents []string, scope install.Scope) error {
		status, err := m.Status(cmd.Context(), agents, folderOf(m, scope))
		if err != nil {
			return err
		}
		err = a.print(status, func() {
			states := map[string]string{"": "off", hook.InProject: "on in this project", hook.ForUser: "on for all of your projects"}
			table(a, "AGENT HOOK", status.Agents, func(s hook.AgentStatus) []any { return []any{s.Agent, states[s.Installed]} })
			a.showHookFindings(status)
			for _, d := range status.Destinations {
				if last := d.LastFailure; last != nil {
					a.linef("Last failure with %s, at %s: %s", d.Registry, last.Time.UTC().Format(time.RFC3339), last.Message)
				}
			}
		})
		if err == nil && !status.Healthy() {
			err = exitf(exitFailed, "the hook has a problem")
		}
		return err
	})
}

// withHook gives a command the flags that choose agents and a place.
func (a *app) withHook(cmd *cobra.Command, work func(hook.Machine, []string, install.Scope) error) *cobra.Command {
	agents := cmd.Flags().StringSliceP("agent", "a", nil, "only this `agent`: "+strings.Join(hook.Agents(), ", ")+" (default all)")
	choices(cmd, "agent", hook.Agents()...)
	find := scopeFlags(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		m, err := hookMachine(*agents...)
		if err != nil {
			return err
		}
		scope, err := find()
		if err != nil {
			return err
		}
		unwanted := func(agent string) bool { return len(*agents) > 0 && !slices.Contains(*agents, agent) }
		return work(m, slices.DeleteFunc(hook.Agents(), unwanted), scope)
	}
	return cmd
}

func folderOf(m hook.Machine, scope install.Scope) string { return cmp.Or(scope.Folder(), m.Home) }

// eachAgent changes agents one by one. One's failure does not stop the rest.
func eachAgent(agents []string, change func(string) (hook.Change, error)) (changes []hook.Change, failed error) {
	changes = []hook.Change{}
	for _, agent := range agents {
		if done, err := change(agent); err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", agent, err))
		} else {
			changes = append(changes, done)
		}
	}
	return changes, failed
}

func (a *app) showChanges(changes []hook.Change) {
	for _, change := range changes {
		a.linef("%s: %s (%s)", change.Agent, change.Outcome, change.File)
		for _, note := range change.Notes {
			a.linef("  %s", note)
		}
	}
}

func (a *app) showHookFindings(status hook.Status) {
	problems := status.Problems
	for _, d := range status.Destinations {
		a.linef("Prompts from %s go to %s, for suggestions from %s.", strings.Join(d.Agents, ", "), d.Registry, d.Scope)
		switch {
		case d.EmbedderHost != "":
			a.linef("The registry does not keep them. It sends them on to a remote embedder, at %s.", d.EmbedderHost)
		case d.Answered:
			a.linef("The registry does not keep them, and sends them nowhere else.")
		default:
			a.linef("The registry has not said whether it sends them on to a remote embedder. Once it answers, run skillctl hook status.")
		}
		for _, lockFile := range d.NotSynced {
			a.linef("The hook does not sync %s, whose skills are from another registry.", lockFile)
		}
		if d.Problem != "" {
			problems = append(problems, d.Problem)
		}
	}
	for _, s := range status.Agents {
		for _, note := range s.Notes {
			a.linef("%s: %s", s.Agent, note)
		}
		for _, problem := range s.Problems {
			problems = append(problems, s.Agent+": "+problem)
		}
	}
	for _, problem := range problems {
		a.linef("Problem: %s", problem)
	}
}

func (a *app) hookRunCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "run", Short: "Answer an agent's event on standard input; agents run this"}
	cmd.Long = cmd.Short + `.

It exits 0 whatever happens, since other codes can block a prompt. If you write this
command into an agent's settings yourself, leave out --installed. Where no hook is
installed, it then finds its registry as any other command does.`
	call := a.hookCall(cmd)
	installed := cmd.Flags().String("installed", "",
		"set by hook install to the `place` of this line, which then does nothing unless the hook is on")
	cmd.SetFlagErrorFunc(func(*cobra.Command, error) error { return nil })
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		defer func() { _, a.writeErr = recover(), nil }()
		call := call()
		m, err := hookMachine(call.Agent)
		if err != nil {
			return nil //nolint:nilerr // See the help.
		}
		call.Installed = *installed
		if answer := m.Run(cmd.Context(), call, a.stdin); answer != nil {
			line, _ := json.Marshal(answer) // Strings always marshal.
			a.write(safeJSON(line) + "\n")
		}
		return nil
	}
	return cmd
}

func (a *app) hookLoadCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "load REF [FILE]", Short: "Print a suggested skill, or one of its files; models run this"}
	cmd.Long = cmd.Short + ".\nIt uses the same registry and scope as the agent's hook."
	call, number := a.hookCall(cmd), cmd.Flags().Int("page", 1, "print this `part` of a long text")
	project := cmd.Flags().String("project", "", "use the hook that is installed in this `folder`, and not the current folder's")
	require(cmd, "agent")
	cmd.Args = cobra.RangeArgs(1, 2)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		call := call()
		m, err := hookMachine(call.Agent)
		if err == nil && *project != "" {
			call.Project, err = filepath.Abs(*project)
		}
		if err != nil {
			return err
		} else if *number < 1 {
			return usagef("--page counts from 1")
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 20*time.Second)
		defer cancel()
		text, err := m.Load(ctx, call, ".", hook.Page{Ref: args[0], Path: strings.Join(args[1:], ""), Number: *number})
		if err != nil {
			return err
		}
		return a.print(map[string]string{"text": text}, func() { a.write(safeText(text)) })
	}
	return cmd
}

// hookCall gives a command the flag for its one agent, and returns a way to describe the run.
func (a *app) hookCall(cmd *cobra.Command) func() hook.Call {
	agent := cmd.Flags().StringP("agent", "a", "", "the `agent` that runs it: "+strings.Join(hook.Agents(), ", "))
	choices(cmd, "agent", hook.Agents()...)
	return func() hook.Call {
		flags := hook.Target{URL: strings.TrimRight(a.url, "/"), TokenFile: a.tokenFile}
		if cmd.Flags().Changed("namespace") {
			flags.Scope = a.namespace
		}
		if cmd.Flags().Changed("ca-file") {
			flags.CAFile = a.caFile
		}
		return hook.Call{Agent: *agent, Flags: flags, Default: a.hookTarget}
	}
}

// hookTarget returns the registry that the global flags describe, in a form that holds in any folder.
func (a *app) hookTarget() hook.Target {
	absolute := func(path string) string {
		if whole, err := filepath.Abs(path); path != "" && err == nil {
			return whole
		}
		return path
	}
	_, inVariable := os.LookupEnv("SKILLREG_TOKEN")
	meantFor := strings.TrimRight(os.Getenv("SKILLREG_URL"), "/")
	return hook.Target{
		URL: a.registryURL(), Scope: a.namespace, TokenFile: absolute(a.tokenFile), CAFile: absolute(a.caFile),
		TokenVariable: inVariable && a.tokenFile == "" && (meantFor == "" || meantFor == a.registryURL()),
	}
}

// hookMachine checks the agents' names, and finds the user's folders.
func hookMachine(agents ...string) (hook.Machine, error) {
	for _, agent := range agents {
		if !slices.Contains(hook.Agents(), agent) {
			return hook.Machine{}, usagef("there is no hook for the agent %q; choose from %s", agent, strings.Join(hook.Agents(), ", "))
		}
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return hook.Machine{}, err
	}
	config, noConfig := os.UserConfigDir()
	cache, noCache := os.UserCacheDir()
	return hook.Machine{
		Home: home, Config: filepath.Join(config, "skillreg"), Cache: filepath.Join(cache, "skillreg", "hook"), Patience: hookPatience,
		Connect: func(target hook.Target) (api, error) {
			source, err := appFor(target).installSource()
			return source.API, err
		},
		Sync: func(ctx context.Context, target hook.Target, scope install.Scope) (string, error) {
			var said strings.Builder
			run := syncRun{app: appFor(target), scope: scope, choose: func(*install.Installer) error { return nil }}
			run.stdout, run.stderr = &said, &said
			err := run.run(ctx, false, true)
			return said.String(), err
		},
	}, errors.Join(noConfig, noCache)
}

// appFor returns a run of skillctl that calls target, whatever the agent's environment says.
func appFor(target hook.Target) *app {
	meantFor := strings.TrimRight(os.Getenv("SKILLREG_URL"), "/")
	return &app{
		url: target.URL, tokenFile: target.TokenFile, caFile: target.CAFile,
		foreignToken: meantFor != target.URL && (meantFor != "" || !target.TokenVariable),
	}
}
