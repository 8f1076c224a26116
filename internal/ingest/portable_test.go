package ingest

import (
	"testing"

	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
)

func TestPortableCopy(t *testing.T) {
	pkg := Must(FromBytes([]byte(`---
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
		pkg := Must(FromBytes(document("name: tea\ndescription: d\n"+extra), Options{}))
		if got := pkg.Portable != nil; got != rewritten {
			t.Errorf("%q: rewritten = %t", extra, got)
		}
	}
}
