package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skillreg/skillreg/internal/cli/install"
	"github.com/skillreg/skillreg/internal/skill"
)

// scopeOf reads a set as "payments.prod", or as "prod" in the working namespace.
func (a *app) scopeOf(text string) (skill.Scope, error) {
	if !strings.Contains(text, ".") {
		namespace, _, _ := strings.Cut(cmp.Or(a.namespace, skill.DefaultNamespace), ".")
		text = namespace + "." + text
	}
	return skill.ParseScope(text)
}

func (a *app) syncCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sync [SET]", Short: "Subscribe to a set, and keep installed skills up to date", Args: cobra.MaximumNArgs(1)}
	cmd.Long = `Subscribe this project to a set, such as payments.prod. Then add, update and remove
skills until the project has what the set has. With no SET, sync the sets that the
project already subscribes to.

A sync also updates the skills that you installed one by one, and moves aside any
skill that has been recalled. If two sets have a skill of the same name, the set that
you subscribed to first wins.

A pin holds to the files that the lock file records. If a restored registry has other
files under that number, the skill stays as it is.

If the registry cannot be reached, nothing changes. If a sync is interrupted, every
skill stays whole, and the next sync carries on.`
	cmd.Example = "  skillctl sync payments.prod\n  skillctl sync --check"
	agents, find := agentFlag(cmd, "install the set for this `agent`"), scopeFlags(cmd)
	check := cmd.Flags().Bool("check", false, "change nothing, and exit 1 if anything would change")
	leave := cmd.Flags().Bool("unsubscribe", false, "stop following SET, and remove its skills")
	quiet := cmd.Flags().BoolP("quiet", "q", false, "print nothing unless something changes")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := install.CheckAgents(*agents); err != nil {
			return usagef("%w", err)
		}
		if len(args) == 0 && (len(*agents) > 0 || *leave) {
			return usagef("--agent and --unsubscribe need a SET, such as payments.prod")
		}
		scope, err := find()
		if err != nil {
			return err
		}
		if _, err := os.Stat(scope.LockPath()); len(args) == 0 && errors.Is(err, os.ErrNotExist) {
			if *quiet && !*check { // A hook may run this in every project, even one with no lock file.
				return nil
			}
			return exitf(exitNotFound, "there is no %s; skillctl sync SET makes one", scope.LockPath())
		}
		run := syncRun{app: a, scope: scope, choose: func(in *install.Installer) error {
			if len(args) == 0 {
				return nil
			}
			set, err := a.scopeOf(args[0])
			if err == nil && *leave {
				return in.Unsubscribe(set)
			} else if err == nil {
				in.Subscribe(set, *agents)
			}
			return err
		}}
		return run.run(cmd.Context(), *check, *quiet)
	}
	return cmd
}

type syncRun struct {
	*app
	scope install.Scope
	// choose changes the subscriptions as the arguments say.
	choose   func(*install.Installer) error
	results  []install.Result
	failures []error
}

func (r *syncRun) plan(ctx context.Context, in *install.Installer, err error) (*install.Plan, error) {
	if err == nil {
		err = r.choose(in)
	}
	if err != nil {
		return nil, err
	}
	return in.Plan(ctx)
}

// run plans a sync and carries it out. It writes to the disk only if the registry has answered and there is
// something to change.
func (r *syncRun) run(ctx context.Context, check, quiet bool) error {
	source, err := r.installSource()
	if err != nil {
		return err
	}
	if !quiet {
		source.Progress = r.skillProgress
	}
	reader, err := install.Read(r.scope, source)
	plan, err := r.plan(ctx, reader, err)
	if err != nil {
		return err
	}
	drifted := plan.Changes()
	writes := !check && (drifted || plan.Unrecorded)
	if plan.Err != nil && !drifted && !writes {
		return plan.Err
	}
	var writer *install.Installer
	if writes {
		writer, err = reader.Reopen(ctx, plan)
		switch {
		case err == nil:
		case drifted || ctx.Err() != nil:
			return err
		default: // Nothing is written if nothing has changed, since the checkout may be read-only.
			r.notef("could not update this machine's records: %v", err)
		}
	}
	if r.results = []install.Result{}; writer != nil {
		if writer != reader {
			plan = nil
		}
		if plan, err = r.apply(ctx, writer, plan); err != nil {
			return err
		}
	} else {
		for _, step := range plan.Steps {
			if step.Err == nil || step.Changes() {
				r.results = append(r.results, step.Result)
			}
			if step.Err != nil {
				r.failures = append(r.failures, fmt.Errorf("%s: %w", step.Name, step.Err))
			}
		}
	}
	report := map[string]any{"lockFile": r.scope.LockPath(), "sets": append([]string{}, plan.Sets...), "skills": r.results}
	err = r.print(report, func() { r.show(plan, check, quiet && !drifted) })
	if check && drifted {
		r.failures = append([]error{exitf(exitFailed, "the installed skills are out of date; run skillctl sync")}, r.failures...)
	}
	return errors.Join(append(r.failures, plan.Err, err)...)
}

// apply carries out a plan or, if that is nil, a new one. It closes the installer.
func (r *syncRun) apply(ctx context.Context, in *install.Installer, plan *install.Plan) (*install.Plan, error) {
	defer func() { r.failures = append(r.failures, r.closeScope(ctx, in)) }()
	err := in.SettleMerge()
	if plan == nil {
		plan, err = r.plan(ctx, in, err)
	}
	if err != nil {
		return nil, err
	}
	done, err := in.Apply(ctx, plan)
	r.results, r.failures = append(r.results, done...), append(r.failures, err)
	return plan, nil
}

func (r *syncRun) show(plan *install.Plan, check, silent bool) {
	counts := map[string]int{}
	for _, result := range r.results {
		switch counts[string(result.Outcome)]++; {
		case silent:
		case result.Outcome == install.Unchanged:
			r.showNotes(result)
		case check && result.Folder != "":
			r.linef("%s: would be %s", skill.Ref{Name: result.Name, Number: result.Revision}, result.Outcome)
			r.showNotes(result)
		default:
			r.showInstalled(result)
		}
	}
	var tally []string
	for _, outcome := range []install.Outcome{install.Installed, install.Updated, install.Removed, install.Recalled, install.Unchanged} {
		if n := counts[string(outcome)]; n > 0 {
			tally = append(tally, fmt.Sprint(n, " ", outcome))
		}
	}
	// After a failure, an empty tally does not mean that the machine has no skills.
	failedOutright := tally == nil && (plan.Err != nil || errors.Join(r.failures...) != nil)
	if !silent && !failedOutright && (!check || !plan.Changes()) {
		r.linef("%s: %s.", cmp.Or(strings.Join(plan.Sets, ", "), "Installed skills"), cmp.Or(strings.Join(tally, ", "), "no skills"))
	}
}
