package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	// tokenPrefix lets people and secret scanners recognise a token.
	tokenPrefix = "skr_"
	// oidcTokenLife bounds a token made by an OIDC caller. Nothing tells the
	// registry when the provider withdraws that caller's role.
	oidcTokenLife = 90 * 24 * time.Hour
	deadTokenLife = 30 * 24 * time.Hour
	maxGrants     = 100
)

// NewSecret returns a new token's secret: a prefix and 200 random bits.
func NewSecret() Secret { return Secret(tokenPrefix + (rand.Text() + rand.Text())[:40]) }

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// Token is a token as one caller sees it.
type Token struct {
	*skill.Token
	// Admin and Roles are what it has under today's role bindings, which can be less than it
	// was made with. Roles leaves out the namespaces that are hidden from the caller.
	Admin bool
	Roles []Grant
	// SetDeleted is true if the token is for a set that has been deleted.
	SetDeleted bool
	// Login is true if skillctl login made it.
	Login bool
	// Revocable is false if the caller may only see it.
	Revocable bool
}

func (a *Service) describeToken(v *Viewer, t *skill.Token) Token {
	roles := a.rolesOfToken(v.snapshot, t)
	return Token{
		Token: t, Admin: roles.admin, Roles: v.knownGrants(roles.grants),
		SetDeleted: t.Set != nil && v.setOf(t.Set) == nil, Login: isLogin(t), Revocable: v.managesToken(t),
	}
}

// TokenRequest describes a token to create.
type TokenRequest struct {
	Grants []Grant
	Admin  bool
	// Set, in place of those two, is the scope of the one set that it reads through.
	Set string
	// Principal is the caller's own by default. Only an admin may name another.
	Principal   string
	Description string
	ExpiresAt   *time.Time
}

// CreateToken makes a token and returns its secret, which is not stored.
func (a *Service) CreateToken(ctx context.Context, c Caller, req TokenRequest) (created Token, secret Secret, err error) {
	secret = NewSecret()
	var t *skill.Token
	mayCreate := func(v *Viewer) (err error) {
		t, err = v.newToken(req)
		return err
	}
	err = a.change(ctx, c, mayCreate, func(v *Viewer, q *store.Queries) ([]skill.AuditEvent, error) {
		hash := secret.hash()
		t.Hash = hash[:]
		if t, err = q.PutToken(ctx, t); err != nil {
			return nil, err
		}
		created = a.describeToken(v, t)
		return v.tokenEvents("token.create", t), nil
	})
	if err != nil {
		return Token{}, "", err
	}
	return created, secret, nil
}

func (v *Viewer) newToken(req TokenRequest) (*skill.Token, error) {
	t := &skill.Token{
		ID: newID(), Principal: cmp.Or(req.Principal, v.Principal), Description: req.Description,
		Admin: req.Admin, Grants: skill.Grants{}, ExpiresAt: req.ExpiresAt,
	}
	if err := v.RefuseSetToken(); err != nil {
		return nil, err
	}
	if (t.Admin || t.Principal != v.Principal) && !v.admin {
		return nil, fault.Errorf(fault.ErrDenied, "only a registry admin can make an admin token, or a token for another principal")
	}
	switch hasRole := len(req.Grants) > 0 || t.Admin; {
	case req.Set == "" && !hasRole:
		return nil, fault.Errorf(fault.ErrInvalid, "a token needs a role in a namespace, or a set")
	case req.Set != "" && hasRole:
		return nil, fault.InField("set", fault.Errorf(fault.ErrInvalid, "a token for one set cannot also have a role"))
	case req.Set != "":
		if err := v.limitToSet(t, req.Set); err != nil {
			return nil, fault.InField("set", err)
		}
	}
	for _, grant := range req.Grants {
		id, err := v.grantedIn(grant.Namespace, grant.Role, skill.Maintainer)
		if err != nil {
			return nil, err
		}
		if t.Grants[id] |= grant.Role.Roles(); !v.admin {
			t.Grants[id] = t.Grants[id].Unappointed()
		}
	}
	if t.ExpiresAt != nil && !t.ExpiresAt.After(time.Now()) {
		return nil, fault.Errorf(fault.ErrInvalid, "expireTime is in the past")
	}
	if t.Principal == v.Principal {
		if err := v.tieToOwner(t); err != nil {
			return nil, err
		}
	}
	if err := fault.CheckCount("grants", len(t.Grants), maxGrants); err != nil {
		return nil, err
	}
	if err := fault.CheckText("principal", req.Principal, fault.MaxShortText); err != nil {
		return nil, err
	}
	return t, fault.CheckText("description", t.Description, fault.MaxShortText)
}

// tieToOwner keeps a token that the viewer makes for themselves from outliving the
// credential that made it, or the role bindings behind that credential.
func (v *Viewer) tieToOwner(t *skill.Token) error {
	basis, err := v.basis()
	if err != nil {
		return err
	}
	t.PrincipalName, t.Basis = v.name, basis
	latest := new(time.Now().Add(oidcTokenLife))
	if v.token != nil {
		t.ParentID, latest = v.token.ID, v.token.ExpiresAt
	}
	if latest != nil && (t.ExpiresAt == nil || t.ExpiresAt.After(*latest)) {
		t.ExpiresAt = latest
	}
	return nil
}

