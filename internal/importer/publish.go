package importer

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// These outcomes add to package skill's.
const (
	// OutcomeFailed means that the publish failed through no fault of the skill's.
	OutcomeFailed = "failed"
	// OutcomeSkipped means that the import stopped before the skill's turn.
	OutcomeSkipped = "skipped"
)

// Options adjust how an import publishes.
type Options struct {
	// Jobs is how many skills are published at once. It must be at least 1.
	Jobs int
	// GoOnAfter, if set, reports whether the other skills are still worth trying after a failure.
	// Without it, any failure stops the import. A refused skill never does.
	GoOnAfter func(error) bool
	// Progress, if set, is called as each skill is finished with, from several goroutines.
	Progress func()
}

// Result is what became of one skill that the survey found.
type Result struct {
	Candidate *repo.Candidate
	Outcome   string
	Receipt   Receipt
	// Err says why the skill was refused or failed.
	Err error
}

// Publish publishes the skills that have changed, and returns a result for each one that was found,
// in the same order. It returns the results with an error too, unless it failed before any publish.
func (m *Import) Publish(ctx context.Context, to Target, opts Options) ([]Result, error) {
	results := make([]Result, len(m.Found.Skills))
	resultOf := map[*Skill]*Result{}
	var skills []*Skill
	licenses := map[string]string{}
	for i, c := range m.Found.Skills {
		results[i] = Result{Candidate: c, Outcome: OutcomeSkipped}
		switch result := &results[i]; {
		case c.Excluded():
			opts.finish(result, skill.OutcomeExcluded, nil)
		case c.DuplicateOf != "":
			opts.finish(result, skill.OutcomeDuplicate, nil)
		case c.Err != nil:
			opts.finish(result, skill.OutcomeRefused, c.Err)
		default:
			s := m.describe(c, licenses)
			skills, resultOf[s] = append(skills, s), result
		}
	}
	unchanged, err := to.Unchanged(ctx, skills)
	if err != nil {
		return nil, err
	}

	workers, working := errgroup.WithContext(ctx)
	workers.SetLimit(opts.Jobs)
	for _, s := range skills {
		result := resultOf[s]
		if revision, ok := unchanged[s.Name]; ok {
			result.Receipt.Revision = revision
			opts.finish(result, skill.OutcomeUnchanged, nil)
			continue
		}
		workers.Go(func() error {
			if err := working.Err(); err != nil {
				return err
			}
			// A publish that is under way when another fails is left to finish, so that its result is true.
			return opts.publish(ctx, to, s, result)
		})
	}
	return results, workers.Wait()
}

// describe adds a candidate's origin and licence. licenses holds those already recognised, by file.
func (m *Import) describe(c *repo.Candidate, licenses map[string]string) *Skill {
	s := &Skill{
		Candidate: c, ImportSource: m.sourceName(c.Under),
		Origin: skill.Origin{Repository: m.Source.Repository, Commit: m.Source.Commit, Path: m.Source.PathOf(c.Path), Plugins: c.Plugins},
	}
	if files := c.Licences(); files != nil {
		if licenses[files[0].Path] == "" {
			licenses[files[0].Path] = scan.LicenseOfFiles(files)
		}
		s.RepositoryLicense = licenses[files[0].Path]
	}
	return s
}

// publish publishes one skill and fills in its result. It returns an error only to stop the import.
func (o Options) publish(ctx context.Context, to Target, s *Skill, result *Result) error {
	pkg, err := s.Load()
	if err == nil {
		result.Receipt, err = to.Publish(ctx, s, pkg)
	}
	switch {
	case err == nil:
		o.finish(result, result.Receipt.outcome(), nil)
	case errors.Is(err, fault.ErrInvalid), errors.Is(err, fault.ErrExists), errors.Is(err, fault.ErrPrecondition):
		o.finish(result, skill.OutcomeRefused, err)
	default:
		// A full disk or a missing role is no fault of this skill's, and the next would meet it too.
		o.finish(result, OutcomeFailed, err)
		if o.GoOnAfter == nil || !o.GoOnAfter(err) {
			return err
		}
	}
	return nil
}

func (o Options) finish(result *Result, outcome string, err error) {
	result.Outcome, result.Err = outcome, err
	if o.Progress != nil {
		o.Progress()
	}
}

func (r Receipt) outcome() string {
	switch {
	case r.Pending, r.RestoreWaits:
		return skill.OutcomePending
	case r.Created, r.Released:
		return skill.OutcomePublished
	case r.Restored:
		return skill.OutcomeRestored
	}
	return skill.OutcomeUnchanged
}

// MustBeShown reports whether a warning's code is too grave for a report only to count it.
func MustBeShown(code string) bool {
	return skill.ChangesWhatIsServed(code) ||
		slices.Contains([]string{ingest.CodeLFSPointer, skill.CodeRelicensed, skill.CodeLeftPlugin, skill.CodeNotRedescribed}, code)
}
