package access

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// applyBindings gives the viewer the roles that an identity's claims earn.
func (v *Viewer) applyBindings(identity skill.Identity) {
	_, host, _ := strings.Cut(identity.Issuer, "://")
	v.Principal = "oidc:" + identity.Subject + "@" + host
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
