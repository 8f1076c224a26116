package operations

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/google/uuid"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// ownsOperation reports whether the viewer made the write, or maintains its namespace.
func ownsOperation(v *access.Viewer, o *store.Operation) bool {
	return v.SeesUnreleased(o.NamespaceID, o.Principal)
}

// seesOperation lets other readers follow an operation while it shows nothing
// that they could not read anyway.
func seesOperation(v *access.Viewer, o *store.Operation) bool {
	s, rev := o.Skill, o.Revision
	return ownsOperation(v, o) || s.DeletedAt == nil && v.SeesSkill(s) && (rev == nil || rev.DeletedAt == nil && v.SeesRevision(s, rev))
}

func (sv *Service) operationNamed(ctx context.Context, v *access.Viewer, ns *skill.Namespace, id string) (*store.Operation, error) {
	absent := fault.Errorf(fault.ErrNotFound, "namespace %q has no operation %.80q; operations expire after %d days",
		ns.Name, id, skilltx.OperationLifetime/(24*time.Hour))
	parsed, err := uuid.Parse(id)
	if err != nil {
		return nil, absent
	}
	o, err := sv.store.Operation(ctx, ns.ID, parsed.String(), skilltx.OperationsKeptSince())
	if errors.Is(err, store.ErrNoRow) || err == nil && !seesOperation(v, o) {
		return nil, absent
	}
	return o, err
}

// Get returns an operation.
func (sv *Service) Get(ctx context.Context, c access.Caller, namespace, id string) (*skilltx.Operation, error) {
	v, ns, err := sv.access.Authorize(ctx, c, namespace, skill.Reader)
	if err != nil {
		return nil, err
	}
	o, err := sv.operationNamed(ctx, v, ns, id)
	if err != nil {
		return nil, err
	}
	return skilltx.VisibleOperation(v, o, o.Skill, o.Revision), nil
}

// List lists the caller's own operations, or for a maintainer
// everyone's, newest first.
func (sv *Service) List(
	ctx context.Context, c access.Caller, namespace string, pageReq page.Request,
) (page.Listing[*skilltx.Operation], error) {
	v, ns, err := sv.access.Authorize(ctx, c, namespace, skill.Proposer)
	if err != nil {
		return page.Listing[*skilltx.Operation]{}, err
	}
	principal := v.Principal
	if v.Has(ns.ID, skill.Maintainer) {
		principal = ""
	}
	stored, err := admission.ReadPage(ctx, sv.queues, v, page.List[*store.Operation]{
		Identity: []any{"operations", ns.UID},
		Fetch: func(after page.Cursor, limit int) ([]*store.Operation, error) {
			return sv.store.Operations(ctx, ns.ID, principal, skilltx.OperationsKeptSince(), cmp.Or(after.ID, math.MaxInt64), limit)
		},
		Key: func(o *store.Operation) page.Cursor { return page.Cursor{ID: o.Position} },
		Size: func(o *store.Operation) int {
			if o.Revision == nil {
				return o.Skill.RowBytes
			}
			return o.Skill.RowBytes + o.Revision.RowBytes
		},
	}, pageReq)
	listing := page.Listing[*skilltx.Operation]{Next: stored.Next}
	for _, o := range stored.Items {
		listing.Items = append(listing.Items, skilltx.VisibleOperation(v, o, o.Skill, o.Revision))
	}
	return listing, err
}

// Delete forgets an operation. The write stands, and its request ID
// stays taken.
func (sv *Service) Delete(ctx context.Context, c access.Caller, namespace, id string) error {
	v, ns, err := sv.access.Authorize(ctx, c, namespace, skill.Proposer)
	if err != nil {
		return err
	}
	o, err := sv.operationNamed(ctx, v, ns, id)
	if err != nil {
		return err
	}
	if !ownsOperation(v, o) {
		return fault.Errorf(fault.ErrDenied, "only its own principal or a maintainer can delete an operation")
	}
	return sv.store.DeleteOperation(ctx, o.Position)
}
