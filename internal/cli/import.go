package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

const maxImportJobs, checkedAtOnce = 32, 200

// importer is one import.
type importer struct {
	*app
	template       *pb.PublishSkillRequest
	ref            string
	flags          choiceFlags
	jobs           int
	prune, verbose bool
	// before holds the namespace's skills as they were, by name. A reply does not
	// say whether files that were already stored have changed what is served.
	before map[string]*pb.Skill
	// unchanged holds, by name, the revisions whose files need not be sent again.
	unchanged map[string]*pb.Revision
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
	m.flags.add(cmd)
	cmd.Flags().StringVar(&m.template.ImportSource, "source", "", "the `name` by which the registry remembers this source (default its repository, folder and prefix)")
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

	bar := m.progress("Reading the source", 0)
	from, err := openSource(ctx, location, m.ref, choice.Paths, scratch)
	var found *repo.Inventory
	if err == nil {
		found, err = repo.Survey(ctx, from.Tree, choice, roomyLimits())
	}
	if bar.end(); err != nil {
		return err
	}
	m.noteDoubt(from.Folder)
	last := "."
	if len(choice.Paths) > 0 {
		last = choice.Paths[len(choice.Paths)-1]
	}
	if len(found.Skills) == 0 {
		m.noteLeftOut(from.prefix, found.LeftOut)
		return exitf(exitRefused, "found no SKILL.md in %s, so nothing was published or pruned", from.identity(last))
	}
	from.doubtCommit(ctx, found.Borrowed)

	report := &importReport{
		Source: m.sourceName(from, last), Repository: from.repository, Commit: from.commit,
		DryRun: m.template.ValidateOnly, Counts: map[string]int{}, Deprecated: []string{}, Warnings: found.Warnings,
		OutsideFiles: found.Outside,
	}
	for _, under := range found.Paths {
		report.Sources = append(report.Sources, m.sourceName(from, under))
	}
	report.Sources = slices.Compact(report.Sources)
	for _, o := range found.LeftOut {
		o.Path = path.Join(from.prefix, o.Path)
		if report.LeftOut = append(report.LeftOut, o); o.Reason == repo.ReasonIgnored {
			report.Ignored = append(report.Ignored, o.Path)
		}
	}
	if m.prune && !report.DryRun {
		release, err := m.lease(ctx, c.API(), cmp.Or(m.template.ImportSource, skill.RepositoryKey(from.repository)))
		if err != nil {
			return err
		}
		defer release()
	}
	existing, err := allPages(ctx, c.API(), api.ListSkills, &pb.ListSkillsRequest{OwnOnly: true}, 0)
	if err != nil {
		return err
	}
	m.before = make(map[string]*pb.Skill, len(existing.Skills))
	for _, s := range existing.Skills {
		m.before[s.Name] = s
	}
	if m.unchanged, err = m.findUnchanged(ctx, c.API(), from, found.Skills); err != nil {
		return err
	}
	report.Skills, err = m.publishAll(ctx, c.API(), from, found.Skills)
	for _, outcome := range outcomes {
		report.Counts[outcome] = 0
	}
	for _, s := range report.Skills {
		report.Counts[s.Outcome]++
	}
	if err == nil {
		err = m.conclude(ctx, c.API(), from, found, report)
	}
	return cmp.Or(m.print(report, func() { m.show(report) }), err)
}

// sourceName is the name by which the registry remembers the skills under one
// path. Each path and each prefix is a source of its own, so importing several
// together is the same as importing each alone, and none prunes another's skills.
func (m *importer) sourceName(from source, under string) string {
	name := from.identity(filepath.ToSlash(under))
	if m.flags.prefix != "" {
		name += "?prefix=" + skill.Tidy(m.flags.prefix)
	}
	return cmp.Or(m.template.ImportSource, name)
}

// findUnchanged asks the registry, by their digests, about the skills that it already has.
func (m *importer) findUnchanged(ctx context.Context, registry api, from source, found []*repo.Candidate) (map[string]*pb.Revision, error) {
	var candidates []*pb.ImportCandidate
	for _, c := range found {
		if m.before[c.Name] != nil && c.Err == nil && c.ExcludedBy == "" && c.DuplicateOf == "" {
			candidates = append(candidates, &pb.ImportCandidate{
				Name: c.Name, Digest: c.Digest, ImportSource: m.sourceName(from, c.Under), Plugin: c.Plugin, RepositoryLicense: scan.LicenseOfFiles(c.Licences()),
			})
		}
	}
	revisions := map[string]*pb.Revision{}
	for batch := range slices.Chunk(candidates, checkedAtOnce) {
		reply, err := registry.CheckImport(ctx, &pb.CheckImportRequest{Skills: batch})
		// An older registry lacks the route, and is sent every skill. A refusal is reported with the first.
		if code := status.Code(err); code == codes.NotFound || code == codes.PermissionDenied || code == codes.Unauthenticated {
			break
		} else if err != nil {
			return nil, err
		}
		maps.Copy(revisions, reply.Unchanged)
	}
	return revisions, nil
}

