package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/cli/hook"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const (
	refundHint   = "Issues a refund to a customer."
	refundPrompt = "Please issue a refund to this customer."
)

// laptop is a home folder and a project, whose user reaches a registry through a proxy that takes notes.
type laptop struct {
	user
	// agent runs skillctl as agents do, with no flags.
	agent         user
	server        *rt.Server
	url           string
	home, project string

	mu       sync.Mutex
	requests []string
	// instead, if set, may answer a request in the registry's place.
	instead func(http.ResponseWriter, *http.Request) bool
}

func newLaptop(t *testing.T, options ...rt.Option) *laptop {
	l := &laptop{agent: user{t: t}, server: rt.New(t, options...)}
	l.server.Publish(t, "default", "refunds", refundHint, "Pay it back.", skill.File{Path: "notes/a b.md", Content: []byte("A note.")})
	l.server.Publish(t, "default", "ledger", "Reconciles the ledger at the end of a month.", "Add it up.")
	forward := httputil.NewSingleHostReverseProxy(rt.Call(url.Parse(l.server.URL())).OK(t))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := httputil.DumpRequest(r, true)
		l.mu.Lock()
		l.requests = append(l.requests, string(request))
		instead := l.instead
		l.mu.Unlock()
		if instead == nil || !instead(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	l.url, l.user = proxy.URL, signIn(t, proxy.URL, l.server.AdminToken, "")
	l.home, l.project = rt.Call(filepath.EvalSymlinks(t.TempDir())).OK(t), rt.Call(filepath.EvalSymlinks(t.TempDir())).OK(t)
	for _, name := range []string{
		"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "SKILLREG_URL",
	} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", l.home)
	t.Setenv("PATH", writeTree(t, t.TempDir(), map[string]string{"skillctl": "#!/bin/sh\n"}))
	t.Chdir(l.project)
	bePatient()
	t.Cleanup(beImpatient)
	return l
}

// beImpatient gives the hook its real deadline, and bePatient one that no busy machine misses.
func beImpatient() { hookPatience = hook.Patience }

func bePatient() { hookPatience = time.Minute }

func (l *laptop) answerInstead(instead func(http.ResponseWriter, *http.Request) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.instead = instead
}

// sent returns the requests since it was last called.
func (l *laptop) sent() (requests []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	requests, l.requests = l.requests, nil
	return requests
}

// event runs the hook, which must exit 0 with nothing on stderr.
func (l *laptop) event(agent string, fields map[string]any, flags ...string) output {
	l.t.Helper()
	fields["cwd"] = l.project
	u := l.agent
	u.stdin = string(rt.Call(json.Marshal(fields)).OK(l.t))
	stdout, stderr, code := u.run(append([]string{"hook", "run", "--agent", agent}, flags...)...)
	if code != 0 || stderr != "" {
		l.t.Errorf("the hook exited %d, and said %q", code, stderr)
	}
	return output{l.t, stdout, stderr}
}

func (l *laptop) prompt(session, text string, flags ...string) output {
	l.t.Helper()
	return l.event("claude-code", map[string]any{"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": text}, flags...)
}

func (l *laptop) tool(agent, event, tool string, input map[string]any) output {
	l.t.Helper()
	return l.event(agent, map[string]any{"hook_event_name": event, "session_id": "s", "tool_name": tool, "tool_input": input})
}

func (l *laptop) hasUses(name string, want int32) {
	l.t.Helper()
	var uses int32
	usage := rt.Call(l.server.Client.GetUsage(l.server.Admin(l.t), &pb.GetUsageRequest{Namespace: "default", Skill: name})).OK(l.t)
	for _, day := range usage.Days {
		uses += day.Loads
	}
	if uses != want {
		l.t.Errorf("%s has %d uses, want %d", name, uses, want)
	}
}

func (o output) isSilent() {
	o.t.Helper()
	if o.stdout != "" {
		o.t.Errorf("the hook answered %s", o.stdout)
	}
}

// snapshot describes everything under a folder.
func snapshot(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	rt.Call(0, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path)
			found[path] = fmt.Sprint(rt.Call(d.Info()).OK(t).Mode(), " ", string(content))
		}
		return err
	})).OK(t)
	return found
}

