package hook

import (
	"cmp"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/skillreg/skillreg/internal/skill"
)

// maxEvent is the most that is read of an event, which holds a whole prompt or a tool's result.
const maxEvent = 64 << 20

// event is what an agent has to tell. The zero value is one that the hook has no part in.
type event struct {
	kind kind
	// name is the agent's own for it.
	name, session, dir, prompt string
	// skills are those that the user typed or the agent's tool loaded, by the agent's names for them.
	skills []string
	// command is for the shell.
	command string
}

// lazily compiles a pattern on first use. Every run of skillctl would otherwise pay for all of them, and most need none.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	slashName  = lazily(`^\s*/(\S+)`)
	dollarName = lazily(`(?:^|[^\w$])\$([\p{L}\p{N}_-]+(?::[\p{L}\p{N}_-]+)?)`)
)

func (a agent) readEvent(in io.Reader) event {
	var raw struct {
		Name        string          `json:"hook_event_name"`
		Session     string          `json:"session_id"`
		Tool        string          `json:"tool_name"`
		Input       json.RawMessage `json:"tool_input"`
		Transcript  string          `json:"transcript_path"`
		CommandName string          `json:"command_name"`
		Prompt      *string
		Cwd, Source string
		// Copilot CLI has words of its own.
		SessionID, ToolName             string
		ToolArgs, ToolResult, Timestamp json.RawMessage
	}
	if json.NewDecoder(io.LimitReader(in, maxEvent)).Decode(&raw) != nil {
		return event{}
	}
	if a.name == claudeCode && raw.Timestamp != nil && raw.Transcript == "" {
		return event{} // This is Copilot CLI, which also runs the hooks in a project's settings for Claude Code.
	}
	e := event{name: raw.Name, session: cmp.Or(raw.Session, raw.SessionID), dir: raw.Cwd}
	tool := cmp.Or(raw.Tool, raw.ToolName)
	switch i := slices.IndexFunc(a.triggers, func(t trigger) bool { return t.event == raw.Name }); {
	case i >= 0:
		e.kind = a.triggers[i].kind
	case a.name != copilot: // Only its events have no name.
	case raw.ToolResult != nil:
		e.kind = afterSkill
	case tool != "":
		e.kind = beforeShell
	case raw.Prompt != nil:
		e.kind = prompt
	case raw.Source != "":
		e.kind = sessionStart
	}

	// The model writes these keys. A struct would take "COMMAND" for the "command" that the agent runs.
	var input object
	argument := func(key string) string { value, _ := input[key].(string); return value }
	arguments := slices.Concat(raw.Input, raw.ToolArgs)
	if inText := ""; json.Unmarshal(arguments, &inText) == nil {
		arguments = []byte(inText)
	}
	_ = json.Unmarshal(arguments, &input) // Other tools have other arguments.
	switch {
	case e.kind == sessionStart && raw.Source != "compact":
	case e.kind == prompt && raw.Prompt != nil && slices.Contains([]string{"", "user", "sdk"}, raw.Source):
		e.prompt, e.skills = *raw.Prompt, a.typed(*raw.Prompt, raw.CommandName)
	case e.kind == beforeShell && slices.Contains([]string{"Bash", "bash", "powershell"}, tool):
		e.command = argument("command")
	case e.kind == afterSkill && tool == a.skillTool:
		e.skills = []string{cmp.Or(argument("skill"), argument("name"))}
	default:
		return event{}
	}
	return e
}

// typed returns the names by which a prompt has the agent load skills without its tool.
func (a agent) typed(prompt, command string) (names []string) {
	var found [][]string
	switch {
	case command != "":
		return []string{command}
	case a.name == claudeCode:
		found = slashName().FindAllStringSubmatch(prompt, 1)
	case a.name == codex && strings.Contains(prompt, "$"):
		found = dollarName().FindAllStringSubmatch(skill.CutPrompt(prompt), -1)
	}
	for _, match := range found {
		names = append(names, match[1])
	}
	return names
}

type object = map[string]any

// answer returns fields in the shape that the agent takes for an event.
func (a agent) answer(e event, fields object) object {
	if a.name == copilot {
		return fields
	}
	fields["hookEventName"] = e.name
	return object{"hookSpecificOutput": fields}
}
