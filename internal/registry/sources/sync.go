package sources

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/importer"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/outbound"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/registry/sources/gitfetch"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	maxSkills = 20_000
	// publishers is how many of a source's skills are published at once.
	publishers = 2
)

// sync brings the namespace in line with the repository. Until it has fetched and
// surveyed a commit that holds skills, it changes nothing.
func (r *run) sync(ctx context.Context, token string) (result store.SyncResult, err error) {
	settings := r.source.Settings
	address, err := r.Outbound.Check(settings.URL) // The policy may have changed since the source was saved.
	if err != nil {
		return result, err
	}
	fetching, cancel := context.WithTimeoutCause(ctx, fetchTimeout,
		fmt.Errorf("the host did not send the repository within %.0f minutes", fetchTimeout.Minutes()))
	defer cancel()
	// The cause is put into words, so that a git host's failure is never taken for our own.
	errFetch := func(err error) error {
		return fmt.Errorf("could not fetch %s: %s", settings.URL, outbound.Explain(causeOr(fetching, err)))
	}
	commit, err := r.resolve(fetching, gitfetch.Remote{URL: address, Token: token, Transport: r.Outbound, Limits: r.Limits})
	if err != nil {
		return result, errFetch(err)
	}
	last, err := r.lastReport(ctx)
	if err != nil {
		return result, err
	}
	if current, err := r.isCurrent(ctx, commit.ID, last); current || err != nil {
		return result, err
	}
	r.resurveyed = commit.ID == r.source.LastCommit || !last.Started.IsZero() && last.Rules < surveyRules
	scratch, err := newScratch()
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(scratch)
	// A skill at the repository's root may take its name from the folder.
	dir, submodules, err := commit.CheckOut(fetching, scratch, path.Base(path.Clean("/"+skill.RepositoryKey(settings.URL))))
	if err != nil {
		return result, errFetch(err)
	}
	from := importer.Source{Repository: settings.URL, Commit: commit.ID}
	from.Tree = repo.Tree{Dir: dir, Submodules: submodules}
	imp, err := importer.Survey(ctx, from, settings.Choice, r.Publisher.Limits(), func(string) string { return r.source.importSource() })
	if err != nil {
		return result, err
	}
	return r.apply(ctx, imp)
}

// apply publishes and prunes a commit that has been surveyed, and returns the report of that.
func (r *run) apply(ctx context.Context, imp *importer.Import) (result store.SyncResult, err error) {
	found, commit := imp.Found, imp.Source.Commit
	if !slices.ContainsFunc(found.Skills, func(c *repo.Candidate) bool { return !c.Excluded() }) {
		return result, errNothingChosen(commit, found)
	}
	if err := fault.CheckCount("skills in the repository", len(found.Skills), maxSkills); err != nil {
		return result, err
	}
	// From here on the namespace may no longer match the last commit.
	if err := r.Store.ForgetSyncedCommit(ctx, r.source.ID); err != nil {
		return result, err
	}
	withdrawals, err := r.Store.WithdrawalsDigest(ctx, r.source.NamespaceID)
	if err != nil {
		return result, err
	}
	to := r.target()
	if to.renames, err = r.renames(ctx, found); err != nil {
		return result, err
	}
	results, err := imp.Publish(ctx, to, importer.Options{Jobs: publishers})
	if err != nil {
		return result, err
	}
	pruned, err := imp.Prune(ctx, to, results, importer.PruneUnchosen)
	if err != nil {
		return result, err
	}
	// A prune passes over a removal that was rejected, but agents still get that skill.
	rejected, err := r.Store.RejectedRemovals(ctx, r.source.NamespaceID, r.source.importSource())
	if err != nil {
		return result, err
	}
	skills, lost := reportResults(results), reportLost(pruned.Pruned, rejected, found)
	noteRenames(skills, results, to.renames)
	report, counts := newReport(r.source.ReadAt, append(skills, lost...), found)
	if report.Retry, err = r.retryOf(ctx, skills, withdrawals); err != nil {
		return result, err
	}
	encoded, err := json.Marshal(report)
	return store.SyncResult{Commit: commit, Report: encoded, Counts: counts}, err
}

// errNothingChosen is the error of a commit that brings no skill. It gives the causes, since no report will.
func errNothingChosen(commit string, found *repo.Inventory) error {
	causes := []string{fmt.Sprintf(
		"commit %.12s has no SKILL.md that the source's paths and exclusions let in, so nothing was changed", commit)}
	for _, c := range found.Skills {
		causes = append(causes, c.Path+" is excluded: "+c.Exclusion())
	}
	return errors.New(strings.Join(append(causes, found.Warnings...), "; "))
}

// newScratch makes a temporary folder, and removes any that a killed daemon left.
func newScratch() (string, error) {
	const pattern = "skillreg-sync-*"
	old, _ := filepath.Glob(filepath.Join(os.TempDir(), pattern)) // The pattern is well formed.
	for _, dir := range old {
		if info, err := os.Lstat(dir); err == nil && time.Since(info.ModTime()) > 2*syncTimeout {
			_ = os.RemoveAll(dir) // It may be another user's.
		}
	}
	return os.MkdirTemp("", pattern)
}

// target is where a source's import writes.
type target struct {
	publish.ImportTarget
	run *run
	// renames has the present name of each skill that the commit renames, by its new one.
	renames map[string]string
}

func (r *run) target() target {
	s := r.source
	template := publish.Request{
		Namespace: s.Namespace, Lease: r.lease, Resurveyed: r.resurveyed,
		Owner: &publish.Owner{ID: s.ID, Name: s.Name, ChosenBy: s.ChosenBy}, Edit: skilltx.Edit{Labels: s.Settings.Labels},
	}
	return target{ImportTarget: publish.ImportTarget{Service: r.Publisher, Caller: r.caller, Template: template}, run: r}
}

// Unchanged returns the skills whose files, plugins and licence are those that the source last brought.
// After a change of settings it returns none, since a publish is what applies the source's labels.
func (t target) Unchanged(ctx context.Context, skills []*importer.Skill) (map[string]int, error) {
	s, unchanged := t.run.source, map[string]int{}
	if s.SyncedVersion != s.Version {
		return unchanged, nil
	}
	imported, err := t.run.Store.ImportedNames(ctx, s.NamespaceID, s.importSource(), s.ID)
	if err != nil {
		return nil, err
	}
	last := map[string]store.ImportedName{}
	for _, name := range imported {
		last[cmp.Or(name.ImportName, name.Name)] = name
	}
	for _, found := range skills {
		if was := last[found.Name]; found.Digest == was.Digest && publish.StillDescribes(was.Described, found) {
			unchanged[found.Name] = 0 // The report looks its revision up when it is read.
		}
	}
	return unchanged, nil
}
