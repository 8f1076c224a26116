package mcp_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/registry/access/oidc/oidctest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func send(t *testing.T, s *rt.Server, query, token, method, params string) rt.Reply {
	return s.HTTP(t, "POST", "/mcp"+query, token, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params),
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
}

func TestHostsFindTheProvider(t *testing.T) {
	t.Parallel()
	provider := oidctest.Listen(t)
	s := rt.BehindProxy(t, false, rt.KeywordsOnly, func(c *daemon.Config) {
		c.OIDC = daemon.OIDCConfig{Issuers: []string{provider.Issuer}, ClientID: oidctest.ClientID}
	})
	provider.Serve(t, s.URL()+"/ui/oidc/callback")
	s.Namespace(t, "team")
	s.Publish(t, "team", "notes", "d", "i")
	rt.Call(s.Client.PutSet(s.Admin(t), &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	rt.Call(s.Client.CreateRoleBinding(s.Admin(t), &pb.CreateRoleBindingRequest{
		Namespace: "team", Role: "reader", Claims: map[string]string{"team": "dev"},
	})).OK(t)

	const query = "?namespace=team.prod@1"
	endpoint, refused := s.Config.PublicURL+"/mcp"+query, send(t, s, query, "", "tools/list", "{}")
	challenges := rt.Call(oauthex.ParseWWWAuthenticate(refused.Header.Values("WWW-Authenticate"))).OK(t)
	if refused.Status != http.StatusUnauthorized || len(challenges) != 1 {
		t.Fatalf("got %v", refused)
	}
	metadata := rt.Call(oauthex.GetProtectedResourceMetadata(t.Context(), challenges[0].Params["resource_metadata"], endpoint, nil)).OK(t)
	rt.WantList(t, metadata.AuthorizationServers, provider.Issuer)
	rt.WantList(t, metadata.ScopesSupported, "openid")
	rt.WantList(t, strings.Fields(challenges[0].Params["scope"]), "openid")
	for audience, want := range map[string]int{
		endpoint: 200, s.Config.PublicURL + "/mcp": 200, s.Config.PublicURL + "/mcp2": 401, "https://example.com/mcp": 401,
	} {
		got := send(t, s, query, provider.JobToken(t, audience, time.Hour, map[string]any{"team": "dev"}), "tools/list", "{}")
		if got.Status != want {
			t.Errorf("a token for %s gets %d %s", audience, got.Status, got.Body)
		}
	}
}

func TestManualSkillsAreNotOfferedToModels(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	for name, value := range map[string]string{"deploy-by-hand": "true", "deploy-quoted": `"true"`, "deploy-freely": "false"} {
		text := "---\nname: " + name + "\ndescription: Deploys.\ndisable-model-invocation: " + value + "\n---\nGo.\n"
		rt.Call(s.Client.PublishSkill(s.Admin(t), &pb.PublishSkillRequest{
			Namespace: "default", Source: &pb.PublishSkillRequest_Archive{Archive: []byte(text)},
		})).OK(t)
	}
	call := func(tool, arguments string) string {
		return send(t, s, "", "", "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments)).Body
	}
	for _, body := range []string{
		call("search_skills", `{"query":"deploy","wait_for_previous":false}`),
		call("list_skills", `{}`), call("load_skill", `{"name":"deploy"}`),
		send(t, s, "", "", "skills/list", "{}").Body,
		s.HTTP(t, "GET", "/v1alpha/projects/default/locations/global/skills:search?searchString=deploy", "", "").Body,
	} {
		if !strings.Contains(body, "deploy-freely") || strings.Contains(body, "by-hand") || strings.Contains(body, "quoted") {
			t.Errorf("a model is given %s", body)
		}
	}
	if body := call("load_skill", `{"name":"deploy-by-hand"}`); !strings.Contains(body, "only_when_the_user_asks") {
		t.Errorf("asked for by name, it gives %s", body)
	}
	if _, names := s.Search(t, &pb.SearchSkillsRequest{Namespace: "default", Query: "deploy"}); len(names) != 3 {
		t.Errorf("a person finds %q", names)
	}
}
