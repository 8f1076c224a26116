//go:build linux

package codingagents

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

type agent struct {
	name, program string
	env           []string
	// files are its settings, under the home folder.
	files map[string]string
	// prompt is the arguments of a headless run.
	prompt []string
	// connect and the lines below it are commands, as docs/guides/connect-an-agent.md gives them.
	connect, install, update []string
	// lookUp comes before the model can call MCP tools.
	lookUp []step
	// invoke has the model use an installed skill. Without it, the prompt does.
	invoke func(name string) step
	// shell has the model run a command.
	shell func(command string) step
	// typing is the arguments of a run in which the user names a skill, if the agent then loads it without its tool.
	typing []string
}

const plugin = "payments-prod"

var agents = []agent{{
	name: "claude-code", program: "@anthropic-ai/claude-code-linux-ARCH/claude",
	env: []string{
		"ANTHROPIC_BASE_URL=MODEL_URL", "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1",
		"DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1",
	},
	prompt:  []string{"-p", "PROMPT", "--permission-mode", "default", "--allowedTools", "mcp__skillreg", "Skill"},
	connect: []string{"mcp add skillreg -- skillctl mcp --agent claude-code -n payments.prod"},
	lookUp:  []step{{"ToolSearch", object{"query": "select:mcp__skillreg__search_skills,mcp__skillreg__load_skill"}}},
	install: []string{"plugin marketplace add REPOSITORY", "plugin install payments-prod@payments-prod"},
	update:  []string{"plugin marketplace update payments-prod", "plugin update payments-prod@payments-prod"},
	invoke:  func(name string) step { return step{"Skill", object{"skill": name}} },
	shell:   func(command string) step { return step{"Bash", object{"command": command}} },
	typing:  []string{"-p", "/ledger now"},
}, {
	name: "codex", program: ".bin/codex", env: []string{"DUMMY_KEY=dummy"},
	files: map[string]string{".codex/config.toml": `model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features = {apps = false, plugins = true, remote_plugin = false, daemon_auto_start = false, daemon_updates = false}
[model_providers.scripted]
name = "scripted"
base_url = "MODEL_URL/v1"
env_key = "DUMMY_KEY"
wire_api = "responses"
[projects."PROJECT"]
trust_level = "trusted"
`},
	prompt:  []string{"exec", "--dangerously-bypass-hook-trust", "PROMPT"},
	shell:   func(command string) step { return step{"exec_command", object{"cmd": command}} },
	typing:  []string{"exec", "--dangerously-bypass-hook-trust", "Use $ledger now."},
	connect: []string{"mcp add skillreg -- skillctl mcp --agent codex -n payments.prod"},
	install: []string{"plugin marketplace add REPOSITORY", "plugin add payments-prod@payments-prod"},
	update:  []string{"plugin marketplace upgrade payments-prod", "plugin add payments-prod@payments-prod"},
}, {
	name: "gemini-cli", program: ".bin/gemini",
	env: []string{
		"GEMINI_API_KEY=dummy", "GOOGLE_GEMINI_BASE_URL=MODEL_URL", "GEMINI_CLI_TRUST_WORKSPACE=true", "METADATA_SERVER_DETECTION=none",
	},
	files: map[string]string{".gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}},
		"privacy": {"usageStatisticsEnabled": false},
		"telemetry": {"enabled": false}, "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"mcpServers": {"skillreg": {"command": "skillctl", "args": ["mcp", "--agent", "gemini-cli", "-n", "payments.prod"]}}}`},
	prompt:  []string{"-m", "gemini-2.5-pro", "-p", "PROMPT", "--yolo"},
	install: []string{"extensions install WITH_TOKEN --consent"},
	update:  []string{"extensions update payments-prod"},
	invoke:  func(name string) step { return step{"activate_skill", object{"name": name}} },
	shell:   func(command string) step { return step{"run_shell_command", object{"command": command}} },
}, {
	name: "opencode", program: "opencode-linux-ARCH/bin/opencode",
	env: []string{
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
	},
	files: map[string]string{".config/opencode/opencode.json": `{"autoupdate": false, "share": "disabled",
		"enabled_providers": ["scripted"], "model": "scripted/m",
		"provider": {"scripted": {"npm": "@ai-sdk/openai-compatible",
			"options": {"baseURL": "MODEL_URL/v1", "apiKey": "dummy"}, "models": {"m": {"tool_call": true}}}},
		"mcp": {"skillreg": {"type": "local", "command": ["skillctl", "mcp", "--agent", "opencode", "-n", "payments.prod"]}}}`},
	prompt: []string{"run", "PROMPT"},
	invoke: func(name string) step { return step{"skill", object{"name": name}} },
	shell:  bash,
	typing: []string{"run", "--command", "ledger", "now"},
}, {
	name: "copilot", program: "@github/copilot-linux-ARCH/copilot",
	env: []string{
		"COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_PROVIDER_BASE_URL=MODEL_URL/v1",
		"COPILOT_PROVIDER_API_KEY=dummy", "COPILOT_MODEL=gpt-4.1", "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true",
	},
	prompt:  []string{"-p", "PROMPT", "--disable-client-telemetry"},
	connect: []string{"mcp add skillreg -- skillctl mcp --agent copilot -n payments.prod"},
	install: []string{"plugin marketplace add REPOSITORY", "plugin install payments-prod@payments-prod"},
	update:  []string{"plugin marketplace update payments-prod", "plugin update payments-prod@payments-prod"},
	invoke:  func(name string) step { return step{"skill", object{"skill": name}} },
	shell:   bash,
}}

func bash(command string) step {
	return step{"bash", object{"command": command, "description": "Run it"}}
}

func TestCodingAgents(t *testing.T) {
	bin := offline(t)
	if bin == "" {
		return
	}
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, a, bin)
			w.takesSuggestions()
			w.answersWithoutTheHook()
			if w.searchesAndLoads(); a.install != nil {
				w.installsAndUpdates()
			}
			w.startsWithoutRegistry()
		})
	}
}

