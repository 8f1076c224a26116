// As in cmd/registryd, whose own test checks that the binary has it.
//go:debug urlmaxqueryparams=20000

package native_test

import (
	"archive/zip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const skills = "/api/v1/namespaces/default/skills"

func decode[T any](t *testing.T, reply rt.Reply, status int) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(reply.Body), &value); err != nil || reply.Status != status {
		t.Fatalf("got %d %s (%v), want %d", reply.Status, reply.Body, err, status)
	}
	return value
}

type failure struct {
	Error struct {
		Code            int
		Message, Status string
		Details         []struct {
			Reason   string
			Metadata map[string]string
		}
	}
}

type loaded struct {
	Name, Instructions string
	Frontmatter        map[string]any
	Tokens             struct{ L1, L2 int }
	Files              []struct {
		Path         string
		Size, Tokens int
	}
}

func TestExamplePackagesThroughTheFrontDoor(t *testing.T) {
	t.Parallel()
	const dir = "../../ingest/testdata/packages/"
	var cases []struct {
		File, Outcome, Name, Description string
		Instructions                     string `json:"instructions_contain"`
		Files                            []string
		Messages                         []string `json:"message_contains_any"`
	}
	rt.Call(0, json.Unmarshal(rt.Call(os.ReadFile(dir+"expected.json")).OK(t), &cases)).OK(t)
	s := rt.New(t, rt.KeywordsOnly)
	for _, c := range cases {
		t.Run(c.File, func(t *testing.T) {
			content := rt.Call(os.ReadFile(dir + c.File)).OK(t)
			// This is the type that curl sends when told nothing.
			reply := s.HTTP(t, "POST", skills+":upload", s.AdminToken, string(content), "Content-Type", "application/x-www-form-urlencoded")
			if c.Outcome == "reject" {
				message := strings.ToLower(decode[failure](t, reply, 400).Error.Message)
				if !slices.ContainsFunc(c.Messages, func(m string) bool { return strings.Contains(message, strings.ToLower(m)) }) {
					t.Errorf("the refusal %q holds none of %q", message, c.Messages)
				}
				return
			}
			type published struct{ Created bool }
			again := s.HTTP(t, "POST", skills+":publish", s.AdminToken,
				fmt.Sprintf(`{"archive":%q}`, base64.StdEncoding.EncodeToString(content)))
			if !decode[published](t, reply, 200).Created || decode[published](t, again, 200).Created {
				t.Error("the upload and the same bytes in base64 did not make exactly one revision")
			}
			got := decode[loaded](t, s.HTTP(t, "GET", skills+"/"+c.Name+":load", "", ""), 200)
			var paths []string
			for _, f := range got.Files {
				paths = append(paths, f.Path)
				file := s.HTTP(t, "GET", skills+"/"+c.Name+"/files/"+url.PathEscape(f.Path), "", "")
				if file.Status != 200 || len(file.Body) != f.Size {
					t.Errorf("%s: got %d with %d bytes, want %d", f.Path, file.Status, len(file.Body), f.Size)
				}
			}
			if got.Frontmatter["name"] != c.Name || c.Description != "" && got.Frontmatter["description"] != c.Description ||
				!strings.Contains(got.Instructions, c.Instructions) || !slices.Equal(paths, c.Files) {
				t.Errorf("it loads as %+v", got)
			}
		})
	}
}

func TestInlineFieldsAndLevels(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	decode[any](t, s.HTTP(t, "POST", skills+":publish", s.AdminToken, `{"inline": {
		"name": "Tea Timer", "description": "Times tea.", "instructions": "LEVEL-TWO", "license": "MIT", "allowedTools": "Read Bash",
		"metadata": {"adk_additional_tools": ["kettle"]}, "frontmatter": {"argument-hint": "[tea]"},
		"files": [{"path": "references/times.md", "text": "LEVEL-THREE"}, {"path": "assets/a.bin", "content": "AAE="}]}}`), 200)

	reply := s.HTTP(t, "GET", skills+"/tea-timer:load", "", "")
	got := decode[loaded](t, reply, 200)
	const frontmatter = "map[allowed-tools:Read Bash argument-hint:[tea] description:Times tea. license:MIT " +
		"metadata:map[adk_additional_tools:[kettle]] name:tea-timer]"
	if fmt.Sprint(got.Frontmatter) != frontmatter || got.Instructions != "LEVEL-TWO" || strings.Contains(reply.Body, "LEVEL-THREE") {
		t.Errorf("it loads as %s", reply.Body)
	}
	if got.Tokens.L1 == 0 || got.Tokens.L2 == 0 || got.Files[1].Tokens != 0 || got.Files[2].Tokens == 0 {
		t.Errorf("the token estimates are %+v", got)
	}
	for _, path := range []string{"", "/tea-timer", "/tea-timer/revisions", ":search?query=tea"} {
		if body := s.HTTP(t, "GET", skills+path, "", "").Body; !strings.Contains(body, "Times tea.") || strings.Contains(body, "LEVEL-") {
			t.Errorf("%s answers %s", path, body)
		}
	}
}

