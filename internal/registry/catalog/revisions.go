package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// AttachRequest sets rev.Request, if one waits under the revision and the viewer may see it.
func AttachRequest(ctx context.Context, q *store.Queries, v *access.Viewer, s *skill.Skill, rev *skill.Revision) error {
	if !rev.Status.Released() || !v.Has(s.NamespaceID, skill.Proposer) {
		return nil
	}
	requested, err := q.Requested(ctx, s.ID)
	if err != nil || requested == nil {
		return err
	}
	if request := requested.Request; requested.ID == rev.ID && request.Waits() && v.SeesUnreleased(s.NamespaceID, request.Author) {
		rev.Request = request
	}
	return nil
}

// BriefReviewer adds to pending revisions what approving them would change. That
// depends on what is served now, so it is not stored.
func (sv *Service) BriefReviewer(ctx context.Context, v *access.Viewer, pending ...SkillRevision) error {
	for _, item := range pending {
		s, rev, ns := item.Skill, item.Revision, v.Namespace(item.Skill.NamespaceID)
		if name := rev.NewName(); name != "" && name != s.Name {
			rev.Warnings = slices.Insert(rev.Warnings, 0, skill.Warning{Code: skill.CodeRenames, Message: fmt.Sprintf(
				"approval renames the skill to %q, as it was renamed where it is imported from; the old name will lead to it", name)})
		}
		if rev.ServesNothingNew() {
			continue
		}
		rev.HeldBy, rev.Unmet, rev.Findings = scan.HeldBy(ns, rev), scan.Unmet(ns, rev), scan.FindingsToday(ns, rev)
		rev.StatusReason = scan.ReasonToday(rev.StatusReason, rev.HeldBy)
		served := &skill.Revision{}
		if s.DefaultNumber != 0 {
			var err error
			if served, err = sv.store.RevisionNumbered(ctx, ns.ID, s.Name, s.DefaultNumber); err != nil {
				return err
			}
			if !served.SameOrigin(rev) {
				rev.Warnings = slices.Insert(rev.Warnings, 0, skill.ReplacesWarning(s.Name, served, rev))
			}
		} else if s.Proposed() {
			rev.Warnings = append(sv.HidesIncluded(ctx, v, ns, s.Name), rev.Warnings...)
		}
		if rev.Capabilities != nil {
			rev.New = rev.Capabilities.Beyond(served.Capabilities)
		}
	}
	return nil
}

// ListRevisions lists a skill's revisions, newest first. A set has only one.
func (sv *Service) ListRevisions(
	ctx context.Context, c access.Caller, namespace, name string, pageReq page.Request,
) (*skill.Skill, page.Listing[*skill.Revision], error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return nil, page.Listing[*skill.Revision]{}, err
	}
	s, err := sv.skillNamed(ctx, v, namespace, name, true)
	if err != nil {
		return nil, page.Listing[*skill.Revision]{}, err
	}
	listing, err := admission.ReadPage(ctx, sv.queues, v, page.List[*skill.Revision]{
		Identity: []any{"revisions", s.UID},
		Fetch: func(after page.Cursor, limit int) ([]*skill.Revision, error) {
			if skill.IsSet(namespace) {
				return []*skill.Revision{s.Default}, nil
			}
			revisions, err := sv.store.Revisions(ctx, s.ID, cmp.Or(int(after.ID), math.MaxInt32), limit)
			for _, rev := range revisions {
				rev.ServeAs(s.Name, nil)
			}
			return revisions, err
		},
		Key:  func(rev *skill.Revision) page.Cursor { return page.Cursor{ID: int64(rev.Number)} },
		Keep: func(rev *skill.Revision) bool { return v.SeesRevision(s, rev) },
		Size: func(rev *skill.Revision) int { return rev.RowBytes },
	}, pageReq)
	return s, listing, err
}

// GetRevision describes a revision, whatever its status.
func (sv *Service) GetRevision(ctx context.Context, c access.Caller, namespace string, ref skill.Ref) (SkillRevision, error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return SkillRevision{}, err
	}
	m, err := sv.visibleRevision(ctx, v, Selector{Namespace: namespace, Ref: ref, Inspect: true}, false)
	if err != nil {
		return SkillRevision{}, err
	}
	if m.Revision.Siblings, err = sv.siblings(ctx, v, namespace, m); err != nil {
		return SkillRevision{}, err
	}
	if err := AttachRequest(ctx, &sv.store.Queries, v, m.Skill, m.Revision); err != nil {
		return SkillRevision{}, err
	}
	if m.Revision.Waits() || !m.Revision.Status.Released() && m.Revision.PurgedAt == nil { // One that was turned down can yet be approved.
		if err := sv.BriefReviewer(ctx, v, SkillRevision{m.Skill, m.Revision}); err != nil {
			return SkillRevision{}, err
		}
	}
	return SkillRevision{m.Skill, m.Revision}, budget.HoldReply(ctx, v.ShareKey, m.Skill.RowBytes)
}

// OwnRevisionNumber checks that a namespace itself has, or lately had, what a ref names.
// It returns the number that the ref pins, or 0. It needs an auditor.
func (sv *Service) OwnRevisionNumber(ctx context.Context, c access.Caller, namespace string, ref skill.Ref) (int, error) {
	_, ns, err := sv.access.Authorize(ctx, c, namespace, skill.Auditor)
	if err != nil {
		return 0, err
	}
	if ref.Number != 0 {
		if _, err = sv.store.RevisionNumbered(ctx, ns.ID, ref.Name, ref.Number); errors.Is(err, store.ErrNoRow) {
			err = skill.ErrNoRevision(ref)
		}
		return ref.Number, err
	}
	skills, err := sv.store.SkillsNamed(ctx, []int64{ns.ID}, ref.Name)
	if err == nil && len(skills) == 0 {
		skills, err = sv.store.DeletedSkills(ctx, ns.ID, ref.Name)
	}
	switch {
	case err != nil:
		return 0, err
	case len(skills) == 0:
		return 0, skill.ErrNoSkill(namespace, ref.Name)
	case ref.Pinned() && skills[0].Tags[ref.Tag] == 0:
		return 0, skill.ErrNoRevision(ref)
	}
	return skills[0].Tags[ref.Tag], nil
}
