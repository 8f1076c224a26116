package sarif

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func logOf(run string) string { return `{"version":"2.1.0","runs":[` + run + `]}` }

func TestResultsAreReadAsTheFormatDefinesThem(t *testing.T) {
	const tool = `"tool":{"driver":{"name":"lint","rules":[
		{"id":"A","defaultConfiguration":{"level":"error"},"help":{"text":"mend it"},"shortDescription":{"text":"about A"},
		 "messageStrings":{"m":{"text":"{1} before {0}"}}}]},
		"extensions":[{"rules":[{"id":"X","defaultConfiguration":{"level":"error"}}]}]},
		"invocations":[{"toolExecutionNotifications":[{"level":"warning"}],
		 "ruleConfigurationOverrides":[{"descriptor":{"id":"O"},"configuration":{"level":"error"}}]}],
		"artifacts":[{"location":{"uri":"listed.py"}}]`
	for result, want := range map[string]string{
		`{"ruleId":"A","message":{"text":"t"}}`:                                   "A high :0 t (mend it)",
		`{"ruleId":"A","level":"note"}`:                                           "A low :0 about A (mend it)",
		`{"ruleIndex":0,"message":{"id":"m","arguments":["a","b"]}}`:              "A high :0 b before a (mend it)",
		`{"rule":{"id":"X"},"message":{"text":"t"}}`:                              "X high :0 t ()",
		`{"ruleId":"B","ruleIndex":-1,"message":{"text":"keeps {0}"}}`:            "B medium :0 keeps {0} ()",
		`{"rule":{"index":0}}`:                                                    "A high :0 about A (mend it)",
		`{"rule":{"index":0,"toolComponent":{"index":0}}}`:                        "X high :0  ()",
		`{"ruleId":"A/1"}`:                                                        "A/1 high :0 about A (mend it)",
		`{"ruleId":"O"}`:                                                          "O high :0  ()",
		`{"ruleId":"A","kind":"review"}`:                                          "A low :0 about A (mend it)",
		`{"ruleId":"A","suppressions":[{"kind":"external"}]}`:                     "A low :0 about A (mend it)",
		`{"ruleId":"A","suppressions":[{"kind":"external","status":"rejected"}]}`: "A high :0 about A (mend it)",
		`{"ruleId":"A","suppressions":[{"kind":"inSource"}]}`:                     "A high :0 about A (mend it)",
		`{"ruleId":"A","kind":"pass"}`:                                            "",
		`{"ruleId":"A","baselineState":"absent"}`:                                 "",

		`{"locations":[{"physicalLocation":{"artifactLocation":{"index":0},"region":{"startLine":7}}},{}]}`: " medium listed.py:7  ()",
	} {
		log, err := Read([]byte(logOf(`{` + tool + `,"results":[` + result + `]}`)))
		got := ""
		for _, f := range log.Results {
			got += fmt.Sprintf("%s %s %s:%d %s (%s)", f.Rule, f.Severity, f.File, f.Line, f.Message, f.Fix)
		}
		if err != nil || got != want {
			t.Errorf("%s gives %q and %v, want %q", result, got, err, want)
		}
	}
}

func TestALogSavedOnWindowsIsRead(t *testing.T) {
	log := logOf(`{"tool":{"driver":{"name":"lint","version":"2"}},"results":[]}`) + "\r\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(log)
	for _, saved := range []string{"\uFEFF" + log, wide} {
		if got, err := Read([]byte(saved)); err != nil || !slices.Equal(got.Tools, []string{"lint 2"}) || !Resembles([]byte(saved)) {
			t.Errorf("got %v and %v", got, err)
		}
	}
}

func TestWhatGivesNoVerdictIsRefused(t *testing.T) {
	for log, want := range map[string]string{
		`{"version":"2.1.0","runs":[{"results":[`:     "not JSON",
		`{"version":"2.0.0","runs":[{"results":[]}]}`: "only 2.1.0",
		logOf(``):                 "no runs",
		logOf(`null`):             "did not finish",
		logOf(`{"results":null}`): "did not finish",
		logOf(`{"results":{}}`):   "wrong kind of value",
		logOf(`{"results":[{"level":"critical"}]}`):                           `level "critical"`,
		logOf(`{"results":[]}`) + logOf(`{"results":[]}`):                     "not JSON",
		logOf(`{"results":[],"invocations":[{"executionSuccessful":false}]}`): "did not finish",
		logOf(`{"results":[` + strings.Repeat(`{},`, maxTokens/2) + `{}]}`):   "over 1000000",
		logOf(`{"results":[]}`) + strings.Repeat(" ", MaxBytes):               "over 8 MiB",
	} {
		if _, err := Read([]byte(log)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gives %v, want %q", log, err, want)
		}
	}
}

func TestAScannersOwnErrorGivesNoVerdict(t *testing.T) {
	for _, kind := range []string{"toolExecutionNotifications", "toolConfigurationNotifications"} {
		log := logOf(`{"results":[],"invocations":[{"executionSuccessful":true,"` + kind + `":[{"level":"error"}]}]}`)
		if _, err := Read([]byte(log)); err == nil || !strings.Contains(err.Error(), "an error of its own") {
			t.Errorf("%s gives %v", kind, err)
		}
	}
}

func TestDamagedSARIFIsStillKnown(t *testing.T) {
	for output, want := range map[string]bool{
		"Scanning...\n" + logOf(`{"results":[]}`):                      true,
		`{"$schema": "https://json.schemastore.org/sarif-2.1.0.json",`: true,
		`{"runs":[{"tool":{"driver":{"name":"lint"`:                    true,
		`{"runs":[{"score":0.9}]}`:                                     false,
		"18 of 20 tasks passed":                                        false,
	} {
		if Resembles([]byte(output)) != want {
			t.Errorf("%q: want %v", output, want)
		}
	}
}

func TestAPathLeadsToThePackagesFile(t *testing.T) {
	files := []string{"SKILL.md", "docs/SKILL.md", "my notes.md", "100%.md"}
	for uri, want := range map[string]string{
		"SKILL.md": "SKILL.md", "./docs/SKILL.md": "docs/SKILL.md", "tmp/x/tea/SKILL.md": "SKILL.md",
		"file:///tmp/x/tea/my%20notes.md": "my notes.md", `C:\x\tea\docs\SKILL.md`: "docs/SKILL.md", "tea/100%.md": "100%.md",
		"other/file.py": "other/file.py", "": "",
	} {
		if got := Locate(uri, func(path string) bool { return slices.Contains(files, path) }); got != want {
			t.Errorf("%q leads to %q, want %q", uri, got, want)
		}
	}
}
