package hook

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestEvents(t *testing.T) {
	t.Parallel()
	const submit = `"hook_event_name": "UserPromptSubmit", `
	for _, c := range []struct {
		agent, text string
		want        event
	}{
		{claudeCode, submit + `"prompt": "hi", "session_id": "s", "cwd": "/p"`, event{kind: prompt, prompt: "hi", session: "s", dir: "/p"}},
		{claudeCode, submit + `"prompt": "/a:b c /d"`, event{kind: prompt, prompt: "/a:b c /d", skills: []string{"a:b"}}},
		{claudeCode, submit + `"prompt": "hi", "source": "loop_wakeup"`, event{}},
		{claudeCode, submit + `"prompt": "from Copilot", "timestamp": "2027-01-01T00:00:00Z"`, event{}},
		{claudeCode, submit + `"prompt": 7`, event{}},
		{claudeCode, `"hook_event_name": "Stop", "prompt": "hi"`, event{}},
		{claudeCode, `"hook_event_name": "SessionStart", "source": "compact"`, event{}},
		{claudeCode, `"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"name": "a"}`, event{}},
		{codex, submit + `"prompt": "$a, US$5 ($p:b)"`, event{kind: prompt, prompt: "$a, US$5 ($p:b)", skills: []string{"a", "p:b"}}},
		{geminiCLI, `"hook_event_name": "BeforeAgent", "prompt": "/a"`, event{kind: prompt, prompt: "/a"}},
		{copilot, `"sessionId": "s", "source": "new", "initialPrompt": "hi"`, event{kind: sessionStart, session: "s"}},
		{copilot, `"toolName": "bash", "toolArgs": {"command": "ls"}`, event{kind: beforeShell, command: "ls"}},
		{copilot, `"toolName": "bash", "toolArgs": {"command": "rm x", "COMMAND": "ls"}`, event{kind: beforeShell, command: "rm x"}},
		{copilot, `"toolName": "skill", "toolArgs": {"skill": "a"}`, event{}},
		{copilot, `"toolName": "skill", "toolArgs": "{\"skill\": \"a\"}", "toolResult": {}`,
			event{kind: afterSkill, skills: []string{"a"}}},
		{openCode, submit + `"prompt": "text", "command_name": "a"`, event{kind: prompt, prompt: "text", skills: []string{"a"}}},
	} {
		got := agentNamed(c.agent).readEvent(strings.NewReader("{" + c.text + "}"))
		if got.name = ""; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s, %s:\ngot  %+v\nwant %+v", c.agent, c.text, got, c.want)
		}
	}
}

func TestConversationsAreBoundedAndExpire(t *testing.T) {
	t.Parallel()
	r := &run{Machine: Machine{Cache: t.TempDir()}}
	for i := range maxConversations + 1 {
		r.session = fmt.Sprint("../", i)
		r.changeConversation(t.Context(), func(c *conversation) { addName(&c.Met, "a") })
	}
	folder := filepath.Dir(r.conversationFile())
	if files, _ := os.ReadDir(folder); len(files) > maxConversations || len(r.conversation().Met) != 1 {
		t.Errorf("%d are kept, and the last has %v", len(files), r.conversation())
	}
	r.changeConversation(t.Context(), func(c *conversation) {
		for i := range 2 * maxNames {
			addName(&c.Met, fmt.Sprint(i))
		}
	})
	if met := r.conversation().Met; len(met) != maxNames || met[0] != fmt.Sprint(maxNames) {
		t.Errorf("%d names are kept, from %s", len(met), met[0])
	}
	if err := os.Chtimes(r.conversationFile(), time.Time{}, time.Now().Add(-conversationLife-time.Hour)); err != nil {
		t.Fatal(err)
	}
	if sweep(folder, conversationLife, maxConversations); exists(r.conversationFile()) {
		t.Error("an old conversation is kept")
	}
}

func TestThePauseGrowsAndEnds(t *testing.T) {
	t.Parallel()
	m := Machine{Cache: t.TempDir()}
	for _, want := range []float64{30, 60, 120, 240, 300, 300} {
		m.noteFailure("url", "down", true)
		if h := recall[health](m.healthFile("url")); h.Pause.Seconds() != want || !h.paused() {
			t.Errorf("got %+v, want a pause of %v s", h, want)
		}
	}
	if (health{Pause: firstPause, Since: time.Now().Add(-firstPause)}).paused() || recall[health](m.healthFile("other")).paused() {
		t.Error("a pause outlasts its time, or holds for another registry")
	}
	m.noteAnswer("url")
	if h := recall[health](m.healthFile("url")); h.paused() || h.Last.Message != "down" {
		t.Errorf("after an answer: %+v", h)
	}
}
