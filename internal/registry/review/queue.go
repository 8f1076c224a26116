package review

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Filter narrows the review queue.
type Filter = store.ReviewFilter

// FindingFilters returns what [ReviewFilter.Finding] can be.
func FindingFilters() []string {
	return slices.Concat([]string{"any", "none", skill.LicenseRule, skill.RepackedRule, skill.SignerRule}, scan.Rules())
}

// ListReviews lists, oldest first, the pending revisions and the requests that the
// caller wrote or may review.
func (sv *Service) ListReviews(
	ctx context.Context, c access.Caller, namespace string, filter Filter, pageReq page.Request,
) (none page.Listing[catalog.SkillRevision], err error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return none, err
	}
	ids, err := v.NamespacesWith(namespace, skill.Proposer)
	if err != nil {
		return none, err
	}
	if err := fault.CheckText("source", filter.Source, skill.MaxNameLength); err != nil {
		return none, err
	}
	if err := fault.CheckText("commit", filter.Commit, fault.MaxShortText); err != nil {
		return none, err
	}
	if err := fault.CheckText("author", filter.Author, fault.MaxLongText); err != nil {
		return none, err
	}
	if check, ok := skill.CheckOfRule(filter.Finding); ok {
		if err := skill.CheckCheckName(check); err != nil {
			return none, err
		}
	} else if filter.Finding != "" && !slices.Contains(FindingFilters(), filter.Finding) {
		return none, fault.Errorf(fault.ErrInvalid, "finding %.40q is not check:NAME, nor one of %v", filter.Finding, FindingFilters())
	}
	return admission.ReadPage(ctx, sv.queues, v, page.List[catalog.SkillRevision]{
		Identity: []any{"reviews", namespace, filter},
		Fetch: func(after page.Cursor, limit int) (items []catalog.SkillRevision, err error) {
			pending, err := sv.store.PendingRevisions(ctx, ids, filter, after.ID, limit)
			for _, m := range pending {
				items = append(items, catalog.SkillRevision{Skill: v.WithNamespace(m.Skill), Revision: m.Revision})
			}
			if err == nil {
				err = sv.catalog.BriefReviewer(ctx, v, items...)
			}
			return items, err
		},
		Key: func(item catalog.SkillRevision) page.Cursor { return page.Cursor{ID: item.Revision.ID} },
		Keep: func(item catalog.SkillRevision) bool {
			return v.SeesUnreleased(item.Skill.NamespaceID, item.Revision.Proposer())
		},
		Size: func(item catalog.SkillRevision) int { return item.Skill.RowBytes },
	}, pageReq)
}

// Decision is a proposal that has left the queue.
type Decision struct {
	catalog.SkillRevision
	// Comment is the reviewer's. A later change of status replaces it in the revision.
	Comment string
}

// ListDecided lists, newest first, the caller's own proposals that have left the queue.
func (sv *Service) ListDecided(
	ctx context.Context, c access.Caller, namespace string, pageReq page.Request,
) (none page.Listing[Decision], err error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return none, err
	}
	ids, err := v.NamespacesWith(namespace, skill.Proposer)
	if err != nil {
		return none, err
	}
	return admission.ReadPage(ctx, sv.queues, v, page.List[Decision]{
		Identity: []any{"decided", namespace},
		Fetch: func(after page.Cursor, limit int) (items []Decision, err error) {
			decided, err := sv.store.DecidedRevisions(ctx, ids, v.Principal, cmp.Or(after.ID, math.MaxInt64), limit)
			for i := 0; i < len(decided) && err == nil; i++ {
				d := Decision{SkillRevision: catalog.SkillRevision{Skill: v.WithNamespace(decided[i].Skill), Revision: decided[i].Revision}}
				d.Comment, err = sv.store.ReviewComment(ctx, d.Skill, d.Revision.Number)
				items = append(items, d)
			}
			return items, err
		},
		Key:  func(d Decision) page.Cursor { return page.Cursor{ID: d.Revision.ID} },
		Size: func(d Decision) int { return d.Skill.RowBytes },
	}, pageReq)
}
