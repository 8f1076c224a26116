package access

import (
	"context"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
)

// Authenticate identifies the caller against the tokens and roles that the
// database now holds, and counts one request against its rate limit.
func (a *Service) Authenticate(ctx context.Context, c Caller) (*Viewer, error) {
	head, err := a.store.Head(ctx)
	if err != nil {
		return nil, err
	}
	known, err := a.cache.at(ctx, head.Access)
	if err != nil {
		return nil, err
	}
	v, err := a.identify(ctx, known, c)
	if limited := a.limiter.charge(c, v); limited != nil {
		return nil, limited
	}
	if err != nil {
		return nil, err
	}
	v.Head = head
	return v, nil
}

// AuthenticateCached is [Service.Authenticate] without the round trip to the
// database. The viewer may be out of date, so its use case must compare
// [Viewer.AccessSeq] with a counter that it reads itself. The viewer is nil, and
// nothing is counted, if the cache does not know the caller.
func (a *Service) AuthenticateCached(ctx context.Context, c Caller) (*Viewer, error) {
	v, _ := a.identify(ctx, a.cache.latest.Load(), c) // Authenticate gives the reason.
	if v == nil {
		return nil, nil
	}
	return v, a.limiter.charge(c, v)
}

// Authorize authenticates the caller, and returns the namespace if the caller
// has the role there.
func (a *Service) Authorize(ctx context.Context, c Caller, namespace string, role skill.Role) (*Viewer, *skill.Namespace, error) {
	v, err := a.Authenticate(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	ns, err := v.Require(namespace, role)
	return v, ns, err
}

// authorizeList admits a caller to a list that needs a token. If the list is
// narrowed to one namespace, the caller must maintain it, and it is returned.
func (a *Service) authorizeList(ctx context.Context, c Caller, namespace string) (*Viewer, *skill.Namespace, error) {
	if namespace != "" && namespace != skill.AllNamespaces {
		return a.Authorize(ctx, c, namespace, skill.Maintainer)
	}
	v, err := a.Authenticate(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	return v, nil, v.requireToken()
}

func errNoToken() error {
	return skill.Errorf(skill.ErrUnauthenticated, "this needs a token: send it as \"Authorization: Bearer <token>\"").Because("TOKEN_MISSING")
}

func (a *Service) identify(ctx context.Context, known *snapshot, c Caller) (*Viewer, error) {
	v := &Viewer{snapshot: known, readsPublic: true}
	switch {
	case c.system:
		v.Principal, v.admin = systemPrincipal, true
		return v, nil
	case c.Token == "" && c.AllowAnonymous:
		return v, nil
	case c.Token == "":
		return nil, errNoToken()
	}
	if t := known.tokens[c.Token.hash()]; t != nil && (t.ExpiresAt == nil || time.Now().Before(*t.ExpiresAt)) {
		v.Principal, v.token, v.admin, v.grants = t.Principal, t, t.Admin, t.Grants
		return v, nil
	}
	if a.oidc == nil || strings.Count(string(c.Token), ".") != 2 {
		return nil, skill.Errorf(skill.ErrUnauthenticated, "the token is unknown, expired or revoked").Because("TOKEN_INVALID")
	}
	identity, err := a.oidc.Verify(ctx, string(c.Token))
	if err != nil {
		return nil, err
	}
	v.applyBindings(identity)
	// Anyone can get a token from an issuer such as a public CI service, so one
	// that no binding matches is worth no more than none.
	v.readsPublic = c.AllowAnonymous || v.admin || len(v.grants) > 0
	return v, nil
}

// Identity is who the registry takes a caller to be.
type Identity struct {
	// Principal is empty for an anonymous caller.
	Principal string
	Admin     bool
	Grants    []Grant
}

// Grant is a role in a namespace.
type Grant struct {
	Namespace string
	Role      skill.Role
}

// Identify says who a caller is.
func (a *Service) Identify(ctx context.Context, c Caller) (Identity, error) {
	v, err := a.Authenticate(ctx, c)
	if err != nil {
		return Identity{}, err
	}
	return Identity{Principal: v.Principal, Admin: v.admin, Grants: v.readableGrants(v.grants)}, nil
}
