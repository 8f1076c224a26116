package mcp_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	keytest "github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const entraApplication = "11111111-2222-3333-4444-555555555555"

// likeEntra starts a provider with Microsoft Entra's rules: a request needs a scope, and that scope must
// be one of the resource that it names. The token's audience is the application's ID.
func likeEntra(t *testing.T) (issuer string) {
	key, mux := rt.Call(rsa.GenerateKey(rand.Reader, 2048)).OK(t), http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	issuer = server.URL + "/tenant/v2.0"
	reply := func(w http.ResponseWriter, body map[string]any) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body)
	}
	mux.Handle("/keys", &keytest.Server{PublicKeys: []keytest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: gooidc.RS256}}})
	mux.HandleFunc("/tenant/v2.0/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, map[string]any{
			"issuer": issuer, "authorization_endpoint": server.URL + "/authorize", "token_endpoint": server.URL + "/token",
			"jwks_uri": server.URL + "/keys", "scopes_supported": []string{"openid", "profile", "email", "offline_access"},
			"code_challenge_methods_supported": []string{"S256"}, "msgraph_host": "graph.example.com",
		})
	})
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		switch scope := r.FormValue("scope"); {
		case scope == "":
			http.Error(w, "AADSTS900144", http.StatusBadRequest)
		case !strings.Contains(scope, r.FormValue("resource")+"/") && !strings.Contains(scope, "api://"+entraApplication+"/"):
			http.Error(w, "AADSTS9010010", http.StatusBadRequest)
		default:
			fmt.Fprint(w, "the-code")
		}
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, _ *http.Request) {
		claims := fmt.Sprintf(`{"iss":%q,"aud":%q,"sub":"ann","exp":%d,"groups":["dev"]}`,
			issuer, entraApplication, time.Now().Add(time.Hour).Unix())
		reply(w, map[string]any{"token_type": "Bearer", "access_token": keytest.SignIDToken(key, "k", gooidc.RS256, claims)})
	})
	return issuer
}

// browse plays the user's browser, which is shown the provider's refusal or else sent back with a code.
func browse(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, args.URL, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(string(page))
	}
	return &auth.AuthorizationResult{Code: string(page), State: request.URL.Query().Get("state")}, err
}

func TestTheOfficialClientSignsInAtEntra(t *testing.T) {
	t.Parallel()
	issuer := likeEntra(t)
	for setting, refusal := range map[string]string{
		"": "", "api://" + entraApplication + "/use offline_access": "", "openid": "AADSTS9010010", "none": "AADSTS900144",
	} {
		s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) {
			c.AllowAnonymous = new(false)
			c.OIDC = daemon.OIDCConfig{Issuers: []string{issuer}, Audiences: []string{entraApplication}}
			c.OIDC.MCPScopes = []string{setting}
		})
		s.Publish(t, "default", "notes", "d", "i")
		rt.Call(s.Client.CreateRoleBinding(s.Admin(t), &pb.CreateRoleBindingRequest{
			Namespace: "default", Role: "reader", Claims: map[string]string{"groups": "dev"},
		})).OK(t)
		handler := rt.Call(auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
			PreregisteredClient: &oauthex.ClientCredentials{ClientID: "host"}, AuthorizationCodeFetcher: browse,
			RedirectURL: issuer + "/never-visited",
		})).OK(t)
		transport := &sdk.StreamableClientTransport{Endpoint: s.URL() + "/mcp", OAuthHandler: handler}
		session, err := sdk.NewClient(&sdk.Implementation{Name: "host"}, nil).Connect(t.Context(), transport, nil)
		if refusal != "" {
			if err == nil || !strings.Contains(err.Error(), refusal) {
				t.Errorf("with the scope %q it gets %v, want %s", setting, err, refusal)
			}
			continue
		}
		rt.Call(session, err).OK(t)
		listed := rt.Call(session.CallTool(t.Context(), &sdk.CallToolParams{Name: "list_skills", Arguments: map[string]any{}})).OK(t)
		if got := string(rt.Call(json.Marshal(listed)).OK(t)); !strings.Contains(got, "notes") {
			t.Errorf("with the scope %q it lists %s", setting, got)
		}
		session.Close()
	}
}
