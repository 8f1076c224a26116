package e2e_test

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/agent/llmagent"
	"google.golang.org/adk/v2/model"
	"google.golang.org/adk/v2/plugin"
	"google.golang.org/adk/v2/runner"
	"google.golang.org/adk/v2/session"
	"google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/functiontool"
	"google.golang.org/genai"
	"google.golang.org/protobuf/types/known/structpb"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/client/adk"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is a daemon, and a proxy before it that agents use and tests can cut.
type world struct {
	t     *testing.T
	admin *client.Client
	url   string
	down  atomic.Bool

	mu       sync.Mutex
	statuses []int
}

func newWorld(t *testing.T) *world {
	t.Helper()
	reg := registrytest.New(t, registrytest.KeywordsOnly)
	w := &world{t: t, admin: must(client.New(client.Config{URL: reg.URL(), Token: reg.AdminToken}))}
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(reg.URL())))
	proxy.ModifyResponse = func(r *http.Response) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.statuses = append(w.statuses, r.StatusCode)
		return nil
	}
	front := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if w.down.Load() {
			out.Header().Set("Retry-After", "600")
			out.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(out, r)
	}))
	t.Cleanup(front.Close)
	w.url = front.URL
	return w
}

// traffic returns the statuses of the replies since it was last called.
func (w *world) traffic() []int {
	w.mu.Lock()
	defer w.mu.Unlock()
	seen := w.statuses
	w.statuses = nil
	return seen
}

func (w *world) token(namespace string) *skillregv1.CreateTokenResponse {
	return must(w.admin.API().CreateToken(w.t.Context(), &skillregv1.CreateTokenRequest{
		Principal: "reader-of-" + namespace, Grants: []*skillregv1.Grant{{Namespace: namespace, Role: "reader"}},
	}))
}

func (w *world) client() *client.Client {
	return must(client.New(client.Config{URL: w.url, Token: w.token("default").GetSecret()}))
}

// publish makes a revision of the skill "refunds", whose texts end in edition.
func (w *world) publish(namespace, edition string) {
	must(w.admin.API().PublishSkill(w.t.Context(), &skillregv1.PublishSkillRequest{
		Namespace: namespace,
		Source: &skillregv1.PublishSkillRequest_Inline{Inline: &skillregv1.InlineSkill{
			Name:         "refunds",
			Description:  "Issues a refund for a customer's order.",
			Instructions: instructions(edition),
			Metadata:     must(structpb.NewStruct(map[string]any{"adk_additional_tools": []any{"issue_refund", "unknown"}})),
			Files:        []*skillregv1.InlineFile{{Path: "limits.md", Data: &skillregv1.InlineFile_Text{Text: "limits " + edition}}},
		}},
	}))
}

func instructions(edition string) string {
	return strings.Repeat("Check the order first. ", 150) + "Rule " + edition
}

func (w *world) setStatus(revision, status string) {
	must(w.admin.API().SetRevisionStatus(w.t.Context(),
		&skillregv1.SetRevisionStatusRequest{Name: "refunds", Revision: revision, Status: status, Reason: "test"}))
}

func (w *world) toolset(c *client.Client, local ...adk.Skill) tool.Toolset {
	return must(adk.NewToolset(adk.Config{
		Client: c, Skills: local, Timeout: time.Minute, AdditionalTools: []tool.Tool{echo("issue_refund"), echo("unnamed")},
	}))
}

type object = map[string]any

func echo(name string) tool.Tool {
	return must(functiontool.New(functiontool.Config{Name: name, Description: name},
		func(agent.Context, struct{}) (object, error) { return object{"ran": name}, nil }))
}

// request is what the model was sent.
type request struct {
	text     string
	tools    []string
	contents []*genai.Content
}

// scripted is a model that answers with its steps, and then with "done".
type scripted struct {
	steps    []*genai.Content
	requests []request
}

func (m *scripted) Name() string { return "scripted" }

func (m *scripted) GenerateContent(_ context.Context, req *model.LLMRequest, _ bool) iter.Seq2[*model.LLMResponse, error] {
	m.requests = append(m.requests, request{string(must(json.Marshal(req))), slices.Sorted(maps.Keys(req.Tools)), req.Contents})
	next := genai.NewContentFromText("done", genai.RoleModel)
	if len(m.steps) > 0 {
		next, m.steps = m.steps[0], m.steps[1:]
	}
	return func(yield func(*model.LLMResponse, error) bool) { yield(&model.LLMResponse{Content: next}, nil) }
}

func call(name string, args object) *genai.Content {
	return genai.NewContentFromFunctionCall(name, args, genai.RoleModel)
}

func load(name string) *genai.Content { return call("load_skill", object{"name": name}) }

func search(query string) *genai.Content { return call("search_skills", object{"query": query}) }

func read(name, path string) *genai.Content {
	return call("load_skill_resource", object{"skill_name": name, "resource_path": path})
}

// chat is one user's conversation with ADK's own runner.
type chat struct {
	t        *testing.T
	user     string
	model    *scripted
	sessions session.Service
	runner   *runner.Runner
}

func newChat(t *testing.T, skills tool.Toolset, plugins ...*plugin.Plugin) *chat {
	c := &chat{t: t, user: "ann", model: &scripted{}, sessions: session.InMemoryService()}
	c.restart(skills, plugins...)
	return c
}

// restart keeps nothing but the sessions, as another process would.
func (c *chat) restart(skills tool.Toolset, plugins ...*plugin.Plugin) {
	c.runner = must(runner.New(runner.Config{
		AppName:           "test",
		Agent:             must(llmagent.New(llmagent.Config{Name: "assistant", Model: c.model, Toolsets: []tool.Toolset{skills}})),
		SessionService:    c.sessions,
		AutoCreateSession: true,
		PluginConfig:      runner.PluginConfig{Plugins: plugins},
	}))
}

// say runs a turn, and returns each tool's reply as JSON.
func (c *chat) say(text string, steps ...*genai.Content) []string {
	c.t.Helper()
	return c.send(genai.NewContentFromText(text, genai.RoleUser), steps...)
}

func (c *chat) send(message *genai.Content, steps ...*genai.Content) (replies []string) {
	c.t.Helper()
	c.model.steps, c.model.requests = steps, nil
	for event, err := range c.runner.Run(c.t.Context(), c.user, "session", message, agent.RunConfig{}) {
		if err != nil {
			c.t.Fatal(err)
		}
		if event.Content == nil {
			continue
		}
		for _, part := range event.Content.Parts {
			if part.FunctionResponse != nil {
				replies = append(replies, string(must(json.Marshal(part.FunctionResponse.Response))))
			}
		}
	}
	return replies
}

func (c *chat) last() request { return c.model.requests[len(c.model.requests)-1] }

func (c *chat) offered(name string) bool { return slices.Contains(c.last().tools, name) }

// expect checks that text holds each part, or lacks it if it starts with "!".
func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if needle, absent := strings.CutPrefix(part, "!"); strings.Contains(text, needle) == absent {
			t.Errorf("want %.80q in %s", part, strings.ReplaceAll(text, "Check the order first. ", ""))
		}
	}
}
