package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// rolesOf returns the roles that an identity's claims earn.
func rolesOf(identity *skill.Identity, bindings []*skill.RoleBinding) (admin bool, grants skill.Grants) {
	grants = skill.Grants{}
	for _, b := range bindings {
		switch {
		case b.Issuer != identity.Issuer || !claimsMatch(b.Claims, identity.Claims):
		case b.Role == skill.Admin:
			admin = true
		default:
			grants[b.NamespaceID] |= b.Role.Roles()
		}
	}
	return admin, grants
}

func claimsMatch(wanted map[string]string, claims map[string]any) bool {
	for name, want := range wanted {
		value := claim(claims, name)
		values, isList := value.([]any)
		if !isList {
			values = []any{value}
		}
		if !slices.ContainsFunc(values, func(value any) bool { return claimText(value) == want }) {
			return false
		}
	}
	return true
}

// claim returns the value of a claim, or nil. An address that the provider has
// not verified counts as absent, since some let users type any they like.
func claim(claims map[string]any, name string) any {
	if name == "email" {
		for _, flag := range []string{"email_verified", "xms_edov"} { // The second is Microsoft Entra's.
			if value := claims[flag]; value != nil && !slices.Contains([]string{"true", "1"}, strings.ToLower(claimText(value))) {
				return nil
			}
		}
	}
	return lookUp(claims, name)
}

// lookUp follows a dotted name such as realm_access.roles into nested objects.
// Keys may have dots of their own, as in kubernetes.io.namespace.
func lookUp(object map[string]any, name string) any {
	if value, found := object[name]; found {
		return value
	}
	for at, r := range name {
		if inner, isObject := object[name[:at]].(map[string]any); r == '.' && isObject {
			if value := lookUp(inner, name[at+1:]); value != nil {
				return value
			}
		}
	}
	return nil
}

// claimText returns a string, number or boolean as text, and anything else as "".
func claimText(value any) string {
	switch value.(type) {
	case nil, []any, map[string]any:
		return ""
	}
	return fmt.Sprint(value)
}

const oidcPrefix = "oidc:"

func isOIDC(principal string) bool { return strings.HasPrefix(principal, oidcPrefix) }

// principalOf names an identity by the first of its issuer's principal claims
// that it has, or by its subject if the issuer has none set.
func (a *Service) principalOf(identity *skill.Identity) (string, error) {
	id := identity.Subject
	if names := a.principalClaims[identity.Issuer]; len(names) > 0 {
		id = ""
		for _, name := range names {
			id = cmp.Or(id, claimText(claim(identity.Claims, name)))
		}
		// Falling back to the subject would give one person a second principal.
		if id == "" {
			return "", fault.Errorf(fault.ErrUnauthenticated,
				"the OIDC token is refused: it has none of the claims %q, by which --oidc-principal-claim names its issuer's users", names).
				Because("TOKEN_INVALID")
		}
	}
	_, host, _ := strings.Cut(identity.Issuer, "://")
	return oidcPrefix + id + "@" + host, nil
}

// personName returns what people would call an identity, such as
// "Name <address>". Users can often choose it, so no rule goes by it.
func personName(claims map[string]any) string {
	get := func(name string) string { return strings.TrimSpace(claimText(claim(claims, name))) }
	name, address := get("name"), cmp.Or(get("email"), get("preferred_username"), get("upn"))
	if name != "" && address != "" && name != address {
		name = fmt.Sprintf("%.120s <%.120s>", name, address)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.*s", fault.MaxShortText, cmp.Or(name, address)))
}