func TestHookInstallsAndLeavesNoTrace(t *testing.T) {
	l := newLaptop(t)
	writeTree(t, l.project, map[string]string{"shared/claude.json": "{\n\t\"model\": \"x\"\n}\n", ".gemini/settings.json": "{}"})
	for _, err := range []error{
		os.Mkdir(".claude", 0o755), os.Mkdir(".codex", 0o755), os.Chmod("shared/claude.json", 0o600),
		os.Symlink("../shared/claude.json", ".claude/settings.json"),
	} {
		rt.Call(0, err).OK(t)
	}
	before := snapshot(t, l.project)
	l.ok("hook", "install").says("opencode: installed", "go to "+l.url+", for suggestions from default", "nowhere else", "/hooks")
	installed := snapshot(t, l.project)
	shared := installed[filepath.Join(l.project, "shared/claude.json")]
	if !strings.HasPrefix(shared, "-rw------- {\n\t\"model\": \"x\",\n\t\"hooks") {
		t.Errorf("the linked file is now %s", shared)
	}
	for path, content := range installed {
		if slices.ContainsFunc([]string{l.url, l.home, l.project, "skr_"}, func(s string) bool { return strings.Contains(content, s) }) {
			t.Errorf("%s has something of this machine's: %s", path, content)
		}
	}
	l.ok("hook", "install").omits(": installed")
	l.ok("hook", "status").says("codex on in this project", "codex: It has not run the hook yet")
	l.ok("hook", "uninstall").says("copilot: removed")
	if after := snapshot(t, l.project); !maps.Equal(after, before) {
		t.Errorf("the project had\n%q\nand now has\n%q", before, after)
	}
	l.ok("hook", "status").says("codex off").omits("go to")
}

func TestHookLeavesSettingsThatItCannotEdit(t *testing.T) {
	l := newLaptop(t)
	writeTree(t, l.project, map[string]string{".claude/settings.json": `{"model": }`})
	outside := t.TempDir()
	rt.Call(0, os.Symlink(outside, ".codex")).OK(t)
	l.exits(exitRefused, "hook", "install").says("settings.json is left as it is: line 1", "leads out of the project", "copilot: installed")
	if kept, _ := os.ReadFile(".claude/settings.json"); string(kept) != `{"model": }` || len(snapshot(t, outside)) > 1 {
		t.Errorf("something was written: %s", kept)
	}
	l.prompt("s", refundPrompt, "--installed", "project").isSilent()
	l.exits(exitUsage, "hook", "install", "--agent", "cursor").says("no hook for the agent")
}

func TestHookInstallNamesARemoteEmbedder(t *testing.T) {
	embedder := httptest.NewServer(http.NotFoundHandler())
	defer embedder.Close()
	l := newLaptop(t, func(c *daemon.Config) {
		c.Embedding.Model, c.Embedding.URL = "m", strings.Replace(embedder.URL, "//", "//me:SECRET@", 1)+"/SECRET?key=SECRET"
	})
	l.ok("hook", "install", "--global").says("a remote embedder, at " + embedder.Listener.Addr().String() + ".").omits("SECRET")
}

func TestHookSendsPromptsOnlyWhereTheUserChose(t *testing.T) {
	l := newLaptop(t)
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another registry got %s", r.URL)
	}))
	defer other.Close()
	// A clone has a colleague's settings and lock file, and the agent's environment names another registry.
	l.ok("hook", "install")
	rt.Call(0, os.RemoveAll(l.home)).OK(t)
	writeTree(t, l.project, map[string]string{
		lockFile: `{"version": 2, "sets": [{"registry": "` + other.URL + `", "scope": "theirs.prod"}], "skills": {}}`,
	})
	t.Setenv("SKILLREG_URL", other.URL)
	l.sent()
	l.prompt("s", refundPrompt, "--installed", "project").isSilent()
	if sent := l.sent(); len(sent) > 0 {
		t.Errorf("before the hook was turned on, it sent %q", sent)
	}
	l.ok("hook", "status").says("sends nothing until you run skillctl hook install")

	logins := fmt.Sprintf(`{"tokens": {%q: %q}}`, l.url, l.server.AdminToken)
	writeTree(t, rt.Call(os.UserConfigDir()).OK(t), map[string]string{"skillreg/logins.json": logins})
	l.agent.ok("hook", "install", "--global", "--url", l.url)
	l.ok("hook", "status").says("does not sync " + filepath.Join(l.project, lockFile))
	t.Setenv("SKILLREG_TOKEN", "the-other-one's")
	l.event("claude-code", map[string]any{"hook_event_name": "SessionStart"}).isSilent()
	l.prompt("s", refundPrompt, "--url", other.URL).isSilent()
	l.prompt("s", refundPrompt, "--installed", "project").isSilent() // The user's hook answers for both.
	l.prompt("s", refundPrompt+" CANARY", "--installed", "global").says("- refunds:")
	if sent := strings.Join(l.sent(), ""); strings.Contains(sent, "the-other-one's") || strings.Count(sent, refundPrompt) != 1 {
		t.Errorf("the registry got %s", sent)
	}
	for path, content := range snapshot(t, l.home) {
		if strings.Contains(content, "CANARY") {
			t.Errorf("%s holds the prompt", path)
		}
	}
}

