package hook

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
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

var (
	ourLine = regexp.MustCompile(`skillctl hook run --agent [a-z-]+ --installed `)
	// pastedSync matches a sync that the user has set up by hand.
	pastedSync = regexp.MustCompile(`skillctl(\.exe)?["']?\s[^;&|]*\bsync\b`)
)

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
	// Agents refuse the prompt when a hook fails in some ways, as a skillctl that is missing or too old would.
	posix, windows := a.runLine(place)+" 2>/dev/null || true", `cmd /c "`+a.runLine(place)+` 2>nul & exit 0"`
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

// runs reports whether an event's list has a command that matches.
func runs(list *hujson.Value, command *regexp.Regexp) bool {
	all, _ := items(list)
	return slices.ContainsFunc(all, func(entry item) bool {
		return command.MatchString(commandOf(entry.value)) || runs(member(entry.value, "hooks"), command)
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

var anyRunLine = regexp.MustCompile(`skillctl(\.exe)?["']? hook run `)

// covers reports whether an event's list already does what the hook would.
func covers(list *hujson.Value, t trigger) bool {
	return runs(list, anyRunLine) || t.kind == sessionStart && runs(list, pastedSync)
}

// without returns settings that lack the hook, and the parts that held only it unless they are among keep.
// blank says that nothing is left in them.
func (a agent) without(content []byte, keep []string) (edited []byte, blank bool, err error) {
	if a.name == openCode && isOurModule(content) {
		return nil, true, nil
	}
	if !ourLine.Match(content) {
		return content, false, nil
	}
	d, err := parseDocument(content, true)
	if err != nil {
		return nil, false, err
	}
	var ours func(item) bool
	ours = func(entry item) bool {
		group := member(entry.value, "hooks")
		return ourLine.MatchString(commandOf(entry.value)) || remove(group, ours) && isEmpty(group)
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

// syncsByHand reports whether settings start each session with a sync of the user's own.
func (a agent) syncsByHand(content []byte) bool {
	d, err := parseDocument(content, a.comments)
	return err == nil && runs(member(member(&d.root, "hooks"), a.triggers[0].event), pastedSync)
}

// switchesOff reports whether settings turn all hooks off.
func (a agent) switchesOff(content []byte) bool {
	d, err := parseDocument(content, a.comments)
	is := func(v *hujson.Value, literal hujson.Kind) bool { return v != nil && v.Value.Kind() == literal }
	return err == nil && (is(member(&d.root, "disableAllHooks"), 't') || is(member(member(&d.root, "hooksConfig"), "enabled"), 'f'))
}
