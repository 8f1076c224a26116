package access

import (
	"context"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// Authenticate identifies the caller against the tokens and roles that the
// database now holds, and counts one request against its rate limit.
//
// The request is counted first, against whoever the cache takes the caller to
// be, so that one over the limit costs the database nothing.
func (a *Service) Authenticate(ctx context.Context, c Caller) (*Viewer, error) {
	cached := a.cache.latest.Load()
	v, refusal := a.identify(ctx, cached, c)
	if err := a.limiter.charge(c, v); err != nil {
		return nil, err
	}
	head, err := a.store.Head(ctx)
	if err != nil {
		return nil, err
	}
	current, err := a.cache.at(ctx, head.AccessStamp)
	if err != nil {
		return nil, err
	}
	if current != cached {
		v, refusal = a.identify(ctx, current, c)
	}
	if refusal == nil && v.Head.AccessStamp == head.AccessStamp {
		v.Head = head // If the stamps differ, the snapshot was read later, and its own head is newer.
	}
	return v, refusal
}

// Follow keeps the cache current until ctx ends. Requests do that for themselves,
// but a new token must become known even while its address is over the rate limit.
func (a *Service) Follow(ctx context.Context) {
	for {
		if head, err := a.store.Head(ctx); err == nil {
			_, _ = a.cache.at(ctx, head.AccessStamp) // Requests report the failure.
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

// AuthenticateCached is [Service.Authenticate] without the round trip to the
// database. The viewer may be out of date, so its use case must compare
// its access stamp with one that it reads itself. The viewer is nil, and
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

// CountStranger counts against its address a request that proves itself by other
// means than a token.
func (a *Service) CountStranger(c Caller) error { return a.limiter.charge(c, nil) }

// authorizeList admits a caller to a list that needs a token. If the list is
// narrowed to one namespace, the caller must audit it, and it is returned.
func (a *Service) authorizeList(ctx context.Context, c Caller, namespace string) (*Viewer, *skill.Namespace, error) {
	if namespace != "" && namespace != skill.AllNamespaces {
		return a.Authorize(ctx, c, namespace, skill.Auditor)
	}
	v, err := a.Authenticate(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	return v, nil, v.requireToken()
}

func errNoToken() error {
	return fault.Errorf(fault.ErrUnauthenticated, "this needs a token: send it as \"Authorization: Bearer <token>\"").
		Because("TOKEN_MISSING")
}

func (a *Service) identify(ctx context.Context, known *snapshot, c Caller) (*Viewer, error) {
	v, err := a.checkCredential(ctx, known, c)
	if err == nil {
		v.ShareKey = shareKey(c, v)
	}
	return v, err
}

// shareKey tells callers apart for rate limits and fair shares. The viewer is nil
// if the caller could not be identified.
func shareKey(c Caller, v *Viewer) string {
	if v != nil && v.Principal != "" {
		return "principal " + v.Principal
	}
	return "address " + c.Address
}

func (a *Service) checkCredential(ctx context.Context, known *snapshot, c Caller) (*Viewer, error) {
	v := &Viewer{snapshot: known, Head: known.head, readsPublic: true}
	switch {
	case c.system:
		v.Principal, v.admin = systemPrincipal, true
		return v, nil
	case c.delegate != nil:
		v.Principal, v.grants = c.delegate.principal, c.delegate.grants
		return v, nil
	case c.Token == "" && c.AllowAnonymous:
		return v, nil
	case c.Token == "":
		return nil, errNoToken()
	}
	if t := known.tokens.live(c.Token.hash()); t != nil {
		roles := a.rolesOfToken(known, t)
		v.Principal, v.name, v.token, v.admin, v.grants = t.Principal, t.PrincipalName, t, roles.admin, roles.grants
		v.readsPublic = t.Set == nil && roles.readPublic(t, c.AllowAnonymous)
		if t.Set != nil {
			v.maker = a.makerOf(known, t, c.AllowAnonymous)
		}
		return v, nil
	}
	if a.oidc == nil || strings.Count(string(c.Token), ".") != 2 {
		return nil, fault.Errorf(fault.ErrUnauthenticated, "the token is unknown, expired or revoked").Because("TOKEN_INVALID")
	}
	identity, err := a.oidc.Verify(ctx, string(c.Token))
	if err != nil {
		return nil, err
	}
	if v.Principal, err = a.principalOf(&identity); err != nil {
		return nil, err
	}
	if signedOut(known.signOuts, v.Principal, &identity) {
		return nil, fault.Errorf(fault.ErrUnauthenticated, "the OIDC token is from before its principal was revoked; sign in again").
			Because("TOKEN_INVALID")
	}
	v.name, v.identity = personName(identity.Claims), &identity
	v.admin, v.grants = rolesOf(&identity, known.bindings)
	// Anyone can get a token from an issuer such as a public CI service, so one
	// that no binding matches is worth no more than none.
	v.readsPublic = c.AllowAnonymous || v.admin || len(v.grants) > 0
	return v, nil
}

// Identity is who the registry takes a caller to be.
type Identity struct {
	// Principal is empty for an anonymous caller.
	Principal string
	// ShareKey is [Viewer.ShareKey].
	ShareKey string
	Admin    bool
	Grants   []Grant
	// LoginTokenID is the ID of the caller's token, if a login made that.
	LoginTokenID string
	// Set is [Viewer.OnlySet].
	Set string
}

// Grant is a role in a namespace or, for "-", in all.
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
	identity := Identity{Principal: v.Principal, ShareKey: v.ShareKey, Admin: v.admin, Grants: v.knownGrants(v.grants), Set: v.OnlySet()}
	if v.token != nil && isLogin(v.token) {
		identity.LoginTokenID = v.token.ID
	}
	return identity, nil
}
