package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/git"
	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
)

const maxImportJobs = 32

// What can become of a skill in an import.
const (
	published = "published"
	pending   = "pending"
	restored  = "restored" // An earlier revision is the default again, or a pruned skill is back.
	unchanged = "unchanged"
	duplicate = "duplicate"
	refused   = "refused"
	failed    = "failed"
	skipped   = "skipped" // The import stopped before its turn.
)

var outcomes = []string{published, pending, restored, unchanged, duplicate, refused, failed, skipped}

// importReport is the result of an import, and its JSON.
type importReport struct {
	Source     string         `json:"source"`
	Repository string         `json:"repository"`
	Commit     string         `json:"commit,omitempty"`
	DryRun     bool           `json:"dryRun"`
	Counts     map[string]int `json:"counts"`
	Skills     []imported     `json:"skills"`
	Deprecated []string       `json:"deprecated"`
	Ignored    []string       `json:"ignored,omitempty"`
}

type imported struct {
	Path        string        `json:"path"`
	Outcome     string        `json:"outcome"`
	Name        string        `json:"name,omitempty"`
	Revision    int32         `json:"revision,omitempty"`
	DuplicateOf string        `json:"duplicateOf,omitempty"`
	Error       string        `json:"error,omitempty"`
	Warnings    []*pb.Warning `json:"warnings,omitempty"`
	Findings    []*pb.Finding `json:"findings,omitempty"`
}

// importer is one import.
type importer struct {
	*app
	template       *pb.PublishSkillRequest
	ref, under     string
	jobs           int
	prune, verbose bool
	// before holds the namespace's skills as they were, by name. A reply does not
	// say whether files that were already stored have changed what is served.
	before map[string]*pb.Skill
}

func (a *app) importCommand() *cobra.Command {
	m := &importer{app: a, template: &pb.PublishSkillRequest{}}
	cmd := &cobra.Command{
		Use:   "import FOLDER|GIT-URL",
		Short: "Publish every skill in a folder or a git repository",
		Long: `Publish every skill in a folder or a git repository, and report on each.

A skill is acted on only when its files differ from the last import of the same
source, so a second run changes nothing and undoes no rollback or delete.`,
		Example: "  skillctl import ./skills --prune --dry-run\n  skillctl import https://github.com/anthropics/skills --ref main --path skills",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return m.run(cmd.Context(), args[0]) },
	}
	cmd.Flags().StringVar(&m.ref, "ref", "", "the branch, tag or commit to import")
	cmd.Flags().StringVar(&m.under, "path", ".", "import only the skills under this `folder` of the source")
	cmd.Flags().StringVar(&m.template.ImportSource, "source", "", "the `name` by which the registry remembers this source (default its repository and folder)")
	cmd.Flags().BoolVar(&m.prune, "prune", false, "deprecate the skills that this source once had and no longer has")
	cmd.Flags().IntVar(&m.jobs, "jobs", 4, "publish this many at a time")
	cmd.Flags().BoolVarP(&m.verbose, "verbose", "v", false, "print each warning, not only how many there are")
	publishFlags(cmd, m.template)
	return cmd
}

