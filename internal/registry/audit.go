package registry

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// AuditFilter narrows the audit log. A zero field narrows nothing.
type AuditFilter = store.AuditFilter

// event describes something that the viewer did in a namespace, or with a nil
// one to the registry as a whole. details alternate keys and values.
func (v *viewer) event(action string, ns *skill.Namespace, details ...string) skill.AuditEvent {
	e := skill.AuditEvent{Principal: v.principal, Action: action, Details: map[string]string{}}
	if v.token != nil {
		e.TokenID = v.token.ID
	}
	if ns != nil {
		e.NamespaceID, e.Namespace = ns.ID, ns.Name
	}
	for i := 0; i < len(details); i += 2 {
		e.Details[details[i]] = details[i+1]
	}
	return e
}

// changeAccess runs a transaction on namespaces, tokens or role bindings, and
// logs the events that it returns. It starts only from the state of access that
// the caller was checked against, so that a token being revoked cannot slip in
// a child; if that has moved on, it checks the caller again.
func (r *Registry) changeAccess(ctx context.Context, c Caller, fn func(*viewer, *store.Queries) ([]skill.AuditEvent, error)) error {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return err
	}
	if err := v.requireToken(); err != nil {
		return err
	}
	return r.store.InTx(ctx, func(q *store.Queries) error {
		seq, err := q.AdvanceAccess(ctx)
		if err != nil {
			return err
		}
		if seq != v.seq+1 {
			current := new(accessSnapshot)
			if err := current.read(ctx, q); err != nil {
				return err
			}
			if v, err = r.identify(ctx, current, c); err != nil {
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

// ListAuditEvents lists changes newest first: those of a namespace or, for "-",
// of all that the caller maintains. An admin's "-" has the registry's own too.
func (r *Registry) ListAuditEvents(ctx context.Context, c Caller, namespace string, filter AuditFilter, page Page) (Listing[skill.AuditEvent], error) {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return Listing[skill.AuditEvent]{}, err
	}
	ids, err := v.namespacesWith(namespace, skill.Maintainer)
	err = cmp.Or(err, checkText("principal", filter.Principal, maxLongText), checkText("action", filter.Action, maxShortText))
	if err != nil {
		return Listing[skill.AuditEvent]{}, err
	}
	if v.admin && namespace == skill.AllNamespaces {
		ids = nil
	}
	filter.Skill = skill.Tidy(filter.Skill)
	return pager[skill.AuditEvent]{
		identity: []any{"audit", namespace, filter.Principal, filter.Action, filter.Skill},
		fetch: func(after cursor, limit int) ([]skill.AuditEvent, error) {
			events, err := r.store.AuditEvents(ctx, ids, filter, after.ID, limit)
			for _, e := range events {
				v.hideUnreadableIncludes(e.Details)
			}
			return events, err
		},
		key: func(e skill.AuditEvent) cursor { return cursor{ID: e.Position} },
	}.page(r, page)
}

// hideUnreadableIncludes keeps an event from naming a private namespace that
// someone with more access included.
func (v *viewer) hideUnreadableIncludes(details map[string]string) {
	if names, logged := details[includesDetail]; logged && !v.admin {
		readable := slices.DeleteFunc(strings.Fields(names), func(name string) bool { return v.role(v.byName[name]) == "" })
		details[includesDetail] = strings.Join(readable, " ")
	}
}
