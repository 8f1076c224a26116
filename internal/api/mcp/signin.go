package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file tells hosts where to sign in, by RFC 9728, as MCP's authorization
// specification asks. The OIDC provider does the rest.

const metadataPath = "/.well-known/oauth-protected-resource"

// queryOf is the part of a request's query that belongs to the endpoint's address. Some
// hosts want the metadata to name exactly the URL that they were given.
func queryOf(r *http.Request) string {
	if scope := r.URL.Query().Get("namespace"); scope != "" {
		if _, err := skill.ParseScope(scope); err == nil {
			return "?namespace=" + (&url.URL{Path: scope}).EscapedPath()
		}
	}
	return ""
}

func (d *door) serveMetadata(w http.ResponseWriter, r *http.Request) {
	if len(d.Issuers) == 0 {
		edge.WriteError(w, r, fault.Errorf(fault.ErrNotFound, "this registry has no OIDC provider; send one of its own tokens"))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	// Only the first issuer signs people in. Any others are for machines, such as a CI
	// service.
	metadata := map[string]any{
		"resource": edge.Origin(r, d.PublicURL) + "/mcp" + queryOf(r), "resource_name": "skillreg",
		"authorization_servers": d.Issuers[:1], "bearer_methods_supported": []string{"header"},
	}
	if scopes := d.scopes(r); len(scopes) > 0 {
		metadata["scopes_supported"] = scopes
	}
	_ = json.NewEncoder(w).Encode(metadata)
}

// scopes go into both the metadata and the challenge, since hosts differ in which they read.
// A host that finds none asks for none, which many providers refuse.
func (d *door) scopes(r *http.Request) []string {
	return d.Scopes(r.Context(), edge.Origin(r, d.PublicURL)+"/mcp")
}

// refuse answers a request that failed authentication or the namespace's check. Hosts sign in
// only after a 401, so if there is an OIDC provider, a caller without a token gets a 401 for
// whatever it may not see.
func (d *door) refuse(w http.ResponseWriter, r *http.Request, err error) {
	if len(d.Issuers) > 0 {
		anonymous := edge.Caller(r.Context()).Token == ""
		if failure, ok := errors.AsType[*fault.Error](err); ok && failure.Reason == "NAMESPACE_NOT_FOUND" && anonymous {
			err = fault.Errorf(fault.ErrUnauthenticated, "%v", err).Because("TOKEN_MISSING")
		}
		if errors.Is(err, fault.ErrUnauthenticated) {
			metadata := edge.Origin(r, d.PublicURL) + metadataPath + "/mcp" + queryOf(r)
			challenge := fmt.Sprintf(`Bearer realm="skillreg", resource_metadata=%q`, metadata)
			if scopes := d.scopes(r); len(scopes) > 0 {
				challenge += fmt.Sprintf(", scope=%q", strings.Join(scopes, " "))
			}
			w.Header().Set("WWW-Authenticate", challenge)
		}
	}
	edge.WriteError(w, r, err)
}
