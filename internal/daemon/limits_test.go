package daemon_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// The limits of docs/reference/limits.md outside packages, which package ingest tests.
func TestEachLimitAndOnePastIt(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) {
		c.OIDC = daemon.OIDCConfig{Issuers: []string{"http://127.0.0.1:1"}, Audiences: []string{"never asked"}}
	})
	s.Publish(t, "default", "notes", "Takes notes.", "text")
	for i := range 101 {
		s.Namespace(t, fmt.Sprint("n", i))
	}
	// Each é is two bytes, so a limit that counted bytes would fail at the limit.
	text := func(n int) string { return strings.Repeat("é", n) }
	word := func(n int) string { return strings.Repeat("a", n) }
	many := func(n int, format string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(items, ",")
	}
	const (
		notes  = skills + "/notes"
		inline = `"inline":{"name":"other","description":"d"}`
		reader = `"grants":[{"namespace":"default","role":"reader"}]`
	)
	for _, c := range []struct {
		name    string
		limit   int
		fill    func(int) string
		request string // A method, a path and a body, with $ for the filling.
	}{
		{"skill name", 64, word, `POST ` + skills + `:publish {"inline":{"name":"$","description":"d"}}`},
		{"namespace name", 64, word, `POST /api/v1/namespaces {"name":"$"}`},
		{"namespace description", 2048, text, `PATCH /api/v1/namespaces/n0 {"description":"$"}`},
		{"includes", 32, func(n int) string { return many(n, `"n%d"`) }, `PATCH /api/v1/namespaces/default {"includes":{"names":[$]}}`},
		{"tag name", 64, word, `PUT ` + notes + `/tags/$ {}`},
		{"tags", 100, func(n int) string { return many(n, `"t%d"`) }, `POST ` + skills + `:publish {` + inline + `,"tags":[$]}`},
		{"labels", 64, func(n int) string { return many(n, `"k%d":"v"`) }, `POST ` + skills + `:publish {` + inline + `,"labels":{$}}`},
		{"label key", 63, text, `PATCH ` + notes + ` {"labels":{"$":"v"}}`},
		{"label value", 256, text, `PATCH ` + notes + ` {"labels":{"k":"$"}}`},
		{"display name", 256, text, `PATCH ` + notes + ` {"displayName":"$"}`},
		{"description", 2048, text, `PATCH ` + notes + ` {"description":"$"}`},
		{"deprecation reason", 2048, text, `PATCH ` + notes + ` {"state":"deprecated","deprecation":{"reason":"$"}}`},
		{"replacement", 256, func(n int) string { return "other" + strings.Repeat("·", n-len("other")) },
			`PATCH ` + notes + ` {"deprecation":{"replacement":"$"}}`},
		{"status reason", 2048, text, `POST ` + notes + `/revisions/1:setStatus {"status":"available","reason":"$"}`},
		{"repository", 2048, text, `POST ` + skills + `:publish {` + inline + `,"origin":{"repository":"$"}}`},
		{"commit", 256, text, `POST ` + skills + `:publish {` + inline + `,"origin":{"commit":"$"}}`},
		{"origin path", 2048, text, `POST ` + skills + `:publish {` + inline + `,"origin":{"path":"$"}}`},
		{"import source", 2048, text, `POST ` + skills + `:publish {` + inline + `,"importSource":"$"}`},
		{"principal", 256, text, `POST /api/v1/tokens {` + reader + `,"principal":"$"}`},
		{"token description", 256, text, `POST /api/v1/tokens {` + reader + `,"description":"$"}`},
		{"grants", 100, func(n int) string { return many(n, `{"namespace":"n%d","role":"reader"}`) }, `POST /api/v1/tokens {"grants":[$]}`},
		{"claims", 16, func(n int) string { return many(n, `"c%d":"v"`) }, `POST /api/v1/roleBindings {"role":"admin","claims":{$}}`},
		{"claim name", 256, text, `POST /api/v1/roleBindings {"role":"admin","claims":{"$":"v"}}`},
		{"claim value", 2048, text, `POST /api/v1/roleBindings {"role":"admin","claims":{"c":"$"}}`},
		{"query", 16000, text, `POST ` + skills + `:search {"query":"$"}`},
		{
			"local skills", 10000, func(n int) string { return many(n, `"s%d"`) },
			`POST ` + skills + `:search {"query":"q","localSkills":[$]}`,
		},
		{"days of usage", 365, func(n int) string { return fmt.Sprint(n) }, `GET /api/v1/namespaces/default/usage?days=$ `},
	} {
		for n, want := range map[int]int{c.limit: 200, c.limit + 1: 400} {
			parts := strings.SplitN(strings.Replace(c.request, "$", c.fill(n), 1), " ", 3)
			if reply := s.HTTP(t, parts[0], parts[1], s.AdminToken, parts[2]); reply.Status != want {
				t.Errorf("%s of %d: got %d %.300s, want %d", c.name, n, reply.Status, reply.Body, want)
			}
		}
	}

	for i := 1; i <= 101; i++ {
		_, err := s.Publisher.Publish(t.Context(), access.System(), publish.Request{
			Namespace: "default", Alias: fmt.Sprint("id-", i),
			Source: publish.Source{Archive: []byte("---\nname: a\ndescription: d\n---\n")},
		})
		if (err == nil) != (i <= 100) {
			t.Errorf("revision ID %d: got %v", i, err)
		}
	}
}

