package google_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

const (
	parent = "projects/payments/locations/global"
	skills = "/v1/" + parent + "/skills"
	vertex = "/v1beta1/" + parent + "/skills"
)

type object = map[string]any

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// zipOf takes paths and their contents, alternating.
func zipOf(t *testing.T, files ...string) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for i := 0; i < len(files); i += 2 {
		f, err := w.Create(files[i])
		check(t, err)
		_, err = io.WriteString(f, files[i+1])
		check(t, err)
	}
	check(t, w.Close())
	return archive.Bytes()
}

func packageOf(t *testing.T, description, body string) []byte {
	return zipOf(t, "SKILL.md", "---\nname: any\ndescription: "+description+"\n---\n"+body+"\n")
}

func revisionOf(t *testing.T, description, body string) object {
	return object{"archiveUploadSource": object{"archiveContent": packageOf(t, description, body)}}
}

// caller makes REST calls as Google's clients do.
type caller struct {
	t          *testing.T
	url, token string
}

func as(t *testing.T, server *registrytest.Server, token string) caller {
	return caller{t, server.URL(), token}
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// do reports a failure to connect as status 0, since it runs in goroutines too.
func (c caller) do(method, path string, body any) reply {
	var sent []byte
	if body != nil {
		sent, _ = json.Marshal(body)
	}
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, bytes.NewReader(sent))
	if err != nil {
		return reply{body: []byte(err.Error())}
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Goog-Api-Key", c.token)
	response, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return reply{body: []byte(err.Error())}
	}
	defer response.Body.Close()
	received, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, received}
}

func (c caller) ok(method, path string, body any) reply {
	c.t.Helper()
	r := c.do(method, path, body)
	if r.status != http.StatusOK {
		c.t.Fatalf("%s %s: %d %.500s", method, path, r.status, r.body)
	}
	return r
}

func (c caller) get(path string) reply {
	c.t.Helper()
	return c.ok("GET", path, nil)
}

// refuses expects Google's envelope, with a status and part of a message.
func (c caller) refuses(method, path string, body any, status, message string) {
	c.t.Helper()
	r := c.do(method, path, body)
	if r.text("error.status") != status || r.text("error.code") != strconv.Itoa(r.status) ||
		!strings.Contains(r.text("error.message"), message) {
		c.t.Errorf("%s %s: got %d %.500s, want %s saying %q", method, path, r.status, r.body, status, message)
	}
}

func (c caller) create(id, description string) reply {
	c.t.Helper()
	return c.ok("POST", skills+"?skillId="+id, object{"initialRevision": revisionOf(c.t, description, "Do it.")})
}

// at follows a dotted path of keys and indexes, and returns nil if it ends early.
func (r reply) at(path string) (value any) {
	_ = json.Unmarshal(r.body, &value)
	for key := range strings.SplitSeq(path, ".") {
		fields, _ := value.(object)
		items, _ := value.([]any)
		value = fields[key]
		if i, err := strconv.Atoi(key); err == nil && i < len(items) {
			value = items[i]
		}
	}
	return value
}

func (r reply) text(path string) string {
	if value := r.at(path); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// ids returns the last segments of the names in a list, joined by spaces.
func (r reply) ids(list string) string {
	items, _ := r.at(list).([]any)
	var ids []string
	for i := range items {
		item := list + "." + strconv.Itoa(i)
		ids = append(ids, path.Base(r.text(item+".name")+r.text(item+".skillName")))
	}
	return strings.Join(ids, " ")
}
