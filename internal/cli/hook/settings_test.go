package hook

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
)

func TestRemovingTheHookGivesBackTheSameBytes(t *testing.T) {
	t.Parallel()
	const theirs = `{"hooks": [{"type": "command", "command": "make <lint> && echo é"}]}`
	for name, before := range map[string]string{
		"nothing":          "{}\n",
		"one line":         `{"z":1,"a":{"n":1e400}}`,
		"order and spaces": "{\n    \"z\" : 1.0,\n\n    \"permissions\": {\"allow\": [\"Bash(ls)\"]}\n}",
		"tabs and CRLF":    "\ufeff{\r\n\t\"model\": \"x\"\r\n}\r\n",
		"their hooks":      "{\n  \"hooks\": {\n    \"SessionStart\": [\n      " + theirs + "\n    ],\n    \"Stop\": []\n  }\n}\n",
		"inline hooks":     "{\n  \"hooks\": {\"SessionStart\": [" + theirs + "]}\n}\n",
		"empty parts":      "{\n  \"hooks\": {\n    \"SessionStart\": []\n  }\n}\n",
		"empty hooks":      `{"hooks": {}}`,
		"comments":         "// top\n{\n  // why\n  \"a\": 1 // beside\n  /* last\n  */\n}\n// end",
		"only a comment":   "{\n  // none yet\n}\n",
		"trailing commas":  "{\n  \"hooks\": {\n    \"SessionStart\": [" + theirs + ",],\n  },\n}\n",
	} {
		for _, a := range []agent{agentNamed(claudeCode), agentNamed(codex), agentNamed(geminiCLI)} {
			if !a.comments && (strings.Contains(name, "comm")) {
				continue
			}
			edited, empty, err := a.with([]byte(before), InProject)
			if err != nil {
				t.Fatalf("%s, %s: %v", name, a.name, err)
			}
			standard, err := hujson.Standardize([]byte(strings.TrimPrefix(string(edited), "\ufeff") + "\n"))
			var read struct{ Hooks map[string][]json.RawMessage }
			if err != nil || json.Unmarshal(standard, &read) != nil {
				t.Fatalf("%s, %s: cannot read %s", name, a.name, edited)
			}
			for _, trigger := range a.triggers {
				if list := read.Hooks[trigger.event]; len(list) == 0 || !strings.Contains(string(list[len(list)-1]), a.runLine(InProject)) {
					t.Errorf("%s, %s: %s lacks the hook in %s", name, a.name, trigger.event, edited)
				}
			}
			if strings.Contains(before, "\r") && strings.Count(string(edited), "\r\n") != strings.Count(string(edited), "\n") {
				t.Errorf("%s: mixed line ends in %q", name, edited)
			}
			if again, _, err := a.with(edited, InProject); err != nil || string(again) != string(edited) {
				t.Errorf("%s, %s: a second install gave %v, %s", name, a.name, err, again)
			}
			if after, _, err := a.without(edited, empty); err != nil || string(after) != before {
				t.Errorf("%s, %s: got back %v\n%q, want\n%q", name, a.name, err, after, before)
			}
		}
	}
}

func TestRemovingTheHookKeepsWhatWasAddedSince(t *testing.T) {
	t.Parallel()
	a := agentNamed(geminiCLI)
	line, _ := a.shellLines(ForUser)
	ours := `{"command": "` + line + `"}`
	for before, want := range map[string]string{
		`{"hooks": {"X": [{"hooks": [` + ours + `,{"command": "a"}]}]}}`:          `{"hooks": {"X": [{"hooks": [{"command": "a"}]}]}}`,
		`{"hooks": {"X": [{"hooks": [` + ours + `]},{"hooks": []}]},"b": 1}`:      `{"hooks": {"X": [{"hooks": []}]},"b": 1}`,
		"{\"a\": 1, // mine\n\"hooks\": {\"X\": [" + ours + "]}}":                 "{\"a\": 1 // mine\n}",
		`{"hooks": {"X": [{"command": "skillctl hook run --agent gemini-cli"}]}}`: "",
		`{"hooks": {"X": [{"command": "./audit.sh; ` + line + `"}]}}`:             "",
		`{"hooks": {"X": [{"bash": "` + line + `", "powershell": "audit"}]}}`:     "",
	} {
		if want == "" {
			want = before
		}
		if after, blank, err := a.without([]byte(before), nil); err != nil || blank || string(after) != want {
			t.Errorf("from %s\ngot %s (%v, blank %v), want %s", before, after, err, blank, want)
		}
	}
}

func TestBrokenSettingsAreRefusedWithTheirCause(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"{\n  \"a\": 1\n  \"b\": 2\n}":    "line 3",
		`[]`:                              "not a JSON object",
		"{} // why\n":                     "a comment",
		`{"hooks": []}`:                   `"hooks" does not start with {`,
		`{"hooks": {"PostToolUse": "x"}}`: `"PostToolUse" does not start with [`,
	} {
		if _, _, err := agentNamed(claudeCode).with([]byte(content), ForUser); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
	if _, _, err := agentNamed(openCode).with([]byte("export const Mine = 1"), ForUser); err == nil {
		t.Error("a module of the user's would be replaced")
	}
}

func TestOnlyAHandlerOfTheEventAnswersForAProject(t *testing.T) {
	t.Parallel()
	a := agentNamed(geminiCLI)
	hooks := func(event, before string) string {
		return `{"hooks": {"` + event + `": [{"hooks": [{"command": "` + before + a.runLine(ForUser) + `"}]}]}}`
	}
	for content, want := range map[string]bool{
		hooks("BeforeAgent", ""):             true,
		hooks("BeforeAgent", "./audit.sh; "): true,
		hooks("BeforeAgent", "# "):           false,
		hooks("SessionStart", ""):            false,
		"{} // " + hooks("BeforeAgent", ""):  false,
	} {
		if got := a.runsForUser([]byte(content), prompt); got != want {
			t.Errorf("%s: got %v", content, got)
		}
	}
}

func TestAPastedSyncIsNotDoubled(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]struct{ project, global bool }{
		"skillctl sync --quiet --global; skillctl sync --quiet": {true, true},
		"skillctl sync;skillctl sync -qg":                       {true, true},
		"/opt/bin/skillctl --url https://x sync -q":             {project: true},
		"skillctl sync --global":                                {global: true},
		"skillctl whoami; uv sync":                              {},
		"skillctl source sync team":                             {},
		"skillctl --json source sync team":                      {},
		"skillctl sync --check":                                 {},
		"skillctl sync --dir ../other":                          {},
		"# skillctl sync":                                       {},
	} {
		pasted := `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "` + command + `"}]}]}}`
		list := agentNamed(claudeCode).listFor([]byte(pasted), sessionStart)
		if project, global := syncs(list, InProject), syncs(list, ForUser); project != want.project || global != want.global {
			t.Errorf("%q syncs the project: %v, and the global skills: %v", command, project, global)
		}
		edited, _, err := agentNamed(claudeCode).with([]byte(pasted), ForUser)
		var read struct{ Hooks struct{ SessionStart []any } }
		if err != nil || json.Unmarshal(edited, &read) != nil || (len(read.Hooks.SessionStart) == 1) != (want.project && want.global) {
			t.Errorf("beside %q: %v, %s", command, err, edited)
		}
	}
}
