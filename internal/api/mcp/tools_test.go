package mcp_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

type object = map[string]any

// agent sends single requests, as a stateless server allows.
type agent struct{ url, token string }

func (a agent) post(t *testing.T, method string, params object, header ...string) (*http.Response, string) {
	t.Helper()
	body, _ := json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	req, _ := http.NewRequest(http.MethodPost, a.url, bytes.NewReader(body))
	header = append(header, "Content-Type", "application/json", "Accept", "application/json, text/event-stream",
		"Authorization", "Bearer "+a.token)
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	if a.token == "" {
		req.Header.Del("Authorization")
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	reply, _ := io.ReadAll(res.Body)
	return res, string(reply)
}

type reply struct {
	IsError bool
	Content []struct{ Type, Text string }
}

func (a agent) call(t *testing.T, tool string, args object) reply {
	t.Helper()
	_, body := a.post(t, "tools/call", object{"name": tool, "arguments": args})
	var message struct{ Result reply }
	if err := json.Unmarshal([]byte(body), &message); err != nil || len(message.Result.Content) == 0 {
		t.Fatalf("%s: %s", tool, body)
	}
	return message.Result
}

func (r reply) text() (all string) {
	for _, block := range r.Content {
		all += block.Text
	}
	return all
}

func (r reply) facts() (facts struct {
	NextOffset int    `json:"next_offset"`
	NextCursor string `json:"next_cursor"`
	MoreFiles  int    `json:"more_files"`
	Files      []string
	Shadowed   []string
	Results    []struct{ Name string }
	Skills     []struct{ Name string }
},
) {
	_ = json.Unmarshal([]byte(r.Content[len(r.Content)-1].Text), &facts)
	return facts
}

func TestRepliesTellAModelWhatToDo(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)
	s.Publish(t, "default", "pdf-forms", "Fills in PDF forms.", "Flatten last.",
		skill.File{Path: "references/fields.md", Content: []byte("Fields.")},
		skill.File{Path: "scripts/fill.py", Content: []byte("print(1)")},
		skill.File{Path: "scripts/fill.ps1", Content: []byte("\xff\xfee\x00c\x00h\x00o\x00")},
		skill.File{Path: "assets/prices.csv", Content: []byte("caf\xe9,3")},
		skill.File{Path: "assets/empty.txt"},
		skill.File{Path: "assets/font.bin", Content: []byte{0, 1, 2}},
		skill.File{Path: "assets/logo.png", Content: []byte("\x89PNG\r\n\x1a\n\x00")})
	s.Publish(t, "default", "faxing", "Sends a fax.", "Dial.")
	if _, err := s.Client.UpdateSkill(s.Admin(t), &pb.UpdateSkillRequest{
		Namespace: "default", Name: "faxing", State: new("deprecated"),
		Deprecation: &pb.Deprecation{Reason: "Old.", Replacement: "pdf-forms"},
	}); err != nil {
		t.Fatal(err)
	}
	a := agent{url: s.URL() + "/mcp"}
	const zoo = "a zebra, a lion, two giraffes, three camels, four goats, five tigers, six bears, seven wolves and eight owls in one form"
	file := func(path string) object { return object{"name": "pdf-forms", "path": path} }
	for _, c := range []struct {
		tool    string
		args    object
		isError bool
		want    string
	}{
		{"search_skills", object{"query": "zebra"}, false, `{"results":[],"note":"No skill fits.`},
		{"search_skills", object{"query": "pdf", "local_skills": []string{"pdf-forms"}}, false, `"results":[],"shadowed":["pdf-forms"]`},
		{"search_skills", object{"query": zoo}, false, `"results":[],"nearest":[{"name":"pdf-forms"`},
		{"search_skills", object{"query": zoo}, false, `nearest are weak matches`},
		{"search_skills", object{"query": "faxign"}, false, `"corrected_query":"faxing"`},
		{"search_skills", object{"q": "pdf"}, true, `takes query, local_skills, limit`},
		{"search_skills", object{"query": "pdf", "local_skills": nil, "limit": nil}, false, `"name":"pdf-forms"`},
		{"load_skill", object{}, true, `name is missing`},
		{"load_skill", object{"name": "faxing"}, false, `"deprecated":{"reason":"Old.","replacement":"pdf-forms"}`},
		{"load_skill", object{"name": "pdf-from"}, true, `nearest names are "pdf-forms"`},
		{"load_skill", object{"name": "zebra"}, true, "call search_skills"},
		{"load_skill", object{"name": "pdf-forms@9"}, true, `"pdf-forms" alone`},
		{"load_skill", object{"name": "pdf-forms", "offset": 99}, true, "offset 99 is outside"},
		{"load_skill_resource", object{"name": "pdf-from", "path": "x"}, true, `nearest names are "pdf-forms"`},
		{"load_skill_resource", file("/home/me/FIELDS.md"), true, `nearest paths are "references/fields.md"`},
		{"load_skill_resource", file("../../etc/passwd"), true, "has no file"},
		{"load_skill_resource", file("./scripts/fill.py"), false, "print(1)"},
		{"load_skill_resource", file("scripts/"), false, "scripts/fill.ps1\nscripts/fill.py"},
		{"load_skill_resource", file("scripts/fill.ps1"), false, "echo"},
		{"load_skill_resource", file("assets/prices.csv"), false, "caf\uFFFD,3"},
		{"load_skill_resource", file("assets/empty.txt"), false, "The file is empty."},
		{"load_skill_resource", file("assets/font.bin"), false, `"uri":"skill://default/@1/pdf-forms/assets/font.bin"`},
	} {
		got := a.call(t, c.tool, c.args)
		if text := strings.ReplaceAll(got.text(), `"degraded":true,`, ""); got.IsError != c.isError || !strings.Contains(text, c.want) {
			t.Errorf("%s %v = %+v, want %q", c.tool, c.args, got, c.want)
		}
	}
	if got := a.call(t, "load_skill_resource", file("assets/logo.png")); got.Content[0].Type != "image" {
		t.Errorf("an image came as %+v", got)
	}
	if got := a.call(t, "load_skill", object{"name": "pdf-forms"}).text(); strings.Contains(got, "Fields.") {
		t.Errorf("a load carries a file's content: %s", got)
	}
}