// publishAll goes on past a fault in one skill, but stops at one, such as a
// missing role, that every other would meet too.
func (m *importer) publishAll(ctx context.Context, registry api, from source, found []*repo.Candidate) ([]imported, error) {
	bar := m.progress("Publishing", len(found))
	defer bar.end()
	results := make([]imported, len(found))
	workers, working := errgroup.WithContext(ctx)
	workers.SetLimit(m.jobs)
	for i, candidate := range found {
		result := &results[i]
		*result = imported{Path: path.Join(from.prefix, candidate.Path), Name: candidate.Name, Plugin: candidate.Plugin, Outcome: skipped}
		if candidate.OwnName != candidate.Name {
			result.OwnName = candidate.OwnName
		}
		workers.Go(func() error {
			if working.Err() != nil {
				return working.Err()
			}
			defer bar.step()
			if candidate.ExcludedBy != "" {
				result.Outcome, result.ExcludedBy = excluded, candidate.ExcludedBy
				return nil
			}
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
			if reasonOf(err) == leaseLost {
				return err
			}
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

func (m *importer) publishOne(ctx context.Context, registry api, from source, candidate *repo.Candidate, result *imported) error {
	pkg, err := candidate.Load()
	if err != nil {
		return err
	}
	if rev := m.unchanged[candidate.Name]; rev != nil && rev.Digest == skill.Digest(pkg.Files) {
		result.Outcome, result.Revision, result.Findings, result.Warnings = unchanged, rev.Number, rev.Findings, withLocal(rev.Warnings, pkg.Warnings)
		return nil
	}
	request := proto.CloneOf(m.template)
	request.Origin = &pb.Origin{Repository: from.repository, Commit: from.commit, Path: result.Path, Plugin: candidate.Plugin}
	request.RepositoryLicense = scan.LicenseOfFiles(candidate.Licences())
	request.ImportSource = m.sourceName(from, candidate.Under)
	if candidate.Name != candidate.OwnName {
		request.Name = candidate.Name
	}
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
	case reply.RestoreWaits:
		result.Outcome, result.RestoreWaits = pending, true
	case reply.Revision.GetStatus() == string(skill.Pending):
		result.Outcome = pending
	case reply.Created:
		result.Outcome = published
	case was != nil && (was.DefaultRevision != reply.Skill.DefaultRevision || was.State != reply.Skill.State):
		result.Outcome = restored
	default:
		result.Outcome = unchanged
	}
	if result.Outcome != pending && !request.ValidateOnly {
		result.NotServed = notServed(reply.Skill, reply.Revision)
	}
	return nil
}

// notServed says why agents that pin nothing do not get a revision, or returns "" if they do.
func notServed(s *pb.Skill, rev *pb.Revision) string {
	switch {
	case s.GetDeleteTime() != nil || rev.GetNumber() == 0:
		return "it was deleted"
	case rev.GetStatus() != string(skill.Available):
		return fmt.Sprintf("revision %d is %s", rev.GetNumber(), rev.GetStatus())
	case !skill.State(s.GetState()).Served():
		return "the skill's state is " + s.GetState()
	case s.GetDefaultRevision() != rev.GetNumber():
		return fmt.Sprint("agents get revision ", s.GetDefaultRevision())
	}
	return ""
}

// conclude prunes, and fails if any skill could not be imported.
func (m *importer) conclude(ctx context.Context, registry api, from source, found *repo.Inventory, report *importReport) error {
	if m.prune {
		if err := pruneSources(ctx, registry, from, found, report, m.template.Lease); err != nil {
			return err
		}
	}
	faults, code := report.Counts[refused]+report.Counts[failed], exitRefused
	if faults == 0 {
		return nil
	}
	if report.Counts[failed] > 0 {
		code = exitFailed
	}
	return exitf(code, "%d of %s could not be imported", faults, counted(len(report.Skills), "skill"))
}
