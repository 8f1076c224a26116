package ingest

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/skillreg/skillreg/internal/skill"
)

// wantSound checks what holds for every accepted package: Postgres can store
// its text, and its portable rendering meets the strict clients' demands when
// it is cut at the second ---, as they cut it.
func wantSound(t *testing.T, pkg *skill.Package) {
	t.Helper()
	texts := append(pathsOf(pkg), pkg.Name, pkg.DisplayName, pkg.Description, pkg.Instructions, string(pkg.Portable))
	for _, w := range pkg.Warnings {
		texts = append(texts, w.String())
	}
	for _, text := range texts {
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			t.Errorf("%q cannot be stored as text", text)
		}
	}
	if stored := string(must(json.Marshal(pkg.Frontmatter))); strings.Contains(strings.ReplaceAll(stored, `\\`, ""), `\u0000`) {
		t.Errorf("the frontmatter %s holds a NUL", stored)
	}

	var served string
	for _, f := range pkg.Rendered(skill.Portable) {
		if f.Path == skill.InstructionsFile {
			served = strings.ReplaceAll(string(f.Content), "\r\n", "\n")
		}
	}
	parts := strings.SplitN(served, "---", 3)
	if len(parts) != 3 || parts[0] != "" || !strings.HasSuffix(parts[1], "\n") || !strings.HasPrefix(parts[2], "\n") {
		t.Fatalf("the fences of %q are not exact", served)
	}
	if strings.TrimSpace(parts[2]) != strings.TrimSpace(pkg.Instructions) {
		t.Errorf("the body of %q is not %q", served, pkg.Instructions)
	}
	var values map[string]any
	if err := yaml.Unmarshal([]byte(parts[1]), &values); err != nil {
		t.Fatalf("%q: %v", served, err)
	}
	description, _ := values["description"].(string)
	compatibility, _ := values["compatibility"].(string)
	if name, _ := values["name"].(string); name != pkg.Name || trim(description) == "" ||
		!strings.HasPrefix(pkg.Description, trim(description)) || len(description) > 1024 || len(compatibility) > 500 {
		t.Errorf("%q has the wrong name, description or compatibility", served)
	}
	for key, value := range values {
		text, _ := value.(string)
		metadata, _ := value.(map[string]any)
		if !isSpecKey(key) || (key == "metadata" && len(metadata) == 0) || (key != "metadata" && text == "") {
			t.Errorf("%q has %s: %v", served, key, value)
		}
		for key, value := range metadata {
			_, isList := value.([]any)
			_, isBool := value.(bool)
			_, isText := value.(string)
			if isList != (key == additionalTools) || key == injectState && !isBool || !isList && !isBool && !isText {
				t.Errorf("%q has metadata %s: %v", served, key, value)
			}
		}
	}
}

func TestPortableCopy(t *testing.T) {
	pkg := must(FromBytes([]byte(`---
version: 1.10
author: loses
name: Green Tea
description: "A ----- \"b\"\tc"
license:
allowed-tools: [Read, "Bash(git *)"]
compatibility: [linux, macos]
a---b: {c: [d]}
metadata: {author: wins, "no": ~, adk_inject_state: "yes", adk_additional_tools: "one, two"}
---

Body --- as written.  
`), Options{}))
	const want = `---
name: "green-tea"
description: "A --\x2D-- \"b\"\u0009c"
compatibility: "linux, macos"
allowed-tools: "Read Bash(git *)"
metadata:
  "a--\x2Db": "{\"c\":[\"d\"]}"
  adk_additional_tools:
    - "one"
    - "two"
  adk_inject_state: true
  author: "wins"
  "no": ""
  version: "1.10"
---

Body --- as written.  
`
	if string(pkg.Portable) != want {
		t.Errorf("portable copy:\n%s\nwant:\n%s", pkg.Portable, want)
	}
}

func TestOnlyWhatAClientWouldMisreadIsRewritten(t *testing.T) {
	for extra, rewritten := range map[string]bool{
		"license: Apache-2.0 # comment":                                false,
		"compatibility: >-\n  Needs git\n  and jq":                     false,
		"metadata:\n  version: 1.0.0\n  adk_inject_state: true":        false,
		"metadata:\n  version: '1.10'\n  adk_additional_tools:\n  - a": false,
		"metadata:\n  version: 1.10":                                   true,
		"metadata:\n  at: 12:30":                                       true,
		"metadata: {a: b}":                                             true,
		"metadata:\n  adk_inject_state: 'true'":                        true,
		"license: MIT  ":                                               false,
		"license: >\n  a \n  b":                                        true,
		"license: ! MIT":                                               true,
		"license: no":                                                  true,
		"license: ''":                                                  true,
		"license: &a MIT":                                              true,
		"license:\tMIT":                                                true,
		"license: 'a\nb'":                                              true,
		"# ---":                                                        true,
	} {
		pkg := must(FromBytes(document("name: tea\ndescription: d\n"+extra), Options{}))
		if got := pkg.Portable != nil; got != rewritten {
			t.Errorf("%q: rewritten = %t", extra, got)
		}
	}
}