func TestFilesKeepTheirNamesAndNeverRun(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	types := map[string]string{
		"100% a#b?.md": "text/markdown", "a%2Fb.txt": "text/plain", "x:load": "text/plain",
		"dir/a:b": "text/plain", "archive": "text/plain",
		`é "q".md`: "text/markdown", "page.html": "text/plain", "logo.svg": "text/plain", "app.js": "text/plain",
	}
	var files []skill.File
	for path := range types {
		files = append(files, skill.File{
			Path: "assets/" + path, Content: []byte("<script>1</script>" + path), Executable: path == "app.js",
		})
	}
	s.Publish(t, "default", "odd", "Has odd names.", "text", files...)
	for path, contentType := range types {
		reply := s.HTTP(t, "GET", (&url.URL{Path: skills + "/odd@1/files/assets/" + path}).EscapedPath(), "", "")
		if reply.Body != "<script>1</script>"+path || !strings.HasPrefix(reply.Header.Get("Content-Type"), contentType) ||
			!strings.Contains(reply.Header.Get("Content-Security-Policy"), "sandbox") ||
			reply.Header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s: got %+v", path, reply)
		}
	}

	body := s.HTTP(t, "GET", skills+"/odd/archive", "", "").Body
	archive := rt.Call(zip.NewReader(strings.NewReader(body), int64(len(body)))).OK(t)
	for _, f := range files {
		entry := rt.Call(archive.Open(f.Path)).OK(t)
		content := rt.Call(io.ReadAll(entry)).OK(t)
		if string(content) != string(f.Content) || (rt.Call(entry.Stat()).OK(t).Mode()&0o100 != 0) != f.Executable {
			t.Errorf("%s differs in the archive", f.Path)
		}
	}
}

func TestETagsAndRenderings(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	const authored = "---\nname: Odd Name\ndescription: Use when: testing.\n---\nfirst\n"
	s.HTTP(t, "POST", skills+":upload", s.AdminToken, authored)
	paths := []string{"/odd-name:load", "/odd-name/files/SKILL.md", "/odd-name/archive"}
	etags := map[string]string{}
	for _, path := range paths {
		first := s.HTTP(t, "GET", skills+path, "", "")
		etags[path] = first.Header.Get("ETag")
		again := s.HTTP(t, "GET", skills+path, "", "", "If-None-Match", `"other", W/`+etags[path])
		if again.Status != 304 || again.Header.Get("ETag") != etags[path] {
			t.Errorf("%s: revalidating gave %+v", path, again)
		}
		portable := s.HTTP(t, "GET", skills+path+"?rendering=portable", "", "", "If-None-Match", etags[path])
		if portable.Status != 200 || portable.Body == first.Body {
			t.Errorf("%s: the portable rendering gave %+v", path, portable)
		}
		if !strings.Contains(first.Header.Get("Cache-Control"), "private") {
			t.Errorf("%s may be kept by a shared cache", path)
		}
	}
	if got := s.HTTP(t, "GET", skills+paths[1], "", "").Body; got != authored {
		t.Errorf("the author's file is %q", got)
	}
	s.HTTP(t, "POST", skills+":upload", s.AdminToken, authored+"second\n")
	for _, path := range paths {
		if reply := s.HTTP(t, "GET", skills+path, "", "", "If-None-Match", etags[path]); reply.Status != 200 {
			t.Errorf("%s: after a publish, revalidating gave %d", path, reply.Status)
		}
	}
}

