package reliability

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/platform/provision"
	"github.com/skillreg/skillreg/internal/search/embed/embedtest"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

// newEndpoint serves the real model as an OpenAI-compatible endpoint.
func newEndpoint(t *testing.T, state *atomic.Value) string {
	model := embedtest.Default(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req struct{ Input []string }
		err := json.NewDecoder(r.Body).Decode(&req)
		for state.Load() == linkStalled && r.Context().Err() == nil {
			time.Sleep(20 * time.Millisecond)
		}
		vectors, embedErr := model.Queries(r.Context(), req.Input)
		if errors.Join(err, embedErr) != nil || state.Load() == linkCut {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		var data []map[string]any
		for i, vector := range vectors {
			data = append(data, map[string]any{"index": i, "embedding": vector})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data}) // fails when the daemon has given up
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEmbedderFails(t *testing.T) {
	parallel(t)
	var state atomic.Value
	state.Store(linkUp)
	d := newDaemon(t, "--database-url", testdb.Migrated(t), "--embedding-url", newEndpoint(t, &state), "--embedding-model", "minilm")
	d.start()
	book := newLedger(t)
	for _, fault := range []linkState{linkCut, linkStalled} {
		var publishes, searches []time.Duration
		for round := range rounds(1, 5) {
			state.Store(fault)
			e := book.next(fmt.Sprintf("during-%s-%d", fault, round))
			began := time.Now()
			must(book.publish(d, e))(t)
			publishes = append(publishes, time.Since(began))
			searches = append(searches, expectDegraded(t, d, e))
			state.Store(linkUp)
			expectRecovery(t, d, e)
		}
		t.Logf("embedder %s %d times; publish: %s; degraded search: %s", fault, len(searches), spread(publishes), spread(searches))
	}
}

func TestModelCannotBeHadAtFirst(t *testing.T) {
	parallel(t)
	embedtest.Default(t) // fills the real cache, from which the hub below serves
	filled := provision.Cache{}
	var up atomic.Bool
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		files, _ := filepath.Glob(filled.Path("models/Xenova/all-MiniLM-L6-v2/*-" + path.Base(r.URL.Path)))
		if !up.Load() || len(files) == 0 {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		http.ServeFile(w, r, files[0])
	}))
	t.Cleanup(hub.Close)
	cache := t.TempDir()
	if err := os.Symlink(filled.Path("programs"), filepath.Join(cache, "programs")); err != nil {
		t.Fatal(err)
	}

	d, book := newDaemon(t, "--database-url", testdb.Migrated(t)), newLedger(t)
	d.env = append(d.env, "REGISTRYD_CACHE_DIR="+cache, "HF_ENDPOINT="+hub.URL)
	d.start()
	d.awaitOutput("503")
	e := book.next("early")
	must(book.publish(d, e))(t)
	expectDegraded(t, d, e)
	up.Store(true)
	expectRecovery(t, d, e)
}

// expectDegraded returns how long the search took.
func expectDegraded(t *testing.T, d *daemon, e edition) time.Duration {
	t.Helper()
	// This is shorter than the embedder's own timeout, which a search must not sit out.
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	began := time.Now()
	found := must(d.SearchSkills(ctx, &pb.SearchSkillsRequest{Namespace: namespace, Query: e.word()}))(t)
	took := time.Since(began)
	if !found.GetDegraded() || found.GetDegradedReason() == "" || len(found.GetResults()) == 0 ||
		found.GetResults()[0].GetName() != e.name {
		t.Errorf("got %v; want %s, in a reply that says why it is degraded", found, e.name)
	}
	if code := d.get("/readyz"); code != http.StatusOK {
		t.Errorf("/readyz answers %d without an embedder", code)
	}
	return took
}

func expectRecovery(t *testing.T, d *daemon, e edition) {
	t.Helper()
	eventually(t, "search is whole again", func() error {
		found, err := d.SearchSkills(t.Context(), &pb.SearchSkillsRequest{Namespace: namespace, Query: e.description()})
		if err == nil && found.GetDegraded() {
			err = errors.New(found.GetDegradedReason())
		}
		return errors.Join(err, findable(t.Context(), d, e, "vector"))
	})
}
