package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/importer"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/skill"
)

const maxImportJobs = 32

// importRun is one run of skillctl import.
type importRun struct {
	*app
	template       *pb.PublishSkillRequest
	ref            string
	flags          choiceFlags
	jobs           int
	prune, verbose bool
}

func (a *app) importCommand() *cobra.Command {
	m := &importRun{app: a, template: &pb.PublishSkillRequest{}}
	cmd := &cobra.Command{
		Use:   "import FOLDER|GIT-URL",
		Short: "Publish every skill in a folder or a git repository",
		Long: `Publish every skill in a folder or a git repository, and report on each.

A skill is published only if its files have changed since you last imported that
folder or repository. So a second run changes nothing, and a rollback or a deletion
stands until that skill's files change. To have the registry follow a repository by
itself, use source add.

A git URL is fetched with your own git and its credentials, without submodules or
Git LFS files. To include those, import a checkout of your own.

Each --path is pruned separately, so dropping a path prunes nothing. With --source, the
paths count as one import, and --prune then deprecates the skills of a path that you drop.`,
		Example: "  skillctl import ./skills --prune --dry-run\n" +
			"  skillctl import https://github.com/anthropics/skills --ref main --path skills",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return m.run(cmd.Context(), args[0]) },
	}
	cmd.Flags().StringVar(&m.ref, "ref", "", "the git branch, tag or commit to import")
	m.flags.add(cmd)
	cmd.Flags().StringVar(&m.template.ImportSource, "source", "",
		"the `name` by which later imports know that they follow this one (default its repository, folder and prefix)")
	cmd.Flags().BoolVar(&m.prune, "prune", false, "deprecate the skills that earlier imports brought, and this one lacks")
	cmd.Flags().IntVar(&m.jobs, "jobs", 4, "publish this many at a time")
	cmd.Flags().BoolVarP(&m.verbose, "verbose", "v", false, "print each warning, not only how many there are")
	publishFlags(cmd, m.template)
	return cmd
}

func (m *importRun) run(ctx context.Context, location string) error {
	if m.jobs < 1 || m.jobs > maxImportJobs {
		return usagef("--jobs must be from 1 to %d", maxImportJobs)
	}
	choice, err := m.flags.choice()
	if err != nil {
		return err
	}
	c, err := m.connect()
	if err != nil {
		return err
	}
	// This comes first, so that a wrong address or namespace costs no long clone.
	if _, err := c.API().GetNamespace(ctx, &pb.GetNamespaceRequest{}); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "skillctl-import-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	bar := m.progress("Looking for skills", 0)
	imp, err := m.survey(ctx, location, choice, scratch)
	if bar.end(); err != nil {
		return err
	}
	from := imp.Source
	m.noteDoubt(from.Folder)
	last := "."
	if len(choice.Paths) > 0 {
		last = choice.Paths[len(choice.Paths)-1]
	}
	if len(imp.Found.Skills) == 0 {
		m.noteLeftOut(from.PathOf(""), imp.Found.LeftOut)
		for _, warning := range imp.Found.Warnings {
			m.notef("warning: %s", warning)
		}
		return exitf(exitRefused, "found no SKILL.md in %s, so nothing was published or pruned", from.Identity(last))
	}
	if !m.template.ValidateOnly {
		// The lease has following sets wait for the whole import. Only imports that prune need take turns.
		leased := rand.Text()
		if m.prune {
			leased = cmp.Or(m.template.ImportSource, skill.RepositoryKey(from.Repository))
		}
		release, err := m.lease(ctx, c.API(), leased)
		if err != nil {
			return err
		}
		defer release()
	}
	to, err := newAPITarget(ctx, c.API(), m.template)
	if err != nil {
		return err
	}

	report := newImportReport(imp)
	report.Source, report.DryRun = m.sourceName(from, last), m.template.ValidateOnly
	failure := m.publishAndPrune(ctx, imp, to, report)
	if report.Skills == nil {
		return failure
	}
	if err := m.print(report, func() { m.show(report) }); err != nil {
		return err
	}
	return failure
}

func (m *importRun) survey(ctx context.Context, location string, choice repo.Choice, scratch string) (*importer.Import, error) {
	from, err := importer.Open(ctx, location, m.ref, choice.Paths, scratch)
	if err != nil {
		return nil, err
	}
	return importer.Survey(ctx, from, choice, roomyLimits(), func(under string) string { return m.sourceName(from, under) })
}

// publishAndPrune fills in the report as far as it gets. It fails if any skill could not be imported.
func (m *importRun) publishAndPrune(ctx context.Context, imp *importer.Import, to *apiTarget, report *importReport) error {
	bar := m.progress("Publishing", len(imp.Found.Skills))
	results, err := imp.Publish(ctx, to, importer.Options{
		Jobs: m.jobs, Progress: bar.step,
		// The other exit codes are for what every skill would meet, such as a missing role or a lost lease.
		GoOnAfter: func(err error) bool { return exitCode(err) == exitFailed || exitCode(err) == exitNotFound },
	})
	bar.end()
	for _, result := range results {
		report.add(imp.Source, result, to.remarks[result.Candidate])
	}
	if err != nil {
		return err
	}
	if m.prune {
		pruned, err := imp.Prune(ctx, to, results, importer.PruneLost)
		report.Deprecated = append(report.Deprecated, pruned.Deprecated...)
		report.Waiting, report.Withdrawn, report.Kept = pruned.Waiting, pruned.Withdrawn, pruned.Kept
		report.Warnings = append(report.Warnings, pruned.Warnings...)
		if err != nil {
			return err
		}
	}
	return report.failure()
}

// sourceName is the name by which the registry remembers the skills under one
// path. Each path and each prefix is a source of its own, so importing several
// together is the same as importing each alone, and none prunes another's skills.
func (m *importRun) sourceName(from importer.Source, under string) string {
	name := from.Identity(filepath.ToSlash(under))
	if m.flags.prefix != "" {
		name += "?prefix=" + skill.Tidy(m.flags.prefix)
	}
	return cmp.Or(m.template.ImportSource, name)
}
