package daemon_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/search/embed/embedtest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const canary = "zqxcanary"

// quotingEmbedder serves the real model, but refuses a text with the canary and quotes it, as real endpoints can.
func quotingEmbedder(t *testing.T, refused *atomic.Bool) rt.Option {
	model := embedtest.Default(t)
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		if text := strings.Join(request.Input, " "); strings.Contains(text, canary) {
			refused.Store(true)
			http.Error(w, "cannot embed "+text, http.StatusServiceUnavailable)
			return
		}
		vectors, _ := model.Documents(r.Context(), request.Input)
		var data []map[string]any
		for _, vector := range vectors {
			data = append(data, map[string]any{"embedding": vector})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data})
	}))
	t.Cleanup(endpoint.Close)
	return func(c *daemon.Config) { c.Embedding.URL, c.Embedding.Model = endpoint.URL, "remote" }
}

// allRows returns the text of every row of every table.
func allRows(t *testing.T, s *rt.Server) string {
	db := rt.Call(pgx.Connect(t.Context(), s.Config.DatabaseURL)).OK(t)
	defer db.Close(t.Context())
	rows, _ := db.Query(t.Context(), `SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = current_schema()`)
	var text strings.Builder
	for _, table := range rt.Call(pgx.CollectRows(rows, pgx.RowTo[string])).OK(t) {
		rt.Call(db.PgConn().CopyTo(t.Context(), &text, `COPY `+table+` TO STDOUT`)).OK(t)
	}
	return text.String()
}

func TestPromptsReachNoTableLogOrTrace(t *testing.T) {
	traces := collectTraces(t)
	var refused atomic.Bool
	kept := map[string]string{}
	for name, s := range map[string]*rt.Server{"local": rt.New(t), "remote": rt.New(t, quotingEmbedder(t, &refused))} {
		s.Publish(t, "default", "release-notes", "Writes release notes from the git history between two tags.", "List the changes.")
		const path = "/api/v1/namespaces/default/skills:suggest"
		for prompt, want := range map[string]int{
			"write release notes from the git history of " + canary: 1, "bake a " + canary + " cake": 0,
		} {
			reply := rt.Call(s.Client.SuggestSkills(s.Admin(t), &pb.SuggestSkillsRequest{Namespace: "default", Prompt: prompt})).OK(t)
			if len(reply.Suggestions) != want {
				t.Errorf("%s: %q is offered %v", name, prompt, reply)
			}
			s.HTTP(t, "POST", path, "", `{"prompt": "`+prompt+`"}`)
			s.HTTP(t, "POST", path, "", `{"prompt": `+prompt)
			s.HTTP(t, "GET", path+"?prompt="+canary, "", "")
			s.HTTP(t, "POST", strings.Replace(path, "default", "absent", 1), "", `{"prompt": "`+prompt+`"}`)
		}
		// A missed search is stored, which shows that a stored prompt would be seen.
		s.Search(t, &pb.SearchSkillsRequest{Query: "teach my parrot to whistle"})
		rt.Call(s.Client.GetUsage(s.Admin(t), &pb.GetUsageRequest{Namespace: "default"})).OK(t)
		rows := allRows(t, s)
		if !strings.Contains(rows, "my parrot") || !strings.Contains(s.Log(), "SuggestSkills") {
			t.Errorf("%s: the tables or the log lack what they should have", name)
		}
		kept[name+" tables"], kept[name+" log"], kept[name+" metrics"] = rows, s.Log(), s.HTTP(t, "GET", "/metrics", "", "").Body
	}
	if kept["traces"] = traces(); !strings.Contains(kept["traces"], "SuggestSkills") || !refused.Load() {
		t.Error("no suggestion was traced, or none reached the remote embedder")
	}
	for where, text := range kept {
		if strings.Contains(text, canary) {
			t.Errorf("a prompt is in the %s", where)
		}
	}
}
