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

	"golang.org/x/sync/errgroup"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/registry/sources/gitfetch"
	"github.com/skillreg/skillreg/internal/scan"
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
	fetching, cancel := context.WithTimeoutCause(ctx, fetchTimeout, errors.New("it took over "+fetchTimeout.String()))
	defer cancel()
	// The cause is put into words, so that a git host's failure is never taken for our own.
	errFetch := func(err error) error {
		return fmt.Errorf("fetch %s: %s", settings.URL, cmp.Or(context.Cause(fetching), err).Error())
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
	found, err := repo.Survey(ctx, repo.Tree{Dir: dir, Submodules: submodules}, settings.Choice, r.Publisher.Limits())
	if err != nil {
		return result, err
	}
	if !slices.ContainsFunc(found.Skills, func(c *repo.Candidate) bool { return c.ExcludedBy == "" }) {
		return result, fmt.Errorf("commit %.12s has no SKILL.md that is chosen, so nothing was changed", commit.ID)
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
	skills, err := r.publishAll(ctx, commit.ID, found)
	if err != nil {
		return result, err
	}
	lost, err := r.prune(ctx, commit.ID, found, skills)
	if err != nil {
		return result, err
	}
	report, counts := newReport(r.source.ReadAt, append(skills, lost...), found)
	if report.Retry, err = r.retryOf(ctx, skills, withdrawals); err != nil {
		return result, err
	}
	encoded, err := json.Marshal(report)
	return store.SyncResult{Commit: commit.ID, Report: encoded, Counts: counts}, err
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

// publishAll publishes the skills whose files have changed, or all of them after a
// change of settings. It goes on past a fault in one, and stops at any other.
func (r *run) publishAll(ctx context.Context, commit string, found *repo.Inventory) ([]Reported, error) {
	s, digests := r.source, map[string]string{}
	if s.SyncedVersion == s.Version {
		imported, err := r.Store.ImportedNames(ctx, s.NamespaceID, s.importSource())
		if err != nil {
			return nil, err
		}
		for _, name := range imported {
			digests[name.Name] = name.Digest
		}
	}
	results := make([]Reported, len(found.Skills))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(publishers)
	for i, c := range found.Skills {
		result := &results[i]
		*result = Reported{Path: c.Path, Name: c.Name, Outcome: skill.OutcomeUnchanged, digest: c.Digest}
		switch {
		case c.ExcludedBy != "":
			result.Outcome, result.Reason = skill.OutcomeExcluded, "it matches "+c.ExcludedBy
		case c.DuplicateOf != "":
			result.Outcome, result.Reason = skill.OutcomeDuplicate, "it is a copy of "+c.DuplicateOf
		case c.Err != nil:
			result.Outcome, result.Reason = skill.OutcomeRefused, c.Err.Error()
		case c.Digest != digests[c.Name]:
			group.Go(func() error {
				err := r.publish(ctx, commit, c, result)
				if errors.Is(err, fault.ErrInvalid) || errors.Is(err, fault.ErrExists) || errors.Is(err, fault.ErrPrecondition) {
					result.Outcome, result.Reason, result.refusal = skill.OutcomeRefused, err.Error(), err
					return nil
				}
				return err
			})
		}
	}
	return results, group.Wait()
}

func (r *run) publish(ctx context.Context, commit string, c *repo.Candidate, result *Reported) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	pkg, err := c.Load()
	if err != nil {
		return err
	}
	s := r.source
	published, err := r.Publisher.Publish(ctx, r.caller, publish.Request{
		Namespace: s.Namespace, Source: publish.Source{Package: pkg, RepositoryLicense: scan.LicenseOfFiles(c.Licences())},
		Origin:       skill.Origin{Repository: s.Settings.URL, Commit: commit, Path: c.Path, Plugin: c.Plugin},
		ImportSource: s.importSource(), Resurveyed: r.resurveyed, Lease: r.lease,
		Owner: &publish.Owner{ID: s.ID, Name: s.Name}, Edit: skilltx.Edit{Labels: s.Settings.Labels},
	})
	if err != nil {
		return err
	}
	var reasons []string
	switch rev := published.Revision; {
	case published.Created && rev.Status == skill.Pending:
		result.Outcome = skill.OutcomePending
	case published.Waits:
		result.Outcome, result.returns = skill.OutcomePending, true
	case published.Created:
		result.Outcome = skill.OutcomePublished
	case published.Restored:
		result.Outcome = skill.OutcomeRestored
	}
	for _, w := range published.Warnings {
		// Whether agents get these files can change, so that is worked out when the report is read.
		if w.Code == skill.CodeNotServed || w.Code == skill.CodeNotDefault {
			continue
		}
		if skill.ChangesWhatIsServed(w.Code) || w.Code == ingest.CodeLFSPointer {
			reasons = append(reasons, w.String())
		}
	}
	result.Revision, result.Reason = published.Revision.Number, strings.Join(reasons, "; ")
	return nil
}

// prune deprecates the skills that the source no longer brings, or asks for that where
// review is required. It spares those that it could not read or see.
func (r *run) prune(ctx context.Context, commit string, found *repo.Inventory, skills []Reported) (lost []Reported, err error) {
	s := r.source
	request := publish.PruneRequest{Namespace: s.Namespace, ImportSource: s.importSource(), Source: s.Name, Commit: commit, Lease: r.lease}
	for _, result := range skills {
		if result.Outcome != skill.OutcomeExcluded {
			request.Keep = append(request.Keep, result.Name)
		}
		if result.Outcome == skill.OutcomeRefused {
			request.KeepPaths = append(request.KeepPaths, result.Path)
		}
	}
	for _, folder := range slices.Concat(found.Unseen, s.Settings.Paths) {
		if folder = path.Clean(folder); !slices.Contains(found.Paths, folder) {
			request.KeepPaths = append(request.KeepPaths, folder+"/")
		}
	}
	pruned, err := r.Publisher.Prune(ctx, r.caller, request)
	if err != nil {
		return nil, err
	}
	for _, name := range pruned.Deprecated {
		lost = append(lost, Reported{Name: name, Outcome: skill.OutcomeDeprecated, Reason: reasonDropped, dropped: true})
	}
	for _, name := range pruned.Waiting {
		lost = append(lost, Reported{Name: name, Outcome: skill.OutcomePending, dropped: true})
	}
	// A prune passes over a removal that was rejected, but agents still get that skill.
	rejected, err := r.Store.RejectedRemovals(ctx, s.NamespaceID, s.importSource())
	if err != nil {
		return nil, err
	}
	for _, name := range rejected {
		lost = append(lost, Reported{Name: name, Outcome: skill.OutcomeRejected, dropped: true})
	}
	for _, name := range pruned.Withdrawn {
		lost = append(lost, Reported{Name: name, Outcome: skill.OutcomeWithdrawn, Reason: "the source no longer brings it, so it has left the review queue"})
	}
	return lost, nil
}
