package e2e_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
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
	"google.golang.org/protobuf/encoding/protojson"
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
	// hung makes the proxy take requests and never answer.
	hung atomic.Bool
	// old makes it a release from before suggestions, which knows neither their route nor ReportUse.
	old atomic.Bool
	// delay, if set, is run once, between the daemon's next reply and its delivery.
	delay atomic.Pointer[func()]

	mu       sync.Mutex
	statuses []int
	asked    []*skillregv1.SuggestSkillsRequest
}

func newWorld(t *testing.T) *world {
	t.Helper()
	reg := registrytest.New(t, registrytest.KeywordsOnly)
	w := &world{t: t, admin: must(client.New(client.Config{URL: reg.URL(), Token: reg.AdminToken}))}
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(reg.URL())))
	proxy.ModifyResponse = func(r *http.Response) error {
		if delay := w.delay.Swap(nil); delay != nil {
			(*delay)()
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.statuses = append(w.statuses, r.StatusCode)
		return nil
	}
	front := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		asked := new(skillregv1.SuggestSkillsRequest)
		if strings.HasSuffix(r.URL.Path, ":suggest") && protojson.Unmarshal(body, asked) == nil {
			w.mu.Lock()
			w.asked = append(w.asked, asked)
			w.mu.Unlock()
		}
		if w.old.Load() {
			r.URL.Path = strings.NewReplacer(":suggest", ":x", ":reportUse", ":x").Replace(r.URL.Path)
		}
		if w.hung.Load() {
			select {
			case <-r.Context().Done():
			case <-t.Context().Done():
			}
			return
		}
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

// prompts returns the requests for suggestions since it was last called.
func (w *world) prompts() []*skillregv1.SuggestSkillsRequest {
	w.mu.Lock()
	defer w.mu.Unlock()
	seen := w.asked
	w.asked = nil
	return seen
}

// expectUses checks Insight's count of uses, once it has reached want or has had ample time to.
func (w *world) expectUses(want int) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		got := 0
		for _, skill := range must(w.admin.API().GetUsage(w.t.Context(), &skillregv1.GetUsageRequest{})).GetSkills() {
			got += int(skill.GetLoads())
		}
		if got == want {
			return
		}
		if got > want || time.Now().After(deadline) {
			w.t.Fatalf("Insight counts %d uses, want %d", got, want)
		}
	}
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
	// config holds the system instruction and the tools' declarations.
	config string
}

// scripted is a model that answers with its steps, and then with "done".
type scripted struct {
	steps    []*genai.Content
	requests []request
	// history is every request of the conversation, where requests holds only the last turn's.
	history []request
}

func (m *scripted) Name() string { return "scripted" }

func (m *scripted) GenerateContent(_ context.Context, req *model.LLMRequest, _ bool) iter.Seq2[*model.LLMResponse, error] {
	sent := request{asJSON(req), slices.Sorted(maps.Keys(req.Tools)), req.Contents, asJSON(req.Config)}
	m.requests, m.history = append(m.requests, sent), append(m.history, sent)
	next := genai.NewContentFromText("done", genai.RoleModel)
	if len(m.steps) > 0 {
		next, m.steps = m.steps[0], m.steps[1:]
	}
	if next == takeSuggestion {
		next = genai.NewContentFromText("nothing was suggested", genai.RoleModel)
		if found := suggested.FindStringSubmatch(sent.text); found != nil {
			next = load(found[1])
		}
	}
	return func(yield func(*model.LLMResponse, error) bool) { yield(&model.LLMResponse{Content: next}, nil) }
}

// takeSuggestion is the step that loads the first skill which the request suggests.
var (
	takeSuggestion = &genai.Content{}
	suggested      = regexp.MustCompile(`\\n- ([a-z-]+): \\"`)
)

func asJSON(value any) string { return string(must(json.Marshal(value))) }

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
	c.start(must(llmagent.New(llmagent.Config{Name: "assistant", Model: c.model, Toolsets: []tool.Toolset{skills}})), plugins...)
}

func (c *chat) start(root agent.Agent, plugins ...*plugin.Plugin) {
	c.runner = must(runner.New(runner.Config{
		AppName:           "test",
		Agent:             root,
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
				replies = append(replies, asJSON(part.FunctionResponse.Response))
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