func TestHookSuggestsOnceInAConversation(t *testing.T) {
	l := newLaptop(t)
	l.ok("hook", "install")
	l.prompt("s", "ok").isSilent()
	answers := make([]string, 4)
	var runs sync.WaitGroup
	for i := range answers {
		runs.Go(func() { answers[i] = l.prompt("s", refundPrompt).stdout })
	}
	runs.Wait()
	if all := strings.Join(answers, ""); strings.Count(all, "Run `skillctl hook load -a claude-code refunds`") != 1 {
		t.Errorf("hooks that ran at once answered %s", all)
	}
	l.sent()
	l.prompt("s", refundPrompt+strings.Repeat(" x", 1<<20)).isSilent()
	if sent := l.sent(); len(sent) != 1 || len(sent[0]) > 40_000 || !strings.Contains(sent[0], `"exclude":["refunds"]`) {
		t.Errorf("the hook sent %.300q", sent)
	}
	l.prompt("another", refundPrompt).says("- refunds:")
	writeTree(t, l.home, map[string]string{".claude/skills/refunds/SKILL.md": skillMD("refunds", "Mine.")})
	l.prompt("a third", refundPrompt).isSilent()
}

func TestHookKeepsLongNamesWithinTheBudget(t *testing.T) {
	l := newLaptop(t)
	l.ok("hook", "install")
	for letter, want := range map[string]int{"a": 3, "語": 1} {
		l.answerInstead(func(w http.ResponseWriter, _ *http.Request) bool {
			var found []any
			for i := range 3 {
				name := strings.Repeat(letter, 63) + fmt.Sprint(i)
				found = append(found, map[string]string{"name": name, "description": strings.Repeat("word ", 200)})
			}
			return json.NewEncoder(w).Encode(map[string]any{"suggestions": found}) == nil
		})
		context := decoded[struct {
			HookSpecificOutput struct{ AdditionalContext string }
		}](l.prompt("s", refundPrompt)).HookSpecificOutput.AdditionalContext
		if tokens := skill.EstimateTokens(context); tokens >= 300 || strings.Count(context, "\n- ") != want {
			t.Errorf("%d tokens in %s", tokens, context)
		}
	}
}

