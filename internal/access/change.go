package access

import (
	"context"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// change runs a transaction on namespaces, tokens or role bindings, and
// writes the events that fn returns to the audit log. If access has changed
// between authentication and the transaction's lock, it authenticates the caller
// again: otherwise a token could create another while it was being revoked.
func (a *Service) change(ctx context.Context, c Caller, fn func(*Viewer, *store.Queries) ([]skill.AuditEvent, error)) error {
	v, err := a.Authenticate(ctx, c)
	if err != nil {
		return err
	}
	if err := v.requireToken(); err != nil {
		return err
	}
	return a.store.InTx(ctx, func(q *store.Queries) error {
		seq, err := q.AdvanceAccess(ctx)
		if err != nil {
			return err
		}
		if seq != v.seq+1 {
			current := new(snapshot)
			if err := current.read(ctx, q); err != nil {
				return err
			}
			if v, err = a.identify(ctx, current, c); err != nil {
				return err
			}
		}
		events, err := fn(v, q)
		for _, e := range events {
			if err == nil {
				err = q.InsertAuditEvent(ctx, e)
			}
		}
		return err
	})
}