func (m *importer) run(ctx context.Context, location string) error {
	if m.jobs < 1 || m.jobs > maxImportJobs {
		return usagef("--jobs must be from 1 to %d", maxImportJobs)
	}
	c, err := m.connect()
	if err != nil {
		return err
	}
	// This comes first, so that a wrong address or namespace costs no long clone.
	existing, err := allPages(ctx, c.API(), api.ListSkills, &pb.ListSkillsRequest{OwnOnly: true}, 0)
	if err != nil {
		return err
	}
	m.before = make(map[string]*pb.Skill, len(existing.Skills))
	for _, s := range existing.Skills {
		m.before[s.Name] = s
	}
	scratch, err := os.MkdirTemp("", "skillctl-import-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	bar := m.progress("Reading the source", 0)
	from, err := openSource(ctx, location, m.ref, m.under, scratch)
	var found []ingest.Candidate
	if err == nil {
		found, err = ingest.Survey(from.dir, m.under, roomyLimits(), from.ignored.Paths...)
	}
	if bar.end(); err != nil {
		return err
	}
	m.noteDoubt(from.ignored)
	if len(found) == 0 {
		return exitf(exitRefused, "found no SKILL.md in %s, so nothing was published or pruned", from.identity(m.under))
	}
	m.template.ImportSource = cmp.Or(m.template.ImportSource, from.identity(m.under))

	report := &importReport{
		Source: m.template.ImportSource, Repository: from.repository, Commit: from.commit,
		DryRun: m.template.ValidateOnly, Counts: map[string]int{}, Deprecated: []string{},
	}
	for _, name := range from.ignored.Paths {
		if git.LiesIn(name, path.Clean(m.under)) || slices.ContainsFunc(found, func(c ingest.Candidate) bool { return git.LiesIn(name, c.Path) }) {
			report.Ignored = append(report.Ignored, path.Join(from.prefix, name))
		}
	}
	report.Skills, err = m.publishAll(ctx, c.API(), from, found)
	for _, outcome := range outcomes {
		report.Counts[outcome] = 0
	}
	for _, s := range report.Skills {
		report.Counts[s.Outcome]++
	}
	if err == nil {
		err = m.conclude(ctx, c.API(), report)
	}
	return cmp.Or(m.print(report, func() { m.show(report) }), err)
}

// publishAll goes on past a fault in one skill, but stops at one, such as a
// missing role, that every other would meet too.
func (m *importer) publishAll(ctx context.Context, registry api, from source, found []ingest.Candidate) ([]imported, error) {
	bar := m.progress("Publishing", len(found))
	defer bar.end()
	results := make([]imported, len(found))
	workers, working := errgroup.WithContext(ctx)
	workers.SetLimit(m.jobs)
	for i, candidate := range found {
		result := &results[i]
		*result = imported{Path: path.Join(from.prefix, candidate.Path), Name: candidate.Name, Outcome: skipped}
		workers.Go(func() error {
			if working.Err() != nil {
				return working.Err()
			}
			defer bar.step()
			if candidate.DuplicateOf != "" {
				result.Outcome, result.DuplicateOf = duplicate, path.Join(from.prefix, candidate.DuplicateOf)
				return nil
			}
			// Calls under way are left to finish, so that the report is true.
			err := m.publishOne(ctx, registry, from, candidate, result)
			if err == nil {
				return nil
			}
			result.Outcome, result.Error = failed, err.Error()
			switch exitCode(err) {
			case exitRefused, exitConflict:
				result.Outcome = refused
			case exitDenied, exitUnavailable, exitInterrupted:
				return err
			}
			return nil
		})
	}
	return results, workers.Wait()
}

func (m *importer) publishOne(ctx context.Context, registry api, from source, candidate ingest.Candidate, result *imported) error {
	pkg, err := candidate.Load()
	if err != nil {
		return err
	}
	request := proto.CloneOf(m.template)
	request.Origin = &pb.Origin{Repository: from.repository, Commit: from.commit, Path: result.Path}
	if err := zipped(pkg, request); err != nil {
		return err
	}
	reply, err := registry.PublishSkill(ctx, request)
	if err != nil {
		return err
	}
	result.Revision, result.Findings = reply.Revision.GetNumber(), reply.Revision.GetFindings()
	result.Warnings = withLocal(reply.Warnings, pkg.Warnings)
	switch was := m.before[reply.Skill.GetName()]; {
	case reply.Revision.GetStatus() == string(skill.Pending):
		result.Outcome = pending
	case reply.Created:
		result.Outcome = published
	case was != nil && (was.DefaultRevision != reply.Skill.DefaultRevision || was.State != reply.Skill.State):
		result.Outcome = restored
	default:
		result.Outcome = unchanged
	}
	return nil
}

// conclude prunes, but only after a faultless import: a skill that could not be
// read has no name to keep it by.
func (m *importer) conclude(ctx context.Context, registry api, report *importReport) error {
	if faults := report.Counts[refused] + report.Counts[failed]; faults > 0 {
		code, consequence := exitRefused, ""
		if report.Counts[failed] > 0 {
			code = exitFailed
		}
		if m.prune {
			consequence = ", so nothing was pruned"
		}
		return exitf(code, "%d of %s could not be imported%s", faults, counted(len(report.Skills), "skill"), consequence)
	}
	if !m.prune {
		return nil
	}
	request := &pb.PruneSkillsRequest{ImportSource: report.Source, ValidateOnly: report.DryRun}
	for _, s := range report.Skills {
		request.Keep = append(request.Keep, s.Name)
	}
	reply, err := registry.PruneSkills(ctx, request)
	report.Deprecated = append(report.Deprecated, reply.GetDeprecated()...)
	return err
}

func (m *importer) show(report *importReport) {
	for _, s := range report.Skills {
		detail := skill.Ref{Name: s.Name, Number: int(s.Revision)}.String()
		switch {
		case s.Outcome == skipped:
			continue
		case s.Error != "":
			detail = s.Error
		case s.DuplicateOf != "":
			detail = "a copy of " + s.DuplicateOf
		case len(s.Warnings) > 0 && !m.verbose:
			detail += " (" + counted(len(s.Warnings), "warning") + ")"
			s.Warnings = nil
		}
		m.linef("%-10s %s: %s", s.Outcome, s.Path, detail)
		for _, line := range remarks(s.Warnings, s.Findings) {
			m.linef("  %s", line)
		}
	}
	for _, name := range report.Ignored {
		m.linef("left out   %s: git ignores it", name)
	}
	for _, name := range report.Deprecated {
		m.linef("deprecated %s: no longer in the source", name)
	}
	var totals []string
	for _, outcome := range outcomes {
		if n := report.Counts[outcome]; n > 0 {
			totals = append(totals, fmt.Sprintf("%d %s", n, outcome))
		}
	}
	if m.prune {
		totals = append(totals, fmt.Sprintf("%d deprecated", len(report.Deprecated)))
	}
	if m.linef("%s: %s.", counted(len(report.Skills), "skill"), strings.Join(totals, ", ")); report.DryRun {
		m.linef("This was a dry run; nothing changed.")
	}
}