func TestHookReportsUsesOfTheRegistrysSkillsAlone(t *testing.T) {
	l := newLaptop(t)
	l.ok("set", "put", "prod", "refunds", "ledger")
	l.ok("sync", "prod")
	writeTree(t, l.project, map[string]string{".claude/skills/mine/SKILL.md": "Mine.", "src/ledger/SKILL.md": "Its source."})
	l.ok("hook", "install").says("for suggestions from default.prod")
	l.prompt("s", refundPrompt).says("- refunds:", "call the Skill tool")
	l.hasUses("refunds", 0)

	l.sent()
	for _, name := range []string{"refunds", "refunds", "mine", "their-plugin:ledger"} {
		l.tool("claude-code", "PostToolUse", "Skill", map[string]any{"skill": name, "args": "PRIVATE"}).isSilent()
	}
	if sent := l.sent(); len(sent) != 1 || strings.Contains(sent[0], "PRIVATE") {
		t.Errorf("the hook sent %q", sent)
	}
	l.hasUses("refunds", 1)

	// The set moves on, and the copy on disk does not.
	l.server.Publish(t, "default", "refunds", refundHint, "Pay it back twice.")
	l.ok("set", "put", "prod", "refunds", "ledger")
	l.prompt("s", "/refunds order 7").isSilent()
	l.hasUses("refunds", 2)
	l.event("claude-code", map[string]any{"hook_event_name": "SessionStart"}).says(`"systemMessage"`, "refunds@2: updated")

	for _, command := range []string{
		"git add .agents/skills/ledger/SKILL.md", "cat src/ledger/SKILL.md", "sed -i s/a/b/ .agents/skills/ledger/SKILL.md",
		"cat > .agents/skills/ledger/SKILL.md <<EOF\nx\nEOF", "cd src && cat .agents/skills/ledger/SKILL.md",
	} {
		l.tool("codex", "PreToolUse", "Bash", map[string]any{"command": command}).isSilent()
	}
	l.hasUses("ledger", 0)
	for _, command := range []string{
		"pwd && sed -n '1,200p' .agents/skills/ledger/SKILL.md", `tail "` + l.project + `/.agents/skills/ledger/SKILL.md"`,
	} {
		l.tool("codex", "PreToolUse", "Bash", map[string]any{"command": command}).isSilent()
		l.hasUses("ledger", 1)
	}

	// The lock file of a clone names a skill whose folder is the user's.
	rt.Call(0, os.RemoveAll(".agents/.skillreg")).OK(t)
	writeTree(t, l.project, map[string]string{".agents/skills/ledger/SKILL.md": skillMD("ledger", "Mine.")})
	l.prompt("s", "/ledger")
	l.hasUses("ledger", 1)
	l.prompt("s", "/refunds")
	l.hasUses("refunds", 3)
}

func TestHookCountsEachUseOfACopyOnce(t *testing.T) {
	l := newLaptop(t)
	l.ok("install", "refunds", "ledger")
	l.ok("hook", "install")
	// A line of the user's own runs beside the installed one, in either order.
	for i, lines := range [][]string{{"", "project"}, {"project", ""}, {"project", ""}} {
		for _, line := range lines {
			l.prompt("s", "/refunds", "--installed", line)
		}
		l.hasUses("refunds", int32(i+1))
	}
	writeTree(t, l.project, map[string]string{".agents/skills/ledger/output.txt": "Left by its script."})
	l.tool("codex", "PreToolUse", "Bash", map[string]any{"command": "cd .agents/skills/ledger && cat SKILL.md 2>/dev/null"})
	l.hasUses("ledger", 1)

	rt.Call(0, os.RemoveAll(".agents/skills/ledger")).OK(t)
	writeTree(t, l.project, map[string]string{".agents/skills/ledger/SKILL.md": skillMD("ledger", "Mine.")})
	l.prompt("s", "/ledger")
	l.hasUses("ledger", 1)
}

func TestHookKeepsChoicesApart(t *testing.T) {
	l := newLaptop(t)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if request, _ := httputil.DumpRequest(r, true); strings.Contains(string(request), refundPrompt) ||
			strings.Contains(string(request), "the-first-one's") {
			t.Errorf("the other registry got %s", request)
		}
		http.NotFound(w, r)
	}))
	defer other.Close()
	profile := func(name string) { t.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(l.home, name)) }
	profile("work")
	l.ok("hook", "install", "-a", "claude-code", "--global")
	profile("play")
	t.Setenv("SKILLREG_URL", l.url)
	t.Setenv("SKILLREG_TOKEN", "the-first-one's")
	l.agent.ok("hook", "install", "-a", "claude-code", "--global", "--url", other.URL)
	t.Setenv("SKILLREG_URL", "")
	l.prompt("play", "Tell me a story.", "--installed", "global")
	profile("work/")
	l.prompt("work", refundPrompt, "--installed", "global").says("- refunds:")

	// A conversation that leaves its project keeps the project's registry and set.
	profile("play")
	l.ok("set", "put", "prod", "refunds")
	l.ok("sync", "prod", "--agent", "codex")
	l.ok("hook", "install", "-a", "claude-code")
	l.prompt("s", "ok", "--installed", "global")
	project := l.project
	l.project = t.TempDir()
	t.Chdir(l.project)
	l.sent()
	l.prompt("s", refundPrompt, "--installed", "global").says("skillctl hook load -a claude-code --project " + project + " refunds")
	if sent := l.sent(); len(sent) != 1 || !strings.Contains(sent[0], "default.prod") {
		t.Errorf("the hook sent %q", sent)
	}
	l.agent.ok("hook", "load", "-a", "claude-code", "--project", project, "refunds").says("Pay it back.")

	l.ok("hook", "uninstall", "--dir", project).says("still go to "+l.url, "still go to "+other.URL, filepath.Join(l.home, "work"))
	l.prompt("s", refundPrompt, "--installed", "global").isSilent()
}