func TestRepliesAreBounded(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)
	long := strings.Repeat("A line of text.\n", 3000) + strings.Repeat("語", 30_000)
	files := []skill.File{{Path: "long.txt", Content: []byte(long)}}
	for i := range 600 {
		files = append(files, skill.File{Path: fmt.Sprintf("references/chapter-%d.md", i), Content: []byte("x")})
	}
	s.Publish(t, "default", "big", "Big.", long, files...)
	for i := range 105 {
		s.Publish(t, "default", fmt.Sprint("report-", i), strings.Repeat("Writes reports. ", 200), "Do.")
	}
	a := agent{url: s.URL() + "/mcp"}
	call := func(tool string, args object) reply {
		got := a.call(t, tool, args)
		if got.IsError || len(got.text()) > 19<<10 {
			t.Fatalf("%s gave %d bytes: %.200s", tool, len(got.text()), got.text())
		}
		return got
	}

	for tool, args := range map[string]object{"load_skill": {"name": "big"}, "load_skill_resource": {"name": "big", "path": "long.txt"}} {
		whole := ""
		for args["offset"] != 0 {
			got := call(tool, args)
			whole, args["offset"] = whole+got.Content[0].Text, got.facts().NextOffset
		}
		if whole != long {
			t.Errorf("%s's parts make %d bytes, want the same %d", tool, len(whole), len(long))
		}
	}
	if got := call("load_skill", object{"name": "big"}).facts(); got.MoreFiles == 0 || got.MoreFiles+len(got.Files) != len(files) {
		t.Errorf("a load names %d files and counts %d more, of %d", len(got.Files), got.MoreFiles, len(files))
	}
	if got := call("search_skills", object{"query": "writes reports", "limit": 1000}).facts(); len(got.Results) != 20 {
		t.Errorf("search gave %d results, want 20", len(got.Results))
	}
	listed := 0
	for args := (object{}); args["cursor"] != ""; {
		got := call("list_skills", args).facts()
		listed, args["cursor"] = listed+len(got.Skills), got.NextCursor
	}
	entries := 0
	for params := (object{}); params["cursor"] != ""; {
		var page struct {
			Result struct {
				Skills     []any
				NextCursor string
			}
		}
		_, body := a.post(t, "skills/list", params)
		_ = json.Unmarshal([]byte(body), &page)
		entries, params["cursor"] = entries+len(page.Result.Skills), page.Result.NextCursor
	}
	if listed != 106 || entries != 105 {
		t.Errorf("list_skills gave %d and skills/list %d, want all 106, and all but the one with too many files", listed, entries)
	}
}

