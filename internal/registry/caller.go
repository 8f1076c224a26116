package registry

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
)

// Caller is what a request came with. It is checked afresh by each use case, so
// one that is kept, as for a session, stops working when its token does.
type Caller struct {
	// Token is a bearer token, or empty.
	Token Secret
	// Address tells callers without a token apart, for rate limits.
	Address string
	// AllowAnonymous says whether public namespaces may be read without a role.
	AllowAnonymous bool

	system bool
	// charged is set for a second look at a request that has been counted.
	charged bool
}

// Secret is text that must never be printed.
type Secret string

// Format hides the secret from fmt, and so from logs and errors.
func (Secret) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte("[redacted]")) }

// MarshalText hides the secret from JSON.
func (Secret) MarshalText() ([]byte, error) { return []byte("[redacted]"), nil }

func (s Secret) hash() [sha256.Size]byte { return sha256.Sum256([]byte(s)) }

// System returns the daemon itself, acting for whoever started it.
func System() Caller { return Caller{system: true} }

const systemPrincipal = "registryd"

// viewer is a caller as of one state of the registry's access.
type viewer struct {
	*accessSnapshot
	// catalogSeq is the catalogue's counter at the start of the request.
	catalogSeq int64

	principal string
	// token is nil unless the caller sent one of the registry's own.
	token       *skill.Token
	admin       bool
	grants      map[int64]skill.Role
	readsPublic bool
}

// viewer identifies the caller against access as it now stands in the
// database, and charges it one request.
func (r *Registry) viewer(ctx context.Context, c Caller) (*viewer, error) {
	head, err := r.store.Head(ctx)
	if err != nil {
		return nil, err
	}
	snapshot, err := r.access.at(ctx, head.Access)
	if err != nil {
		return nil, err
	}
	v, err := r.identify(ctx, snapshot, c)
	if limited := r.limiter.charge(c, v); limited != nil {
		return nil, limited
	}
	if err != nil {
		return nil, err
	}
	v.catalogSeq = head.Catalog
	return v, nil
}

// enter is viewer for a use case that needs a role in one namespace.
func (r *Registry) enter(ctx context.Context, c Caller, namespace string, role skill.Role) (*viewer, *skill.Namespace, error) {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	ns, err := v.require(namespace, role)
	return v, ns, err
}

func errNoToken() error {
	return skill.Errorf(skill.ErrUnauthenticated, "this needs a token: send it as \"Authorization: Bearer <token>\"").Because("TOKEN_MISSING")
}

func (r *Registry) identify(ctx context.Context, snapshot *accessSnapshot, c Caller) (*viewer, error) {
	v := &viewer{accessSnapshot: snapshot, readsPublic: true}
	switch {
	case c.system:
		v.principal, v.admin = systemPrincipal, true
		return v, nil
	case c.Token == "" && c.AllowAnonymous:
		return v, nil
	case c.Token == "":
		return nil, errNoToken()
	}
	if t := snapshot.tokens[c.Token.hash()]; t != nil && (t.ExpiresAt == nil || time.Now().Before(*t.ExpiresAt)) {
		v.principal, v.token, v.admin, v.grants = t.Principal, t, t.Admin, t.Grants
		return v, nil
	}
	if r.config.OIDC == nil || strings.Count(string(c.Token), ".") != 2 {
		return nil, skill.Errorf(skill.ErrUnauthenticated, "the token is unknown, expired or revoked").Because("TOKEN_INVALID")
	}
	identity, err := r.config.OIDC.Verify(ctx, string(c.Token))
	if err != nil {
		return nil, err
	}
	v.bind(identity)
	// Anyone can get a token from an issuer such as a public CI service, so one
	// that no binding matches is worth no more than none.
	v.readsPublic = c.AllowAnonymous || v.admin || len(v.grants) > 0
	return v, nil
}

// bind gives the viewer the roles that an identity's claims earn.
func (v *viewer) bind(identity skill.Identity) {
	_, host, _ := strings.Cut(identity.Issuer, "://")
	v.principal = "oidc:" + identity.Subject + "@" + host
	v.grants = map[int64]skill.Role{}
	for _, b := range v.bindings {
		switch {
		case b.Issuer != identity.Issuer || !claimsMatch(b.Claims, identity.Claims):
		case b.Role == skill.Admin:
			v.admin = true
		case b.Role.Covers(v.grants[b.NamespaceID]):
			v.grants[b.NamespaceID] = b.Role
		}
	}
}

func claimsMatch(wanted map[string]string, claims map[string]any) bool {
	for name, want := range wanted {
		// Some providers let users type any address they like.
		if name == "email" && fmt.Sprint(claims["email_verified"]) == "false" {
			return false
		}
		values, isList := claims[name].([]any)
		if !isList {
			values = []any{claims[name]}
		}
		if !slices.ContainsFunc(values, func(value any) bool { return value != nil && fmt.Sprint(value) == want }) {
			return false
		}
	}
	return true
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
func (r *Registry) Identify(ctx context.Context, c Caller) (Identity, error) {
	v, err := r.viewer(ctx, c)
	if err != nil {
		return Identity{}, err
	}
	return Identity{Principal: v.principal, Admin: v.admin, Grants: v.named(v.grants)}, nil
}

// outage reports whether err says that nothing could be learnt just now.
func outage(err error) bool {
	return errors.Is(err, skill.ErrUnavailable) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}
