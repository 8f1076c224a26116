package rescan

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/skillreg/skillreg/internal/platform/jobs"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// A rescan is done in short steps, each of which is claimed by itself and stores how far it got. So a
// restart loses one step at most. If two replicas do take the same step, only the first is stored.

const (
	claimTerm = 20 * time.Second
	// A step ends after stepRevisions, or with the first revision that ends after stepTime.
	stepRevisions, stepTime = 200, 2 * time.Second
)

// Job returns the work of rescanning.
func (sv *Service) Job() jobs.Kind[int64] {
	claim := func(ctx context.Context, limit int) ([]int64, error) {
		return sv.config.Store.ClaimDueRescans(ctx, claimTerm, limit)
	}
	return jobs.Kind[int64]{Name: "rescan", Workers: 1, Claim: claim, Work: sv.work}
}

// step is one part of one namespace's rescan.
type step struct {
	Config
	// v is the daemon itself.
	v       *access.Viewer
	ns      *skill.Namespace
	now     store.RescanProgress
	results []store.RescanResult
}

// work takes the next step of a namespace's rescan, if one is due.
func (sv *Service) work(ctx context.Context, namespaceID int64) error {
	found, err := sv.config.Store.Rescans(ctx, namespaceID)
	if len(found) == 0 || found[0].FinishedAt != nil {
		return err
	}
	was := found[0]
	s := &step{Config: sv.config, now: was.Progress}
	if s.v, err = s.Access.Authenticate(ctx, access.System()); err != nil {
		return err
	}
	if s.ns = s.v.Namespace(namespaceID); s.ns == nil {
		return nil
	}
	if rules := rulesOf(s.ns); rules != s.now.Rules { // One result is of one set of rules.
		s.now = store.RescanProgress{Rules: rules, Changed: s.now.Changed}
		if s.now.Total, err = s.Store.CountToRescan(ctx, namespaceID); err != nil {
			return err
		}
	}
	finished, err := s.take(ctx)
	if err != nil && ctx.Err() == nil {
		return err
	}
	// Even a daemon that is stopping stores its work and lets go, so that another can carry on at once.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if ctx.Err() != nil {
		ctx = last
	}
	return s.Store.InTx(ctx, func(q *store.Queries) error {
		afresh := was.Progress.Rules != "" && was.Progress.Rules != s.now.Rules
		if advanced, err := q.AdvanceRescan(ctx, was, s.now, s.results, afresh, finished); err != nil || !advanced || !finished {
			return err
		}
		action := "rescan.pass"
		if s.now.Failing > 0 {
			action = "rescan.fail"
		}
		return q.InsertAuditEvent(ctx, s.v.AuditEvent(action, s.ns, "by", was.StartedBy, "revisions", strconv.Itoa(s.now.Scanned),
			"failing", strconv.Itoa(s.now.Failing), "accepted", strconv.Itoa(s.now.Accepted)))
	})
}

// take rescans the next revisions, and reports whether they were the last.
func (s *step) take(ctx context.Context) (finished bool, err error) {
	next, err := s.Store.NextToRescan(ctx, s.ns.ID, s.now.After, stepRevisions)
	if err != nil {
		return false, err
	}
	begun := time.Now()
	for _, r := range next {
		if time.Since(begun) > stepTime {
			return false, nil
		}
		holds, err := s.rescan(ctx, r)
		if err != nil {
			return false, err
		}
		s.now.After, s.now.Scanned = r.SkillRevision, s.now.Scanned+1
		if !r.Served || len(holds) == 0 {
			continue
		}
		s.results = append(s.results, store.RescanResult{
			NamespaceID: s.ns.ID, Name: r.Name, Number: r.Number, SkillID: r.SkillID, Holds: holds,
		})
		if accepted(holds) {
			s.now.Accepted++
		} else {
			s.now.Failing++
		}
	}
	if len(next) == stepRevisions {
		return false, nil
	}
	// Whoever changed the rules during this step may be waiting for the result.
	v, err := s.Access.Authenticate(ctx, access.System())
	if err != nil {
		return false, err
	}
	ns := v.Namespace(s.ns.ID)
	return ns != nil && rulesOf(ns) == s.now.Rules, nil
}

// accepted reports whether an approval had accepted all of a revision's holds.
func accepted(holds []store.Hold) bool {
	return !slices.ContainsFunc(holds, func(h store.Hold) bool { return h.AcceptedBy == "" })
}
