package insight

import (
	"context"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Holding says when a principal first and last loaded, or had installed, a revision,
// and whether an installation has given it up.
type Holding = store.Holding

// Holders lists who has had a revision or, for a ref without a pin, any of a skill's.
// It needs an auditor of the skill's own namespace.
func (i *Service) Holders(
	ctx context.Context, c access.Caller, namespace string, ref skill.Ref, pageReq page.Request,
) (none page.Listing[Holding], err error) {
	v, ns, err := i.access.Authorize(ctx, c, namespace, skill.Auditor)
	if err != nil {
		return none, err
	}
	// Machines and old versions of sets still go by a skill's former names.
	if namespace, ref, err = i.catalog.PresentName(ctx, v, ns, ref); err != nil {
		return none, err
	}
	if _, ns, err = i.access.Authorize(ctx, c.Counted(), namespace, skill.Auditor); err != nil {
		return none, err
	}
	if !ns.RecordAccess {
		return none, fault.Errorf(fault.ErrPrecondition,
			"namespace %q keeps no record of who has its skills; a maintainer can start one in the namespace's settings", ns.Name).
			WithCommand("skillctl namespace edit %s --record-access", ns.Name).Because("ACCESS_NOT_RECORDED")
	}
	// A mistyped ref must not pass for a skill that nobody has.
	if ref.Number, err = i.catalog.OwnRevisionNumber(ctx, c.Counted(), namespace, ref); err != nil {
		return none, err
	}
	if err := i.counter.Flush(ctx); err != nil {
		return none, err
	}
	return page.List[Holding]{
		Identity: []any{"holders", namespace, ref.Name, ref.Number},
		Fetch: func(after page.Cursor, limit int) ([]Holding, error) {
			kind, rest, _ := strings.Cut(after.Name, " ")
			installation, principal, _ := strings.Cut(rest, " ")
			last := store.Holder{Revision: int(after.ID), Principal: principal, Installed: kind == "installed", Installation: installation}
			return i.store.Holdings(ctx, ns.ID, ref.Name, ref.Number, i.holdingsKeptSince(), last, limit)
		},
		Key: func(h Holding) page.Cursor {
			return page.Cursor{ID: int64(h.Revision), Name: h.How() + " " + h.Installation + " " + h.Principal}
		},
	}.Page(i.pages, pageReq)
}

func (i *Service) holdingsKeptSince() time.Time { return time.Now().Add(-i.accessRetention) }
