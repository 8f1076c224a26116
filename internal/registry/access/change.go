package access

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// ErrChanged ends a write whose caller's role, or whose namespace's settings, may
// have changed before it could commit.
var ErrChanged = &fault.Error{
	Kind: fault.ErrUnavailable, Reason: "ACCESS_CHANGED", RetryAfter: time.Second,
	Message: "roles or settings changed during this write, so nothing was stored; try again",
}

// A rule says why a viewer may not make a change, if it may not.
type rule func(*Viewer) error

// needsRole is the rule that the viewer has a role in a namespace.
func needsRole(namespace string, role skill.Role) rule {
	return func(v *Viewer) error {
		_, err := v.Require(namespace, role)
		return err
	}
}

// change runs a transaction on namespaces, the policy, tokens or role bindings, and writes
// the events that apply returns to the audit log.
//
// allowed is checked before any lock is taken, so that a caller without the role
// delays nobody. If access has changed by the time the lock is held, the caller
// is authenticated and checked again: otherwise a token could create another
// while it was being revoked.
func (a *Service) change(
	ctx context.Context, c Caller, allowed rule, apply func(*Viewer, *store.Queries) ([]skill.AuditEvent, error),
) error {
	v, err := a.Authenticate(ctx, c)
	if err != nil {
		return err
	}
	if err := v.requireToken(); err != nil {
		return err
	}
	if err := allowed(v); err != nil {
		return err
	}
	turn, err := a.changing.Acquire(ctx, v.ShareKey, 1)
	if err != nil {
		return err
	}
	defer turn.Release()
	return a.store.InTx(ctx, func(q *store.Queries) error {
		if v, err = a.lockAs(ctx, q, v, c); err != nil {
			return err
		}
		if err := allowed(v); err != nil {
			return err
		}
		events, err := apply(v, q)
		if err != nil || len(events) == 0 {
			return err
		}
		tokensOnly := true
		for _, e := range events {
			tokensOnly = tokensOnly && strings.HasPrefix(e.Action, "token.")
			if err := q.InsertAuditEvent(ctx, e); err != nil {
				return err
			}
		}
		return q.AdvanceAccess(ctx, tokensOnly)
	})
}

// A Configuration changes something that belongs to a namespace, and returns the events
// for the audit log. If it returns none, nothing has changed.
type Configuration func(*Viewer, *skill.Namespace, *store.Queries) ([]skill.AuditEvent, error)

// Configure runs a maintainer's change to something that belongs to a namespace,
// such as a source. It takes the same lock as a change to access, and is checked the same way.
func (a *Service) Configure(ctx context.Context, c Caller, namespace string, apply Configuration) error {
	return a.ConfigureAs(ctx, c, namespace, skill.Maintainer, apply)
}

// ConfigureAs is [Service.Configure] for a change that needs another role.
func (a *Service) ConfigureAs(ctx context.Context, c Caller, namespace string, role skill.Role, apply Configuration) error {
	return a.change(ctx, c, needsRole(namespace, role), func(v *Viewer, q *store.Queries) ([]skill.AuditEvent, error) {
		return apply(v, v.byName[namespace], q)
	})
}

// ConfigureOneOrAll is [Service.Configure] that also takes "-", for a change to the registry as a
// whole. That needs an admin, and apply is given no namespace.
func (a *Service) ConfigureOneOrAll(ctx context.Context, c Caller, namespace string, apply Configuration) error {
	if namespace != skill.AllNamespaces {
		return a.Configure(ctx, c, namespace, apply)
	}
	return a.change(ctx, c, (*Viewer).requireAdmin, func(v *Viewer, q *store.Queries) ([]skill.AuditEvent, error) {
		return apply(v, nil, q)
	})
}

// lockAs takes the access lock, and returns the caller as it stands under it.
func (a *Service) lockAs(ctx context.Context, q *store.Queries, v *Viewer, c Caller) (*Viewer, error) {
	if err := q.LockAccess(ctx); err != nil {
		return nil, err
	}
	head, err := q.Head(ctx)
	if err != nil || head.AccessStamp == v.Head.AccessStamp {
		return v, err
	}
	current, err := a.cache.latest.Load().successor(ctx, q)
	if err != nil {
		return nil, err
	}
	return a.identify(ctx, current, c)
}

// StillHolds reports whether the viewer's role in a namespace, that namespace's
// settings and the policy are what they were when the request began. A write asks
// just before it commits, with the access stamp that it read under the head's lock.
// It reads only the rows that bear on this caller.
func (v *Viewer) StillHolds(ctx context.Context, q *store.Queries, now store.Stamp, ns *skill.Namespace) (bool, error) {
	if now == v.Head.AccessStamp {
		return v.token == nil || v.token.Live(), nil
	}
	stored, err := q.Namespace(ctx, ns.ID)
	if err != nil || stored.ETag() != ns.ETag() {
		return false, err
	}
	if policy, err := q.Policy(ctx); err != nil || policy.Version != v.policy.Version {
		return false, err
	}
	switch {
	case v.token != nil:
		t, err := q.Token(ctx, v.token.ID)
		if errors.Is(err, store.ErrNoRow) {
			return false, nil
		}
		if err != nil || !t.Live() || !bytes.Equal(t.Hash, v.token.Hash) {
			return false, err
		}
		if t.Basis == nil {
			return true, nil
		}
		bindings, err := q.RoleBindings(ctx)
		if err != nil {
			return false, err
		}
		roles := boundRoles(t, bindings)
		return roles.admin == v.admin && roles.grants.In(ns.ID) == v.grants.In(ns.ID), nil
	case v.identity != nil:
		if signOuts, err := q.SignOuts(ctx); err != nil || signedOut(signOuts, v.Principal, v.identity) {
			return false, err
		}
		bindings, err := q.RoleBindings(ctx)
		admin, grants := rolesOf(v.identity, bindings)
		return admin == v.admin && grants.In(ns.ID) == v.grants.In(ns.ID), err
	}
	return true, nil
}
