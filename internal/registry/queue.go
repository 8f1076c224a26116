package registry

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// How many revisions one principal may have waiting in a namespace. A publisher may import
// a large repository at once. A git source is bounded by its own limit on skills instead.
const maxWaitingOfProposer, maxWaitingOfPublisher = MaxBatch, 2000

// checkRoomInQueue refuses a new pending revision whose author has too many already.
func (p *publication) checkRoomInQueue(ctx context.Context, rev *skill.Revision) error {
	if p.Owner != nil {
		return nil
	}
	limit := maxWaitingOfProposer
	if p.Has(p.ns.ID, skill.Publisher) {
		limit = maxWaitingOfPublisher
	}
	return p.checkNowAndAtCommit(func() error {
		waiting, err := p.q.CountOtherPending(ctx, p.ns.ID, rev)
		if err != nil || waiting < limit {
			return err
		}
		return fault.Errorf(fault.ErrPrecondition, "principal %q already has %d revisions waiting for review in namespace %q, and may have %d; "+
			"a maintainer must decide some first", p.Principal, waiting, p.ns.Name, limit).Because("TOO_MANY_WAITING")
	})
}

// ReviewFilter narrows the review queue.
type ReviewFilter = store.ReviewFilter

// FindingFilters returns what [ReviewFilter.Finding] can be.
func FindingFilters() []string {
	return slices.Concat([]string{"any", "none", skill.LicenseRule, skill.RepackedRule}, scan.Rules())
}

// ListReviews lists, oldest first, the pending revisions and the requests that the
// caller wrote or may review.
func (r *Registry) ListReviews(ctx context.Context, c access.Caller, namespace string, filter ReviewFilter, pageReq page.Request) (none page.Listing[SkillRevision], err error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return none, err
	}
	ids, err := v.NamespacesWith(namespace, skill.Proposer)
	if err := cmp.Or(err, fault.CheckText("source", filter.Source, skill.MaxNameLength), fault.CheckText("commit", filter.Commit, fault.MaxShortText)); err != nil {
		return none, err
	}
	if err := fault.CheckText("author", filter.Author, fault.MaxLongText); err != nil {
		return none, err
	}
	if filter.Finding != "" && !slices.Contains(FindingFilters(), filter.Finding) {
		return none, fault.Errorf(fault.ErrInvalid, "finding %.40q is not one of %v", filter.Finding, FindingFilters())
	}
	return readPage(ctx, r, v, page.List[SkillRevision]{
		Identity: []any{"reviews", namespace, filter},
		Fetch: func(after page.Cursor, limit int) (items []SkillRevision, err error) {
			pending, err := r.store.PendingRevisions(ctx, ids, filter, after.ID, limit)
			for _, m := range pending {
				items = append(items, SkillRevision{v.WithNamespace(m.Skill), m.Revision})
			}
			if err == nil {
				err = r.briefReviewer(ctx, v, items...)
			}
			return items, err
		},
		Key: func(item SkillRevision) page.Cursor { return page.Cursor{ID: item.Revision.ID} },
		Keep: func(item SkillRevision) bool {
			return v.SeesUnreleased(item.Skill.NamespaceID, item.Revision.Proposer())
		},
		Size: func(item SkillRevision) int { return item.Skill.RowBytes },
	}, pageReq)
}

// Decision is a proposal that has left the queue.
type Decision struct {
	SkillRevision
	// Comment is the reviewer's. A later change of status replaces it in the revision.
	Comment string
}

// ListDecided lists, newest first, the caller's own proposals that have left the queue.
func (r *Registry) ListDecided(ctx context.Context, c access.Caller, namespace string, pageReq page.Request) (none page.Listing[Decision], err error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return none, err
	}
	ids, err := v.NamespacesWith(namespace, skill.Proposer)
	if err != nil {
		return none, err
	}
	return readPage(ctx, r, v, page.List[Decision]{
		Identity: []any{"decided", namespace},
		Fetch: func(after page.Cursor, limit int) (items []Decision, err error) {
			decided, err := r.store.DecidedRevisions(ctx, ids, v.Principal, cmp.Or(after.ID, math.MaxInt64), limit)
			for i := 0; i < len(decided) && err == nil; i++ {
				d := Decision{SkillRevision: SkillRevision{v.WithNamespace(decided[i].Skill), decided[i].Revision}}
				d.Comment, err = r.store.ReviewComment(ctx, d.Skill, d.Revision.Number)
				items = append(items, d)
			}
			return items, err
		},
		Key:  func(d Decision) page.Cursor { return page.Cursor{ID: d.Revision.ID} },
		Size: func(d Decision) int { return d.Skill.RowBytes },
	}, pageReq)
}

// briefReviewer adds to pending revisions what approving them would change. That
// depends on what is served now, so it is not stored.
func (r *Registry) briefReviewer(ctx context.Context, v *access.Viewer, pending ...SkillRevision) error {
	for _, item := range pending {
		s, rev, ns := item.Skill, item.Revision, v.Namespace(item.Skill.NamespaceID)
		if rev.ReviewKind() == string(skill.Removal) {
			continue
		}
		if rev.HeldBy = heldBy(ns, rev); rev.Status == skill.Pending {
			rev.Findings = findingsToday(ns, rev)
		}
		served := &skill.Revision{}
		if s.DefaultNumber != 0 {
			var err error
			if served, err = r.store.RevisionNumbered(ctx, ns.ID, s.Name, s.DefaultNumber); err != nil {
				return err
			}
			if !served.SameOrigin(rev) {
				rev.Warnings = slices.Insert(rev.Warnings, 0, replaces(s.Name, served, rev))
			}
		} else if s.Proposed() {
			rev.Warnings = append(r.hidesIncluded(ctx, v, ns, s.Name), rev.Warnings...)
		}
		if rev.Capabilities != nil {
			rev.New = rev.Capabilities.Beyond(served.Capabilities)
		}
	}
	return nil
}