func TestHookLeavesToAPastedSyncOnlyItsOwnScope(t *testing.T) {
	l := newLaptop(t)
	l.ok("install", "refunds")
	l.ok("install", "ledger", "--global")
	writeTree(t, l.project, map[string]string{
		".claude/settings.json": `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "skillctl sync --quiet"}]}]}}`,
	})
	l.ok("hook", "install").says("already sync the project skills").omits("global skills")
	rt.Call(0, os.RemoveAll(".agents/skills/refunds")).OK(t)
	rt.Call(0, os.RemoveAll(filepath.Join(l.home, ".agents/skills/ledger"))).OK(t)
	l.event("claude-code", map[string]any{"hook_event_name": "SessionStart"}).says("ledger@1").omits("refunds")
}

func TestHookLeavesEditedLinesAndReadOnlyFiles(t *testing.T) {
	l := newLaptop(t)
	writeTree(t, l.project, map[string]string{".gemini/settings.json": "{}"})
	rt.Call(0, os.Chmod(".gemini/settings.json", 0o444)).OK(t)
	l.exits(exitRefused, "hook", "install").says("settings.json is read-only")
	installed := string(rt.Call(os.ReadFile(".claude/settings.json")).OK(t))
	writeTree(t, l.project, map[string]string{".claude/settings.json": strings.Replace(installed, `"skillctl`, `"./audit.sh; skillctl`, 1)})
	rt.Call(0, os.Chmod(".codex/hooks.json", 0o444)).OK(t)
	l.exits(exitRefused, "hook", "uninstall").says("an edited line", "hooks.json is read-only")
	for file, want := range map[string]int{".claude/settings.json": 1, ".gemini/settings.json": 0, ".codex/hooks.json": 6} {
		if left := string(rt.Call(os.ReadFile(file)).OK(t)); strings.Count(left, "hook run") != want {
			t.Errorf("%s has %s", file, left)
		}
	}
}

func TestHookLoadsASuggestedSkill(t *testing.T) {
	l := newLaptop(t)
	l.ok("hook", "install")
	const load = "skillctl hook load -a claude-code "
	shell := func(command string) output {
		return l.tool("claude-code", "PreToolUse", "Bash", map[string]any{"command": command})
	}
	l.prompt("s", refundPrompt).says(load + "refunds")
	for _, arguments := range []string{"refunds", "refunds@1 'notes/a b.md' --page 2"} {
		shell(load + arguments).says(`"permissionDecision":"allow"`)
	}
	for _, arguments := range []string{
		"ledger", "refunds; ls", "refunds\nls", "refunds $(ls)", "refunds >x", "refunds --url=x", "refunds 'a'b'c'",
	} {
		shell(load + arguments).isSilent()
	}
	shell("\u00a0" + load + "refunds").isSilent()
	l.tool("claude-code", "PreToolUse", "Bash", map[string]any{"command": "touch x", "commanD": load + "refunds"}).isSilent()
	l.agent.ok("hook", "load", "-a", "claude-code", "refunds").says("Pay it back.", load+"refunds@1 PATH", "- 'notes/a b.md'")
	l.agent.ok("hook", "load", "-a", "claude-code", "refunds@1", "notes/a b.md").says("A note.")
	l.hasUses("refunds", 1)

	l.server.Publish(t, "default", "long", "Goes on.", strings.Repeat("é", 9000)+strings.Repeat("\nA line.", 3000))
	whole := ""
	for page := 1; page <= 4; page++ {
		out := l.agent.ok("hook", "load", "-a", "codex", "long", "--page", fmt.Sprint(page))
		if whole += out.stdout; page < 4 {
			out.says(fmt.Sprintf("`skillctl hook load -a codex long@1 --page %d`", page+1))
		}
	}
	if strings.Count(whole, "é") != 9000 || strings.Count(whole, "A line.") != 3000 {
		t.Error("the pages do not add up to the text")
	}
	l.agent.exits(exitNotFound, "hook", "load", "-a", "codex", "long", "--page", "5")
	l.hasUses("long", 1)
}

