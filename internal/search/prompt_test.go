package search

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestRequestsInAPrompt(t *testing.T) {
	const ask = "Write a postmortem of last night's outage."
	const ticket = "OPS-1234: " + ask
	log := strings.Repeat("2030-01-31T10:00:00Z ERROR the cache server refused a connection\n", 40)
	code := strings.Repeat("def total(rows):\n    # Add up the prices of all the rows\n    return sum(rows)\n\n"+
		"# A comment by itself here\n\n", 20)
	const minute = "We then spoke about the budget, and agreed to meet again."
	document := strings.Repeat(minute+"\n", 40)
	for name, c := range map[string]struct {
		prompt string
		want   []string
	}{
		"a request alone":           {" " + ask + "\n", []string{ask}},
		"nothing":                   {" \n", []string{""}},
		"before a log":              {ask + "\n" + log, []string{ask}},
		"after a log":               {log + ask, []string{ask}},
		"with Windows' line ends":   {strings.ReplaceAll(log+"\n"+ask+"\n", "\n", "\r\n"), []string{ask}},
		"between two logs":          {log + "\n" + ask + "\n\n" + log, []string{ask}},
		"after code":                {code + ask, []string{ask}},
		"around a fence":            {"Look:\n```\n" + document + "```\n" + ask, []string{"Look:\n" + ask, ask}},
		"after an open fence":       {"```\n" + log + ask, []string{ask}},
		"after a fence of one line": {"```make test```\n" + log + ask + "\n```\nx\n```", []string{ask}},
		"after a fence closed late": {"```\n" + log + "done```\n" + ask, []string{ask}},
		"after a traceback":         {log + "    foo(a + b)\n    ~~~^^^^^^^\n\n" + ask, []string{ask}},
		"with a ticket":             {ticket + "\n" + log + "Thanks!", []string{ticket, ticket + "\nThanks!"}},
		"with a tag":                {"[urgent] " + ask + "\n" + log, []string{"[urgent] " + ask}},
		"on one line with a log":    {ask + " " + strings.ReplaceAll(log, "\n", " "), []string{ask}},
		"before a document":         {ask + "\n" + document, []string{ask, (ask + "\n" + document)[:longestRequest], minute}},
		"a short one with code":     {"Run it:\nx = f(1)", []string{"Run it:", "Run it:\nx = f(1)"}},
		"an error alone":            {"[ERROR] CrashLoopBackOff", []string{"[ERROR] CrashLoopBackOff"}},
		"in Chinese, after a log":   {log + "请写一份事故报告。", []string{"请写一份事故报告。"}},
	} {
		if got := requestsIn(c.prompt); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	if got := requestsIn(strings.ReplaceAll(document, "\n", " ") + ask); got[1] != ask {
		t.Errorf("the end of one long line gave %q", got)
	}
}

func FuzzRequestsIn(f *testing.F) {
	for _, seed := range []string{
		"", "```", strings.Repeat("[1]\n", 200) + "a", strings.Repeat("语", 400),
		strings.Repeat("a. ", 400), strings.Repeat("x", 481) + "\n.",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, prompt string) {
		requests := requestsIn(strings.ToValidUTF8(prompt, ""))
		unfit := func(r string) bool { return len(r) > longestRequest || !utf8.ValidString(r) }
		if len(requests) > 3 || slices.ContainsFunc(requests, unfit) {
			t.Errorf("got %q", requests)
		}
	})
}
