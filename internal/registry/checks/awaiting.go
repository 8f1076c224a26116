package checks

import (
	"context"
	"errors"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Awaiting is a revision that a required check has yet to pass.
type Awaiting struct {
	store.Unchecked
	Namespace string
}

// ListAwaiting lists the revisions that have no verdict of a required check, and with failed
// also those that it failed. The pending ones come first, since someone is waiting for them.
// Then come those that were served before the check was required.
func (sv *Service) ListAwaiting(
	ctx context.Context, c access.Caller, namespace, check string, failed bool, pageReq page.Request,
) (none page.Listing[Awaiting], err error) {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return none, err
	}
	ids, err := v.NamespacesWith(namespace, skill.Checker)
	if err != nil {
		return none, err
	}
	if err := skill.CheckCheckName(check); err != nil {
		return none, err
	}
	mayCheck := len(ids) > 0
	ids = slices.DeleteFunc(ids, func(id int64) bool { return !slices.Contains(v.Namespace(id).RequiredChecks, check) })
	switch { // An empty list would let a misspelt job succeed for ever.
	case !mayCheck:
		return none, fault.Errorf(fault.ErrDenied, "this needs the role %s in a namespace", skill.Checker)
	case len(ids) == 0:
		return none, errNotRequired(namespace, check)
	}
	return admission.ReadPage(ctx, sv.queues, v, page.List[Awaiting]{
		Identity: []any{"awaiting", namespace, check, failed},
		Fetch: func(after page.Cursor, limit int) (items []Awaiting, err error) {
			query := store.UncheckedQuery{
				Namespaces: ids, Check: check, Failed: failed, Released: skill.Status(after.Name).Released() && after.ID != 0,
				OfPolicy: slices.Contains(v.Namespace(ids[0]).Policy.RequiredChecks, check), After: after.ID, Limit: limit,
			}
			found, err := sv.store.Unchecked(ctx, query)
			if err == nil && !query.Released && len(found) < limit {
				var served []store.Unchecked
				query.Released, query.After, query.Limit = true, 0, limit-len(found)
				served, err = sv.store.Unchecked(ctx, query)
				found = append(found, served...)
			}
			for _, rev := range found {
				items = append(items, Awaiting{rev, v.Namespace(rev.NamespaceID).Name})
			}
			return items, err
		},
		Key: func(item Awaiting) page.Cursor { return page.Cursor{ID: item.ID, Name: string(item.Status)} },
	}, pageReq)
}

func errNotRequired(namespace, check string) error {
	if namespace == skill.AllNamespaces {
		return fault.Errorf(fault.ErrPrecondition, "no namespace that you may check requires a check named %q", check)
	}
	return fault.Errorf(fault.ErrPrecondition, "namespace %q requires no check named %q; give the namespace %q to cover "+
		"every namespace that you may check", namespace, check, skill.AllNamespaces)
}

// Fetch returns the zip of a revision that [Service.ListAwaiting] can list, as its author wrote
// it. A checker can read no other.
func (sv *Service) Fetch(ctx context.Context, c access.Caller, namespace string, ref skill.Ref, check string) ([]byte, error) {
	v, ns, err := sv.access.Authorize(ctx, c, namespace, skill.Checker)
	if err != nil {
		return nil, err
	}
	m, err := revisionToCheck(ctx, &sv.store.Queries, v, ns, ref, check)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(ns.RequiredChecks, check) {
		return nil, errNotRequired(namespace, check)
	}
	rev, verdict := m.Revision, ns.VerdictOn(m.Revision, check)
	if verdict != nil && verdict.Passed || !slices.Contains([]skill.Status{skill.Pending, skill.Available, skill.Yanked}, rev.Status) {
		return nil, fault.Errorf(fault.ErrPrecondition, "%s does not await the check %q", ref, check).Because(skill.ReasonNotAwaiting)
	}
	archive := rev.Archives[skill.Authored]
	if err := budget.HoldFile(ctx, v.ShareKey, archive.Size, true); err != nil {
		return nil, err
	}
	content, err := sv.store.Blob(ctx, archive.SHA256)
	if errors.Is(err, store.ErrNoRow) { // Purged since it was read.
		return nil, skill.ErrPurged(m.Skill, rev)
	}
	return content, err
}