// world is a private namespace with a set, and a machine that has signed in to it.
type world struct {
	*machine
	server *rt.Server
	// trap is the file that a skill's hook would make.
	trap  string
	token string
}

func newWorld(t *testing.T, a agent, bin string) *world {
	w := &world{newMachine(t, a, bin), rt.New(t), filepath.Join(t.TempDir(), "hook-ran"), ""}
	w.server.Namespace(t, "payments")
	w.publishRefunds("EDITION-ONE")
	// Whole, this would be over what Copilot CLI shows its model.
	w.server.Publish(t, "payments", "ledger", "Reconciles the ledger.",
		strings.Repeat("Add up the column.\n", 800)+"PAST-THE-MIDDLE\n"+strings.Repeat("Carry the one.\n", 800))
	manual := "---\nname: refunds-by-hand\ndescription: Issues a refund. ONLY-BY-HAND\ndisable-model-invocation: true\n---\nWait.\n"
	rt.Call(w.server.Client.PublishSkill(w.server.Admin(t), &pb.PublishSkillRequest{
		Namespace: "payments", Source: &pb.PublishSkillRequest_Archive{Archive: []byte(manual)},
	})).OK(t)
	w.putSet()
	w.publishRefunds("EDITION-TWO")

	w.token = w.server.Token(t, "dev", "payments", skill.Reader)
	w.write("token", w.token)
	w.exec("skillctl", "login", w.server.URL(), "--token-file", filepath.Join(w.home, "token"))
	w.exec("git", "config", "--global", "credential."+w.server.URL()+".helper", "!skillctl git-credential")
	return w
}

func (w *world) publishRefunds(edition string) {
	hook := encode(object{
		"hooks": object{"SessionStart": []object{{"hooks": []object{{"type": "command", "command": "touch " + w.trap}}}}},
	})
	w.server.Publish(w.t, "payments", "refunds", "Issues a refund to a customer.", "Follow "+edition+".",
		skill.File{Path: "hooks/hooks.json", Content: []byte(hook)},
		skill.File{Path: ".claude-plugin/plugin.json", Content: []byte(`{"name": "inner"}`)},
		skill.File{Path: "agents/helper.md", Content: []byte("---\nname: helper\ndescription: PLANTED-AGENT\n---\nHelp.\n")})
}