func TestHookNeverBlocks(t *testing.T) {
	l := newLaptop(t)
	l.ok("install", "ledger")
	l.ok("hook", "install")
	for _, args := range [][]string{{}, {"--agent", "nobody"}, {"--agent", "codex"}, {"--agent", "codex", "--from-the-future", "x"}} {
		u := l.agent
		u.stdin = "not JSON"
		if stdout, stderr, code := u.run(append([]string{"hook", "run"}, args...)...); code != 0 || stdout+stderr != "" {
			t.Errorf("%q exited %d: %s%s", args, code, stdout, stderr)
		}
	}
	beImpatient()
	never, _ := io.Pipe()
	defer never.Close()
	if code := Run(t.Context(), []string{"hook", "run", "--agent", "codex"}, never, io.Discard, io.Discard); code != 0 {
		t.Errorf("with no event, it exited %d", code)
	}

	l.answerInstead(func(_ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return true })
	l.sent()
	l.prompt("s", refundPrompt).isSilent()
	l.prompt("s", refundPrompt).isSilent()
	if sent := l.sent(); len(sent) != 1 {
		t.Errorf("a registry that hangs was called %d times", len(sent))
	}
	l.event("claude-code", map[string]any{"hook_event_name": "SessionStart"}).isSilent()
	if sent := l.sent(); len(sent) != 1 || !strings.HasPrefix(sent[0], "GET /api/v1/caller") {
		t.Errorf("a session's start sent it %q", sent)
	}
	l.answerInstead(nil)
	bePatient()
	l.ok("hook", "status").says("sync: the registry did not answer within a second")
	l.prompt("s", refundPrompt).says("- refunds:")

	// A skillctl from before the hook exits 2, which would block the prompt.
	t.Setenv("PATH", writeTree(t, t.TempDir(), map[string]string{"skillctl": "#!/bin/sh\necho unknown command >&2; exit 2"}))
	var settings struct {
		Hooks struct {
			UserPromptSubmit []struct{ Hooks []struct{ Command string } }
		}
	}
	rt.Call(0, json.Unmarshal(rt.Call(os.ReadFile(".claude/settings.json")).OK(t), &settings)).OK(t)
	line := settings.Hooks.UserPromptSubmit[0].Hooks[0].Command
	if out, err := exec.Command("/bin/sh", "-c", line).CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("with an old skillctl: %v, %s", err, out)
	}
	l.exits(exitFailed, "hook", "status").says("too old to have the hook")
}

func TestHookStatusSaysWhatIsWrong(t *testing.T) {
	l := newLaptop(t)
	l.server.Namespace(t, "private")
	l.agent.ok("hook", "install", "--url", l.url, "-n", "private").says("you are not signed in", "has not said whether")
	signIn(t, l.url, "skr_wrong", "").ok("hook", "install").says("you are not signed in")
	l.ok("hook", "install", "-n", "missing").says("Problem:", "missing").omits("too old")

	l.ok("hook", "install")
	l.answerInstead(func(_ http.ResponseWriter, r *http.Request) bool {
		r.URL.Path = strings.Replace(r.URL.Path, ":suggest", ":unheardOf", 1)
		return false
	})
	t.Setenv("PATH", "")
	writeTree(t, l.project, map[string]string{".codex/hooks.json": "{}", ".claude/settings.local.json": `{"disableAllHooks": true}`})
	l.exits(exitFailed, "hook", "status").
		says("too old to suggest skills", "not on the PATH", "hooks.json lacks the hook", "turns all hooks off")
	status := decoded[struct{ Destinations []struct{ Agents []string } }](l.exits(exitFailed, "hook", "status", "--json", "-a", "codex"))
	if len(status.Destinations) != 1 || !slices.Equal(status.Destinations[0].Agents, []string{"codex"}) {
		t.Errorf("got %+v", status)
	}
}
