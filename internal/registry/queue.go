package registry

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/access"
	"github.com/skillreg/skillreg/internal/page"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// MaxBatch is the most revisions that one call decides.
const MaxBatch = 200

// ReviewFilter narrows the review queue.
type ReviewFilter = store.ReviewFilter

// FindingFilters returns what [ReviewFilter.Finding] can be.
func FindingFilters() []string {
	return slices.Concat([]string{"any", "none", skill.LicenseRule}, scan.Rules())
}

// ListReviews lists, oldest first, the pending revisions that the caller wrote
// or may review.
func (r *Registry) ListReviews(ctx context.Context, c access.Caller, namespace string, filter ReviewFilter, pageReq page.Request) (none page.Listing[SkillRevision], err error) {
	v, err := r.access.Authenticate(ctx, c)
	if err != nil {
		return none, err
	}
	ids, err := v.NamespacesWith(namespace, skill.Proposer)
	if err := cmp.Or(err, skill.CheckText("source", filter.Source, skill.MaxNameLength), skill.CheckText("commit", filter.Commit, skill.MaxShortText)); err != nil {
		return none, err
	}
	if filter.Finding != "" && !slices.Contains(FindingFilters(), filter.Finding) {
		return none, skill.Errorf(skill.ErrInvalid, "finding %.40q is not one of %v", filter.Finding, FindingFilters())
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
		Key:  func(item SkillRevision) page.Cursor { return page.Cursor{ID: item.Revision.ID} },
		Keep: func(item SkillRevision) bool { return v.SeesRevision(item.Skill, item.Revision) },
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
		rev.HeldBy = heldBy(ns, rev)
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

// Decided says what became of one revision of a batch.
type Decided struct {
	Ref skill.Ref
	// Skipped, unless empty, says why it was left as it is.
	Skipped string
}

// ReviewBatch approves or rejects exactly the revisions numbered in refs. It skips
// those that a finding holds, and those that no longer wait for this caller. Each is
// a change of its own, so if the batch fails it can be sent again.
//
// seen may hold, by name, the default revisions that the reviewer was shown. A skill
// whose default another has moved since is then not approved.
func (r *Registry) ReviewBatch(ctx context.Context, c access.Caller, namespace string, refs []skill.Ref, seen map[string]int, approve bool, comment string) ([]Decided, error) {
	if _, _, err := r.access.Authorize(ctx, c, namespace, skill.Maintainer); err != nil {
		return nil, err
	}
	if err := cmp.Or(checkComment(approve, comment), skill.CheckCount("revisions", len(refs), MaxBatch)); err != nil {
		return nil, err
	}
	if len(refs) == 0 || slices.ContainsFunc(refs, func(ref skill.Ref) bool { return ref.Number == 0 }) {
		return nil, skill.Errorf(skill.ErrInvalid, "a batch needs one or more revisions, each as name@number")
	}
	// In order of number, so that no approval overtakes another of the batch.
	refs = slices.SortedStableFunc(slices.Values(refs), func(a, b skill.Ref) int { return cmp.Or(strings.Compare(a.Name, b.Name), a.Number-b.Number) })
	decided, seen := make([]Decided, len(refs)), maps.Clone(seen)
	for i, ref := range refs {
		shown, guarded := seen[ref.Name]
		outcome, err := r.review(ctx, c.Counted(), Target{Namespace: namespace, Ref: ref}, approve, comment, func(ch *change, rev *skill.Revision) error {
			if now := ch.Skill.DefaultNumber; approve && guarded && now != shown && !isSuperseded(rev) {
				return skill.Errorf(skill.ErrPrecondition, "it would now replace revision %d, which it was not compared with", now)
			}
			return checkFitForBatch(ch, rev)
		})
		if err == nil && guarded {
			seen[ref.Name] = outcome.Skill.DefaultNumber
		}
		decided[i].Ref = ref
		refusal, _ := errors.AsType[*skill.Error](err)
		switch {
		case err == nil:
		case errors.Is(err, skill.ErrPrecondition), errors.Is(err, skill.ErrNotFound), errors.Is(err, skill.ErrInvalid), refusal != nil && refusal.Reason == "SELF_REVIEW":
			decided[i].Skipped = refusal.Message
		default:
			return nil, err
		}
	}
	return decided, nil
}

func checkFitForBatch(ch *change, rev *skill.Revision) error {
	if isSuperseded(rev) {
		return skill.Errorf(skill.ErrPrecondition, "it has left the queue: %s", rev.StatusReason)
	}
	if rules := heldBy(ch.ns, rev); len(rules) > 0 {
		return skill.Errorf(skill.ErrPrecondition, "it is held by findings (%s), so it must be reviewed by itself", strings.Join(rules, ", "))
	}
	return nil
}