func TestFailuresUseGooglesEnvelope(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	s.Publish(t, "default", "notes", "Takes notes.", "text")
	for _, c := range []struct {
		method, path, body string
		code               int
		status, message    string
	}{
		{"GET", skills + "/absent:load", "", 404, "NOT_FOUND", `no skill "absent"`},
		{"GET", skills + "/notes@0:load", "", 400, "INVALID_ARGUMENT", "revision number"},
		{"GET", skills + "/notes:load?rendering=x", "", 400, "INVALID_ARGUMENT", "rendering"},
		{"GET", skills + "/notes/files/a%00%ff", "", 404, "NOT_FOUND", "no file"},
		{"GET", "/api/v1/namespaces/a%00%ff/skills", "", 400, "INVALID_ARGUMENT", "namespace"},
		{"GET", skills + "?labels[a]=%00", "", 400, "INVALID_ARGUMENT", "NUL"},
		{"GET", skills + "?pageSize=many", "", 400, "INVALID_ARGUMENT", "page_size"},
		{"GET", skills + ":search?query=%ff", "", 400, "INVALID_ARGUMENT", "UTF-8"},
		{"GET", skills + ":search?query=a%00", "", 400, "INVALID_ARGUMENT", "NUL"},
		{"POST", "/api/v1/tokens/a%00:revoke", "{}", 400, "INVALID_ARGUMENT", "NUL"},
		{"POST", skills + ":search", `{"query":"a","localSkill":["b"]}`, 400, "INVALID_ARGUMENT", "localSkill"},
		{"POST", skills + ":publish", `{"inline":`, 400, "INVALID_ARGUMENT", "EOF"},
		{"POST", skills + ":publish", `{"inline":{"frontmatter":` + strings.Repeat(`{"a":`, 20000), 400, "INVALID_ARGUMENT", "depth"},
		{"POST", skills + ":publish", `{}`, 400, "INVALID_ARGUMENT", "empty"},
		{"POST", skills + ":upload", "", 400, "INVALID_ARGUMENT", "empty"},
		{"POST", skills + ":upload?etag=stale", "---\nname: notes\ndescription: d\n---\n", 409, "ABORTED", "changed"},
		{"DELETE", skills + "/notes?dryRun=true", "", 400, "INVALID_ARGUMENT", `no parameter "dryRun"`},
		{"POST", skills + ":upload?tag=stable", "---\nname: a\ndescription: d\n---\n", 400, "INVALID_ARGUMENT", `no parameter "tag"`},
		{"POST", skills, "", 405, "UNIMPLEMENTED", "POST"},
		{"GET", "/api/v2/skills", "", 404, "NOT_FOUND", "no such route"},
	} {
		reply := s.HTTP(t, c.method, c.path, s.AdminToken, c.body, "Content-Type", "application/x-www-form-urlencoded")
		got := decode[failure](t, reply, c.code).Error
		if got.Code != c.code || got.Status != c.status || !strings.Contains(got.Message, c.message) {
			t.Errorf("%s %s: got %+v, want %s with %q", c.method, c.path, got, c.status, c.message)
		}
	}

	got := decode[failure](t, s.HTTP(t, "POST", skills+":upload", s.AdminToken, "---\nname: a\ndescription: d\nname: b\n---\n"), 400).Error
	where := got.Details[0].Metadata
	if where["file"] != "SKILL.md" || where["line"] != "4" || !strings.HasPrefix(got.Message, "SKILL.md:4: ") {
		t.Errorf("the refusal is %+v, want it placed at SKILL.md:4", got)
	}
}

func TestTenThousandLocalNamesFitInAURL(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	s.Publish(t, "default", "meeting-notes", "Writes up meeting notes.", "text")
	query := url.Values{"query": {"meeting notes"}, "pageSize": {"5"}, "localSkills": {"Meeting Notes"}}
	for i := range 9999 {
		query.Add("localSkills", fmt.Sprint("a-local-skill-", i))
	}
	got := decode[struct{ Results, Shadowed []any }](t, s.HTTP(t, "GET", skills+":search?"+query.Encode(), "", ""), 200)
	if fmt.Sprint(got) != "{[] [meeting-notes]}" {
		t.Errorf("got %v", got)
	}
}

func TestOpenAPIDescribesEveryRPC(t *testing.T) {
	t.Parallel()
	reply := rt.New(t, rt.KeywordsOnly).HTTP(t, "GET", "/openapi.json", "", "")
	decode[any](t, reply, 200)
	for _, method := range pb.SkillRegistry_ServiceDesc.Methods {
		if !strings.Contains(reply.Body, fmt.Sprintf(`"operationId": %q`, method.MethodName)) {
			t.Errorf("%s is not described", method.MethodName)
		}
	}
}

func TestAWriteHeedsItsQueryAndIfMatch(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	const body = `{"inline":{"name":"notes","description":"d"}}`
	s.HTTP(t, "POST", skills+":publish?validateOnly=true", s.AdminToken, body)
	decode[failure](t, s.HTTP(t, "GET", skills+"/notes", "", ""), 404)

	got := decode[struct {
		Skill struct {
			Etag   string
			Labels map[string]string
		}
	}](t, s.HTTP(t, "POST", skills+":publish?labels[tier]=gold", s.AdminToken, body), 200).Skill
	if got.Labels["tier"] != "gold" {
		t.Errorf("the labels are %v", got.Labels)
	}
	decode[failure](t, s.HTTP(t, "DELETE", skills+"/notes", s.AdminToken, "", "If-Match", `"stale"`), 409)
	decode[any](t, s.HTTP(t, "DELETE", skills+"/notes", s.AdminToken, "", "If-Match", `"`+got.Etag+`"`), 200)
	decode[failure](t, s.HTTP(t, "POST", skills+"/notes:undelete", s.AdminToken, "", "If-Match", got.Etag), 400)
}
