package hook

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// This file puts the hook into the text of an agent's settings, and takes it out.

// The values of hook run's flag --installed.
const (
	InProject = "project"
	ForUser   = "global"
)

func placeOf(project string) string {
	if project == "" {
		return ForUser
	}
	return InProject
}

// runLine returns the command that an agent runs. It must not change, since Codex and Gemini CLI would ask for trust again.
func (a agent) runLine(place string) string {
	return "skillctl hook run --agent " + a.name + " --installed " + place
}

var ourLine = lazily(`skillctl hook run --agent [a-z-]+ --installed `)

// shellLines returns the run line for each shell. Agents refuse the prompt when a hook fails in some ways,
// as a skillctl that is missing or too old would.
func (a agent) shellLines(place string) (posix, windows string) {
	return a.runLine(place) + " 2>/dev/null || true", `cmd /c "` + a.runLine(place) + ` 2>nul & exit 0"`
}

// wrote reports whether a hook has the command lines that [agent.entry] gave it, unedited.
func (a agent) wrote(hook *hujson.Value) bool {
	return slices.ContainsFunc([]string{InProject, ForUser}, func(place string) bool {
		posix, windows := a.shellLines(place)
		other := stringOf(member(hook, "commandWindows")) + stringOf(member(hook, "powershell"))
		return (commandOf(hook) == posix || commandOf(hook) == windows) && (other == "" || other == windows)
	})
}

// handler is one hook, in the words of any of the agents.
type handler struct {
	Name           string `json:"name,omitempty"`
	Type           string `json:"type"`
	Matcher        string `json:"matcher,omitempty"`
	If             string `json:"if,omitempty"`
	Command        string `json:"command,omitempty"`
	CommandWindows string `json:"commandWindows,omitempty"`
	Bash           string `json:"bash,omitempty"`
	PowerShell     string `json:"powershell,omitempty"`
	Timeout        int    `json:"timeout,omitempty"`
	TimeoutSec     int    `json:"timeoutSec,omitempty"`
}

// entry returns what goes into the list of an event.
func (a agent) entry(t trigger, place string) any {
	posix, windows := a.shellLines(place)
	seconds := 5 // The hook gives up sooner by itself.
	if t.kind == sessionStart {
		seconds += int(syncPatience.Seconds())
	}
	h := handler{Type: "command", Command: posix, Timeout: seconds}
	switch a.name {
	case claudeCode:
		if t.kind == beforeShell {
			h.If = "Bash(skillctl hook load *)"
		}
	case codex:
		h.CommandWindows = windows
	case copilot:
		return handler{Type: "command", Matcher: t.matcher, Bash: posix, PowerShell: windows, TimeoutSec: seconds}
	case geminiCLI:
		if h.Name, h.Timeout = "skillreg", 1000*seconds; runtime.GOOS == "windows" {
			h.Command = windows
		}
	}
	return struct {
		Matcher string    `json:"matcher,omitempty"`
		Hooks   []handler `json:"hooks"`
	}{t.matcher, []handler{h}}
}

func commandOf(hook *hujson.Value) string {
	return stringOf(member(hook, "command")) + stringOf(member(hook, "bash"))
}

// runs reports whether an event's list has a command that matches, up to any comment in it.
func runs(list *hujson.Value, matches func(command string) bool) bool {
	all, _ := items(list)
	return slices.ContainsFunc(all, func(entry item) bool {
		command, _, _ := strings.Cut(" "+commandOf(entry.value), " #")
		return matches(command) || runs(member(entry.value, "hooks"), matches)
	})
}

// listFor returns the hooks that settings have for a kind of event, or nil.
func (a agent) listFor(content []byte, k kind) *hujson.Value {
	i := slices.IndexFunc(a.triggers, func(t trigger) bool { return t.kind == k })
	d, err := parseDocument(content, a.comments)
	if err != nil || i < 0 {
		return nil
	}
	return member(member(&d.root, "hooks"), a.triggers[i].event)
}

// runsForUser reports whether the user's settings run the hook for a kind of event.
func (a agent) runsForUser(content []byte, k kind) bool {
	line := a.runLine(ForUser)
	return bytes.Contains(content, []byte(line)) && (a.name == openCode && isOurModule(content) ||
		runs(a.listFor(content, k), func(command string) bool { return strings.Contains(command, line) }))
}

