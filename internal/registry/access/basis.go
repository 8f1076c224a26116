package access

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// An OIDC caller has roles only through role bindings. A token that they make for themselves
// keeps their claims, and passes them on to the tokens that it makes for them. Each request
// then gets the lesser of the token's own roles and those that the bindings give to the claims.

// maxClaimsBytes bounds the claims that a token keeps.
const maxClaimsBytes = 64 << 10

// tokenRoles are the roles that a token has under some role bindings.
type tokenRoles struct {
	admin  bool
	grants skill.Grants
}

// readPublic reports whether a token with these roles reads public namespaces. One that has
// lost all of its roles is worth no more than an OIDC token that no binding matches.
func (r tokenRoles) readPublic(t *skill.Token, allowAnonymous bool) bool {
	return t.Basis == nil || allowAnonymous || r.admin || len(r.grants) > 0
}

// basis returns what the viewer's roles rest on, or nil if they rest on no binding.
func (v *Viewer) basis() (*skill.TokenBasis, error) {
	if v.token != nil {
		return v.token.Basis, nil
	}
	if v.identity == nil {
		return nil, nil
	}
	encoded, err := json.Marshal(v.identity.Claims)
	if err != nil {
		return nil, err
	}
	if len(encoded) > maxClaimsBytes {
		return nil, fault.Errorf(fault.ErrInvalid, "the OIDC token has %d bytes of claims, and a registry token can keep at most %d",
			len(encoded), maxClaimsBytes)
	}
	return &skill.TokenBasis{Issuer: v.identity.Issuer, Claims: v.identity.Claims}, nil
}

// rolesOfToken returns the roles that a token has in a snapshot.
func (a *Service) rolesOfToken(known *snapshot, t *skill.Token) tokenRoles {
	if t.Basis == nil {
		return tokenRoles{t.Admin, t.Grants}
	}
	if t.Basis.Issuer != "" && !slices.Contains(a.issuers, t.Basis.Issuer) {
		return tokenRoles{} // The bindings of an issuer that the daemon does not trust give nothing.
	}
	if cached, found := known.boundRoles.Load(t.ID); found {
		return cached.(tokenRoles)
	}
	roles := boundRoles(t, known.bindings)
	known.boundRoles.Store(t.ID, roles)
	return roles
}

// boundRoles returns the roles that the bindings leave to a token that has a basis.
func boundRoles(t *skill.Token, bindings []*skill.RoleBinding) tokenRoles {
	if t.Basis.Issuer == "" {
		return rolesWithoutClaims(t, bindings)
	}
	own, earned := tokenRoles{t.Admin, t.Grants}, tokenRoles{}
	earned.admin, earned.grants = rolesOf(&skill.Identity{Issuer: t.Basis.Issuer, Claims: t.Basis.Claims}, bindings)
	if earned.admin {
		return own
	}
	if own.admin {
		return earned
	}
	return tokenRoles{grants: own.grants.Within(earned.grants)}
}

// rolesWithoutClaims is for a token that was stored without claims. Nobody can tell which binding
// gave it a role, so it loses the role when any binding that could have done so is deleted.
func rolesWithoutClaims(t *skill.Token, bindings []*skill.RoleBinding) tokenRoles {
	deleted := maps.Clone(t.Basis.Bindings)
	for _, b := range bindings {
		delete(deleted, b.ID)
	}
	grants := maps.Clone(t.Grants)
	for _, namespaceID := range deleted {
		if namespaceID == 0 { // An admin binding could have given every role.
			return tokenRoles{}
		}
		delete(grants, namespaceID)
	}
	return tokenRoles{t.Admin, grants}
}