func TestAccess(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t, registrytest.KeywordsOnly)
	s.Namespace(t, "team")
	s.Publish(t, "team", "payroll", "Runs payroll.", "Pay.")
	team := s.URL() + "/mcp?namespace=team"
	reader, publisher := agent{team, s.Token(t, "r", "team", skill.Reader)}, agent{team, s.Token(t, "p", "team", skill.Publisher)}
	outsider := agent{s.URL() + "/mcp", s.Token(t, "o", "default", skill.Maintainer)}

	if res, _ := (agent{s.URL() + "/mcp", "wrong"}).post(t, "tools/list", nil); res.StatusCode != http.StatusUnauthorized ||
		res.Header.Get("WWW-Authenticate") == "" {
		t.Errorf("a wrong token: %s", res.Status)
	}
	if res, _ := reader.post(t, "tools/list", nil, "Origin", "https://example.com"); res.StatusCode != http.StatusForbidden {
		t.Errorf("another origin's page: %s", res.Status)
	}
	if res, _ := (agent{url: s.URL() + "/mcp?namespace="}).post(t, "tools/list", nil); res.StatusCode != http.StatusBadRequest {
		t.Errorf("an empty namespace: %s", res.Status)
	}
	for _, ask := range []func(namespace string) string{
		func(ns string) string {
			_, body := agent{outsider.url + "?namespace=" + ns, outsider.token}.post(t, "tools/list", nil)
			return body
		},
		func(ns string) string {
			_, body := outsider.post(t, "resources/read", object{"uri": "skill://" + ns + "/payroll/SKILL.md"})
			return body
		},
	} {
		if private, absent := ask("team"), ask("absent"); strings.ReplaceAll(private, "team", "absent") != absent {
			t.Errorf("a private namespace answers %s, and an absent one %s", private, absent)
		}
	}
	if got := outsider.call(t, "load_skill", object{"name": "payrol"}).text(); strings.Contains(got, "payroll") {
		t.Errorf("a miss names a private skill: %s", got)
	}

	proposal := object{
		"name": "expenses", "description": "Files expenses.", "instructions": "File.",
		"files": []object{{"path": "references/a.md", "content": "A."}},
	}
	proposing := object{"name": "propose_skill", "arguments": proposal}
	if _, body := reader.post(t, "tools/call", proposing); !strings.Contains(body, "unknown tool") {
		t.Errorf("a reader's proposal: %s", body)
	}
	for _, step := range []struct {
		dryRun bool
		want   string
	}{{true, "Nothing was stored"}, {false, `"name":"expenses@1","status":"pending"`}, {false, "already"}} {
		proposal["dry_run"] = step.dryRun
		if got := publisher.call(t, "propose_skill", proposal).text(); !strings.Contains(got, step.want) {
			t.Errorf("propose_skill = %s, want %s", got, step.want)
		}
	}
	read := object{"name": "expenses@1", "path": "references/a.md"}
	own, other := publisher.call(t, "load_skill_resource", read), reader.call(t, "load_skill_resource", read)
	if own.text() != "A." || !other.IsError {
		t.Errorf("of a proposal, its author reads %+v and another %+v", own, other)
	}
	if _, body := reader.post(t, "skills/list", nil); !strings.Contains(body, "payroll") || strings.Contains(body, "expenses") ||
		!strings.Contains(body, `"cacheScope":"private"`) {
		t.Errorf("skills/list = %s", body)
	}
	if log := s.Log(); !strings.Contains(log, "method=mcp/propose_skill") || strings.Contains(log, reader.token) {
		t.Errorf("the log should name tools and no token:\n%s", log)
	}
}