var (
	// syncLine matches skillctl sync with its flags, and not a command such as skillctl source sync.
	syncLine = lazily(`skillctl(?:\.exe)?["']?(?:\s+(?:(?:--url|-n|--namespace|--token-file|--ca-file)\s+(?:"[^"]*"|'[^']*'|\S+)|-\S+))*` +
		`\s+sync(?:[ \t][^;&|\n]*|[;&|\n"')]|$)`)
	globalFlag = lazily(`\s(?:--global|-q?gq?)\b`)
	// otherJob matches the flags with which a sync leaves the session's skills as they are.
	otherJob = lazily(`\s--(?:check|unsubscribe|dir)\b`)
)

// syncs reports whether an event's list has a sync of the user's own for a place's skills.
func syncs(list *hujson.Value, place string) bool {
	return runs(list, func(command string) bool {
		return slices.ContainsFunc(syncLine().FindAllString(command, -1), func(line string) bool {
			return !otherJob().MatchString(line) && globalFlag().MatchString(line) == (place == ForUser)
		})
	})
}

//go:embed opencode.js
var openCodeModule string

var errForeignModule = errors.New("skillctl did not write it")

func isOurModule(content []byte) bool {
	firstLine, _, _ := strings.Cut(openCodeModule, "\n")
	return bytes.Contains(content, []byte(strings.TrimSpace(firstLine)))
}

// with returns settings that have the hook, and the parts that were there but empty, which [agent.without] is to leave.
func (a agent) with(content []byte, place string) (edited []byte, empty []string, err error) {
	if a.name == openCode {
		if len(content) > 0 && !isOurModule(content) {
			return nil, nil, errForeignModule
		}
		return []byte(strings.Replace(openCodeModule, "RUN_LINE", a.runLine(place), 1)), nil, nil
	}
	d, err := parseDocument(content, a.comments)
	if err != nil {
		return nil, nil, err
	}
	part := func(parent *hujson.Value, depth int, key string, blank any, want hujson.Kind) (*hujson.Value, error) {
		switch found := member(parent, key); {
		case found == nil:
			d.add(parent, depth, key, blank)
		case found.Value.Kind() != want:
			return nil, fmt.Errorf("%q does not start with %c", key, want)
		case isEmpty(found):
			empty = append(empty, key)
		}
		return member(parent, key), nil
	}
	if a.name == copilot && member(&d.root, "version") == nil {
		d.add(&d.root, 0, "version", 1)
	}
	hooks, err := part(&d.root, 0, "hooks", struct{}{}, '{')
	if err != nil {
		return nil, nil, err
	}
	for _, t := range a.triggers {
		if covers(member(hooks, t.event), t) {
			continue
		}
		list, err := part(hooks, 1, t.event, []any{}, '[')
		if err != nil {
			return nil, nil, err
		}
		d.add(list, 2, "", a.entry(t, place))
	}
	return d.bytes(), empty, nil
}

var anyRunLine = lazily(`skillctl(\.exe)?["']? hook run `)

// covers reports whether an event's list already does what the hook would.
func covers(list *hujson.Value, t trigger) bool {
	return runs(list, anyRunLine().MatchString) || t.kind == sessionStart && syncs(list, InProject) && syncs(list, ForUser)
}

// without returns settings that lack the hook, and the parts that held only it unless they are among keep.
// blank says that nothing is left in them.
func (a agent) without(content []byte, keep []string) (edited []byte, blank bool, err error) {
	if a.name == openCode && isOurModule(content) {
		return nil, true, nil
	}
	if !ourLine().Match(content) {
		return content, false, nil
	}
	d, err := parseDocument(content, true)
	if err != nil {
		return nil, false, err
	}
	var ours func(item) bool
	ours = func(entry item) bool {
		group := member(entry.value, "hooks")
		return a.wrote(entry.value) || remove(group, ours) && isEmpty(group)
	}
	emptied := func(part item, unwanted func(item) bool) bool {
		return remove(part.value, unwanted) && isEmpty(part.value) && !slices.Contains(keep, part.key)
	}
	remove(&d.root, func(top item) bool {
		return top.key == "hooks" && emptied(top, func(event item) bool { return emptied(event, ours) })
	})
	left, _ := items(&d.root)
	onlyVersion := a.name == copilot && len(left) == 1 && left[0].key == "version"
	return d.bytes(), (len(left) == 0 || onlyVersion) && d.root.IsStandard(), nil
}

// switchesOff reports whether settings turn all hooks off.
func (a agent) switchesOff(content []byte) bool {
	d, err := parseDocument(content, a.comments)
	is := func(v *hujson.Value, literal hujson.Kind) bool { return v != nil && v.Value.Kind() == literal }
	return err == nil && (is(member(&d.root, "disableAllHooks"), 't') || is(member(member(&d.root, "hooksConfig"), "enabled"), 'f'))
}