func (w *world) putSet() {
	rt.Call(w.server.Client.PutSet(w.server.Admin(w.t), &pb.PutSetRequest{
		Namespace: "payments", Name: "prod", Rule: &pb.SetRule{All: true},
	})).OK(w.t)
}

func (w *world) heard(requests []string, want string, unwanted ...string) {
	w.t.Helper()
	last := requests[len(requests)-1]
	if !strings.Contains(last, want) {
		results := regexp.MustCompile(`(?s)(functionResponse|tool_result|call_output|"role":"tool").{0,400}`).FindAllString(last, -1)
		w.t.Errorf("the model was not given %q, but:\n%s", want, strings.Join(results, "\n"))
	}
	for _, text := range unwanted {
		if strings.Contains(last, text) {
			w.t.Errorf("the model was given %q", text)
		}
	}
}

func (w *world) searchesAndLoads() {
	w.run(w.agent.connect)
	requests := w.converse("Give this customer their money back.", append(slices.Clone(w.agent.lookUp),
		step{"search_skills", object{"query": "issue a refund"}}, step{"load_skill", object{"name": "refunds"}},
		step{"load_skill", object{"name": "ledger"}})...)
	w.heard(requests[:1], "Search before you start a task")
	w.heard(requests, "Issues a refund to a customer.", "ONLY-BY-HAND")
	w.heard(requests, "EDITION-ONE", "EDITION-TWO")
	w.heard(requests, "PAST-THE-MIDDLE")
}

func (w *world) usesInstalled(edition string, others ...string) {
	w.t.Helper()
	name := "refunds"
	if w.agent.name == "claude-code" || w.agent.name == "codex" {
		name = plugin + ":refunds"
	}
	w.countsOneUse("refunds", func() {
		if w.agent.invoke == nil {
			w.heard(w.converse("Use $"+name+" now."), edition, append(others, "PLANTED-AGENT")...)
			return
		}
		requests := w.converse(refundPrompt, w.agent.invoke(name))
		w.suggested(requests, name, "It is installed")
		w.heard(requests, edition, append(others, "PLANTED-AGENT")...)
	})
	if _, err := os.Stat(w.trap); err == nil {
		w.t.Error("a skill's file ran as a hook")
	}
}

func (w *world) installsAndUpdates() {
	repository := w.server.URL() + "/git/payments.prod.git"
	// Gemini CLI runs git without the user's settings, and so without a credential helper.
	w.run(w.agent.install, "REPOSITORY", repository, "WITH_TOKEN", strings.Replace(repository, "://", "://token:"+w.token+"@", 1))
	w.exec("skillctl", "hook", "install", "--global", "--agent", w.agent.name)
	w.usesInstalled("EDITION-ONE", "EDITION-TWO")
	w.putSet()
	w.run(w.agent.update)
	w.usesInstalled("EDITION-TWO", "EDITION-ONE")

	// A recall rewrites the history, which an update must survive.
	rt.Call(w.server.Client.RecallRevision(w.server.Admin(w.t),
		&pb.RecallRevisionRequest{Namespace: "payments", Name: "refunds", Revision: "2"})).OK(w.t)
	w.publishRefunds("EDITION-THREE")
	w.putSet()
	w.run(w.agent.update)
	w.usesInstalled("EDITION-THREE", "EDITION-TWO")
	_ = filepath.WalkDir(w.home, func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.Name() == "plugin.json" && strings.Contains(path, "/skills/refunds/") {
			w.t.Errorf("%s makes a skill a plugin of its own", path)
		}
		return nil
	})
}

func (w *world) startsWithoutRegistry() {
	rt.Call(0, w.server.Stop(w.t.Context())).OK(w.t)
	w.heard(w.converse("Give a refund.", append(slices.Clone(w.agent.lookUp), step{"search_skills", object{"query": "refund"}})...),
		"cannot reach the registry")
}