// tokenEvents returns an event for each namespace whose access a token bears on.
func (v *Viewer) tokenEvents(action string, t *skill.Token) (events []skill.AuditEvent) {
	if t.Set != nil {
		ns := v.byID[t.Set.NamespaceID]
		return []skill.AuditEvent{v.AuditEvent(action, ns, "token", t.ID, "principal", t.Principal, "scope", t.Set.Scope)}
	}
	add := func(ns *skill.Namespace, roles skill.Roles) {
		events = append(events, v.AuditEvent(action, ns, "token", t.ID, "principal", t.Principal, "role", roles.String()))
	}
	for _, ns := range v.namespacesOf(t.Grants) {
		add(ns, t.Grants[ns.ID])
	}
	if t.Admin {
		add(nil, skill.Admin.Roles())
	} else if everywhere := t.Grants[skill.Everywhere]; everywhere != 0 || len(events) == 0 {
		add(nil, everywhere)
	}
	return events
}

// namespacesOfToken returns the IDs of the namespaces in which a token was given a role, or its set.
func namespacesOfToken(t *skill.Token) []int64 {
	if t.Set != nil {
		return []int64{t.Set.NamespaceID}
	}
	return slices.Collect(maps.Keys(t.Grants))
}

// managesToken reports whether the viewer may see and revoke a token.
func (v *Viewer) managesToken(t *skill.Token) bool { return v.overseesToken(t, skill.Maintainer) }

// overseesToken reports whether a token is the viewer's own, or reaches only where the viewer has a role.
func (v *Viewer) overseesToken(t *skill.Token, role skill.Role) bool {
	if v.HasEverywhere(role) || v.token != nil && v.token.ID == t.ID || v.ownsLogin(t) {
		return true
	}
	overseen := 0
	for _, id := range namespacesOfToken(t) {
		if v.Has(id, role) {
			overseen++
		} else if v.byID[id] != nil || id == skill.Everywhere {
			return false
		}
	}
	return overseen > 0 && !t.Admin
}

// ListTokens lists, newest first, the tokens that the caller may revoke or audits. Given
// a namespace, it keeps those with a role or a set there.
func (a *Service) ListTokens(ctx context.Context, c Caller, namespace string, pageReq page.Request) (page.Listing[Token], error) {
	v, only, err := a.authorizeList(ctx, c, namespace)
	if err != nil {
		return page.Listing[Token]{}, err
	}
	among := v.holding(skill.Auditor)
	if only != nil {
		among = []int64{only.ID}
	}
	return page.List[Token]{
		Identity: []any{"tokens", namespace},
		Fetch: func(after page.Cursor, limit int) (items []Token, err error) {
			var tokens []*skill.Token
			tokens, err = a.store.Tokens(ctx, among, v.Principal, time.UnixMicro(after.ID), after.Name, limit)
			for _, t := range tokens {
				items = append(items, a.describeToken(v, t))
			}
			return items, err
		},
		Key: func(t Token) page.Cursor { return page.Cursor{Name: t.ID, ID: t.CreatedAt.UnixMicro()} },
		Keep: func(t Token) bool {
			return v.overseesToken(t.Token, skill.Auditor) && (only == nil || slices.Contains(namespacesOfToken(t.Token), only.ID))
		},
	}.Page(a.pages, pageReq)
}

// RevokeToken revokes a token, and those that it made for its own principal.
func (a *Service) RevokeToken(ctx context.Context, c Caller, id string) (revoked Token, err error) {
	var t *skill.Token
	manages := func(v *Viewer) (err error) {
		if t == nil { // The roles that a token was made with never change, so one read serves both checks.
			t, err = a.store.Token(ctx, id)
		}
		return v.checkRevocable(t, err)
	}
	err = a.change(ctx, c, manages, func(v *Viewer, q *store.Queries) (events []skill.AuditEvent, _ error) {
		family, err := q.RevokeToken(ctx, id)
		for _, member := range family {
			events = append(events, v.tokenEvents("token.revoke", member)...)
			if member.ID == id {
				t = member
			}
		}
		revoked = a.describeToken(v, t)
		return events, err
	})
	return revoked, err
}

// checkRevocable takes the result of reading a token, and gives the same error for one that
// does not exist as for one that the viewer may not revoke.
func (v *Viewer) checkRevocable(t *skill.Token, err error) error {
	if errors.Is(err, store.ErrNoRow) || err == nil && !v.managesToken(t) {
		// Not quoting the ID, in case it is a secret pasted by mistake.
		return fault.Errorf(fault.ErrNotFound, "there is no token with that ID that you may revoke")
	}
	return err
}

// Lockout says whom revoking a token would shut out.
func (a *Service) Lockout(ctx context.Context, c Caller, id string) (store.Lockout, error) {
	v, _, err := a.authorizeList(ctx, c, "")
	if err == nil {
		err = v.checkRevocable(a.store.Token(ctx, id))
	}
	if err != nil {
		return store.Lockout{}, err
	}
	admins, err := a.adminTokens(ctx, v, &a.store.Queries)
	if err != nil {
		return store.Lockout{}, err
	}
	own := cmp.Or(v.token, &skill.Token{})
	return a.store.Lockout(ctx, id, own.ID, admins)
}

// adminTokens returns the IDs of the live tokens that have the role admin.
func (a *Service) adminTokens(ctx context.Context, v *Viewer, q *store.Queries) (ids []string, _ error) {
	tokens, err := q.AdminTokens(ctx)
	for _, t := range tokens {
		if a.rolesOfToken(v.snapshot, t).admin {
			ids = append(ids, t.ID)
		}
	}
	return ids, err
}

// Sweep erases old sign-outs, and the tokens that have been dead for a while. The audit log still tells of them.
func (a *Service) Sweep(ctx context.Context) error {
	if err := a.store.EraseSignOuts(ctx, time.Now().Add(-signOutLife)); err != nil {
		return err
	}
	for {
		if n, err := a.store.EraseTokens(ctx, time.Now().Add(-deadTokenLife), adminTokenID, 1000); n == 0 {
			return err
		}
	}
}
