package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/skillreg/skillreg/internal/cli/install"
	"github.com/skillreg/skillreg/internal/skill"
)

func (a *app) installCommand() *cobra.Command {
	cmd := a.skillCommand("install [REF...]", "Install skills for coding agents, or those in the lock file", cobra.ArbitraryArgs)
	cmd.Long = `Copy skills into .agents/skills, where coding agents look, and link them from
.claude/skills. Each revision is recorded in the lock file, ` + skill.LockFile + `.
With no REF, install exactly the revisions that the lock file records.

The project is the nearest folder that has a lock file, up to the top of the git
checkout, or else the current folder. In your home folder, this acts as --global.

You get the author's SKILL.md. If agents could not read that file, you usually get
its portable copy instead, and a note says so. A signed skill is never changed.

A folder that you have edited, or that skillctl did not install, is never replaced.
Running --agent again adds agents to a skill. To drop one, uninstall the skill first.`
	cmd.Example = "  skillctl install release-notes code-review@1\n  skillctl install --global release-notes"
	agents, scope := agentFlag(cmd, "install for this `agent`"), scopeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := install.CheckAgents(*agents); err != nil {
			return usagef("%w", err)
		}
		if len(args) == 0 && len(*agents) > 0 {
			return usagef("--agent needs a REF; the lock file says which agents its skills are for")
		}
		refs := map[string]skill.Ref{}
		for _, arg := range args {
			ref, err := skill.ParseRef(arg)
			if err != nil {
				return err
			}
			if other, twice := refs[ref.Name]; twice && other != ref {
				return usagef("%s and %s cannot both be installed", other, ref)
			}
			refs[ref.Name] = ref
		}
		needs := recallsChecked
		if len(args) == 0 {
			needs |= anyLockFile
		}
		return a.inScope(cmd.Context(), scope, needs, func(in *install.Installer) ([]install.Result, error) {
			if len(args) > 0 {
				sorted := slices.SortedFunc(maps.Values(refs), func(a, b skill.Ref) int { return cmp.Compare(a.Name, b.Name) })
				return in.Install(cmd.Context(), cmp.Or(a.namespace, skill.DefaultNamespace), sorted, *agents)
			}
			results, failed := in.Restore(cmd.Context())
			dropped, err := in.Dropped()
			for _, name := range dropped {
				a.notef("%s is installed but no longer in the lock file; skillctl uninstall %[1]s removes it.", name)
			}
			return results, errors.Join(failed, err)
		})
	}
	return cmd
}

func (a *app) updateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "update [NAME...]", Short: "Bring installed skills up to date"}
	cmd.Long = cmd.Short + `. With no NAME, update all of them.

A skill that you installed by its name moves to the current revision. A skill that
you installed by a tag moves to the revision that has the tag now. A skill that you
installed by a number stays as it is.

sync does this too, so you need update only to choose some skills by name.`
	scope := scopeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		names, err := bareNames(args)
		if err != nil {
			return err
		}
		return a.inScope(cmd.Context(), scope, anyLockFile|recallsChecked, func(in *install.Installer) ([]install.Result, error) {
			if len(names) == 0 {
				names = in.Locked()
			}
			return in.Update(cmd.Context(), names)
		})
	}
	return cmd
}

func (a *app) uninstallCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "uninstall NAME...", Short: "Remove installed skills, unless they were edited", Args: cobra.MinimumNArgs(1)}
	scope := scopeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		names, err := bareNames(args)
		if err != nil {
			return err
		}
		return a.inScope(cmd.Context(), scope, anyLockFile, func(in *install.Installer) ([]install.Result, error) {
			return in.Uninstall(cmd.Context(), names)
		})
	}
	return cmd
}

func bareNames(args []string) (names []string, err error) {
	for _, arg := range args {
		ref, err := skill.ParseRef(arg)
		if err != nil {
			return nil, err
		}
		if ref.Pinned() {
			return nil, usagef("give the name without a pin, as in %s; to change its revision, run skillctl install %s", ref.Name, ref)
		}
		if !slices.Contains(names, ref.Name) {
			names = append(names, ref.Name)
		}
	}
	return names, nil
}

// scopeFlags returns a way to find the scope that the flags choose.
func scopeFlags(cmd *cobra.Command) func() (install.Scope, error) {
	global := cmd.Flags().BoolP("global", "g", false, "work in your home folder, for all of your projects")
	dir := cmd.Flags().String("dir", ".", "work as if in this `folder`")
	cmd.MarkFlagsMutuallyExclusive("global", "dir")
	return func() (install.Scope, error) {
		if *global {
			home, err := os.UserHomeDir()
			return install.User(home), err
		}
		if !isFolder(*dir) {
			return install.Scope{}, usagef("--dir: %s is not a folder", *dir)
		}
		home, _ := os.UserHomeDir() // A project needs no home folder.
		return install.Project(*dir, home)
	}
}

// need says what must be true before a command that changes installs can start.
type need int

const (
	anyLockFile need = 1 << iota
	recallsChecked
)

// inScope opens a scope for work, and reports what became of each skill.
func (a *app) inScope(
	ctx context.Context, find func() (install.Scope, error), needs need, work func(*install.Installer) ([]install.Result, error),
) error {
	scope, err := find()
	if err != nil {
		return err
	}
	if _, err := os.Stat(scope.LockPath()); needs&anyLockFile != 0 && errors.Is(err, os.ErrNotExist) {
		return exitf(exitNotFound, "there is no %s; skillctl install REF makes one", scope.LockPath())
	}
	source, err := a.installSource()
	if err != nil {
		return err
	}
	source.Progress = a.skillProgress
	in, err := install.Open(ctx, scope, source)
	if err != nil {
		return err
	}
	results, failures := []install.Result{}, []error{in.SettleMerge()}
	if needs&recallsChecked != 0 {
		recalled, unchecked, err := in.Recall(ctx)
		if unchecked != nil { // Installed skills can be used while the registry is unreachable.
			a.notef("%v", unchecked)
		}
		results, failures = append(results, recalled...), append(failures, err)
	}
	done, err := work(in)
	results = append(results, done...)
	printErr := a.print(map[string]any{"lockFile": scope.LockPath(), "skills": results}, func() {
		for _, r := range results {
			a.showInstalled(r)
		}
	})
	return errors.Join(append(failures, err, printErr, a.closeScope(ctx, in))...)
}

// closeScope tells the registry what has changed, prints the installer's notes, and releases the scope's
// lock.
func (a *app) closeScope(ctx context.Context, in *install.Installer) error {
	in.Report(ctx)
	for _, note := range in.Notes() {
		a.notef("%s", note)
	}
	return in.Close()
}

func (a *app) installSource() (install.Source, error) {
	c, err := a.connect()
	if err != nil {
		return install.Source{}, err
	}
	return install.Source{URL: a.registryURL(), API: c.API(), Limits: roomyLimits()}, nil
}

func (a *app) showInstalled(r install.Result) {
	switch {
	case r.Outcome != install.Recalled:
	case r.Folder == "":
		r.Folder = "not installed"
	default:
		r.Folder = "moved to " + r.Folder
	}
	a.linef("%s: %s (%s)", skill.Ref{Name: r.Name, Number: r.Revision}, r.Outcome, r.Folder)
	a.showNotes(r)
}

func (a *app) showNotes(r install.Result) {
	for _, note := range r.Notes {
		a.notef("%s: %s", r.Name, note)
	}
}