func TestPagesAreCutToTheirLimit(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	for i := range 101 {
		s.Publish(t, "default", fmt.Sprint("notes-", i), fmt.Sprint("Takes notes ", i), "text")
	}
	for i := range 9 { // Each tag is an event in the audit log.
		req := rt.Inline("default", fmt.Sprint("notes-", i), "Takes notes.", "tagged")
		for tag := range 100 {
			req.Tags = append(req.Tags, fmt.Sprint("t", tag))
		}
		rt.Call(s.Client.PublishSkill(s.Admin(t), req)).OK(t)
	}
	for path, limit := range map[string]int{
		skills + ":search?query=notes&minScore=0&": 100, "/api/v1/namespaces/default/auditEvents?": 1000,
	} {
		for _, size := range []int{limit, limit + 1} {
			var page struct {
				Results, Events []any
				NextPageToken   string
			}
			rt.Call(0, json.Unmarshal([]byte(s.HTTP(t, "GET", fmt.Sprint(path, "pageSize=", size), s.AdminToken, "").Body), &page)).OK(t)
			if got := len(page.Results) + len(page.Events); got != limit || page.NextPageToken == "" {
				t.Errorf("%s: asking for %d gave %d, and the next token %q", path, size, got, page.NextPageToken)
			}
		}
	}
}

func TestRequestSizes(t *testing.T) {
	t.Parallel()
	const small, largest = 4 << 20, 6<<20/3*4 + 1<<20
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.Limits.UploadBytes = 6 << 20 })
	reader := s.Token(t, "reader", "default", skill.Reader)
	for _, c := range []struct {
		token        string
		size, status int
	}{{"", small, 200}, {"", small + 1, 401}, {reader, small + 1, 403}, {s.AdminToken, largest, 200}, {s.AdminToken, largest + 1, 413}} {
		const query = `{"query":"q"}`
		conn := dial(t, s)
		fmt.Fprintf(conn, "POST %s:search HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\nX-Goog-Api-Key: %s\r\n\r\n",
			skills, c.size, c.token)
		if c.status == 200 { // A refusal comes before any of the body is sent.
			fmt.Fprint(conn, strings.Repeat(" ", c.size-len(query)), query)
		}
		if response := rt.Call(http.ReadResponse(bufio.NewReader(conn), nil)).OK(t); response.StatusCode != c.status {
			t.Errorf("%d bytes: got %s, want %d", c.size, response.Status, c.status)
		}
	}
	// Over gRPC too, an upload may pass the usual 4 MiB.
	big := skill.File{Path: "assets/big", Content: make([]byte, 5<<20)}
	s.Publish(t, "default", "big", "Is big.", "text", big)
	got := rt.Call(s.Client.LoadSkillResource(t.Context(),
		&pb.LoadSkillResourceRequest{Namespace: "default", Ref: "big", Path: big.Path})).OK(t)
	if len(got.GetContent()) != len(big.Content) {
		t.Errorf("got %d bytes back", len(got.GetContent()))
	}
}

func dial(t *testing.T, s *rt.Server) net.Conn {
	conn := rt.Call(net.Dial("tcp", strings.TrimPrefix(s.URL(), "http://"))).OK(t)
	t.Cleanup(func() { conn.Close() })
	rt.Call(0, conn.SetDeadline(time.Now().Add(2*time.Minute))).OK(t)
	return conn
}

func TestSlowSendersAreCutOff(t *testing.T) {
	t.Parallel()
	s := rt.New(t, rt.KeywordsOnly)
	headers, stalled, dripping := dial(t, s), dial(t, s), dial(t, s)
	fmt.Fprint(headers, "GET / HTTP/1.1\r\nHost: local")
	for _, conn := range []net.Conn{stalled, dripping} {
		fmt.Fprintf(conn, "POST %s:upload HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: 30000000\r\n\r\n---",
			skills, s.AdminToken)
	}
	go func() {
		for range 20 { // It stops in time not to reset the connection before the refusal is read.
			time.Sleep(400 * time.Millisecond)
			fmt.Fprint(dripping, "-")
		}
	}()
	s.Publish(t, "default", "notes", "Is published meanwhile.", "text")
	for _, conn := range []net.Conn{stalled, dripping} {
		response := rt.Call(http.ReadResponse(bufio.NewReader(conn), nil)).OK(t)
		if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusRequestTimeout ||
			!strings.Contains(string(body), "too slowly") {
			t.Errorf("got %s %s", response.Status, body)
		}
	}
	if _, err := io.ReadAll(headers); err != nil {
		t.Errorf("unfinished headers kept their connection: %v", err)
	}
}

func TestRateLimitIsPerCaller(t *testing.T) {
	t.Parallel()
	// Five seconds' worth is one request, and the next is earned long after the test.
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.RateLimit = 0.001 })
	for _, token := range []string{s.AdminToken, ""} {
		// A load that misses looks twice, and must count once.
		if first := s.HTTP(t, "GET", skills+"/x:load", token, ""); first.Status != 404 {
			t.Errorf("the first request got %+v", first)
		}
		if second := s.HTTP(t, "GET", skills, token, ""); second.Status != 429 || second.Header.Get("Retry-After") != "1000" {
			t.Errorf("the second request got %+v", second)
		}
	}
	if reply := s.HTTP(t, "GET", "/readyz", "", ""); reply.Status != 200 {
		t.Errorf("a probe got %+v", reply)
	}
}
