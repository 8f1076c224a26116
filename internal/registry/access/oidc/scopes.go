package oidc

import (
	"slices"

	"github.com/coreos/go-oidc/v3/oidc"
)

// discovery is the part of a provider's metadata that decides which scopes to ask it for.
type discovery struct {
	Scopes []string `json:"scopes_supported"`
	// Only Microsoft Entra has this.
	GraphHost string `json:"msgraph_host"`
}

func discoveryOf(provider *oidc.Provider) (d discovery) {
	_ = provider.Claims(&d) // It is known to be JSON, and a field of another type says nothing.
	return d
}

// IdentityScopes returns the scopes that give the claims which role bindings match. It names only
// those that the provider lists, since some refuse any other.
func IdentityScopes(provider *oidc.Provider) []string {
	offered := discoveryOf(provider).Scopes
	wanted := slices.DeleteFunc([]string{"profile", "email", "groups"}, func(s string) bool { return !slices.Contains(offered, s) })
	return append([]string{oidc.ScopeOpenID}, wanted...)
}

// AccessScopes returns the scopes that give an access token for a resource, such as the MCP endpoint.
// Entra chooses a token's audience by its scope, and would answer the usual ones with a token for Graph.
func AccessScopes(provider *oidc.Provider, resource string) []string {
	if discoveryOf(provider).GraphHost != "" {
		return []string{resource + "/.default"}
	}
	return IdentityScopes(provider)
}
