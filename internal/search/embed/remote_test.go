package embed

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"
)

const testKey = "sk-very-secret"

// openEndpoint opens a remote embedder whose vector for a text is (its length, 1).
// After the opening probe, fault may answer a request in the endpoint's place.
func openEndpoint(t *testing.T, cfg Config, fault func(call int, w http.ResponseWriter, r *http.Request) bool) (Embedder, *atomic.Int32) {
	var calls atomic.Int32
	calls.Store(-1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req struct {
			Model string
			Input []string
		}
		body, _ := io.ReadAll(r.Body)
		if err := json.Unmarshal(body, &req); err != nil || req.Model != "m" || len(req.Input) > remoteBatch ||
			r.URL.Path != "/v1/embeddings" || r.Header.Get("Authorization") != "Bearer "+testKey {
			t.Errorf("bad request to %s: %s", r.URL, body)
		}
		if call := calls.Add(1); call > 0 && fault != nil && fault(int(call), w, r) {
			return
		}
		var items []string
		for i, text := range slices.Backward(req.Input) {
			if text == "" || len(text) > maxRemoteText || strings.ContainsRune(text, utf8.RuneError) {
				t.Errorf("the endpoint was sent %q", text)
			}
			items = append(items, fmt.Sprintf(`{"index": %d, "embedding": [%d, 1]}`, i, len(text)))
		}
		fmt.Fprintf(w, `{"data": [%s]}`, strings.Join(items, ","))
	}))
	t.Cleanup(server.Close)
	cfg.URL, cfg.Model, cfg.APIKey = server.URL+cfg.URL, "m", testKey
	return mustOpen(t, cfg), &calls
}

func TestRemoteBatchesAndKeepsOrder(t *testing.T) {
	for _, path := range []string{"", "/v1/", "/v1/embeddings"} {
		embedder, calls := openEndpoint(t, Config{URL: path}, nil)
		var texts []string
		for i := range 70 {
			texts = append(texts, strings.Repeat("x", i+1))
		}
		vectors := mustEmbed(t, embedder, append(texts, "", "x"+strings.Repeat("技", 9000))...)
		for i, v := range vectors[:70] {
			if math.Abs(float64(v[0]/v[1])-float64(i+1)) > 1e-3 || math.Abs(dot(v, v)-1) > 1e-5 {
				t.Fatalf("vector %d is %v", i, v)
			}
		}
		if calls.Load() != 3 || embedder.Model() != (Model{"remote:m:2", "m", 2}) {
			t.Errorf("%d requests to model %+v", calls.Load(), embedder.Model())
		}
	}
}

func TestRemoteWaitsOutRetryAfter(t *testing.T) {
	t.Parallel()
	embedder, _ := openEndpoint(t, Config{}, func(call int, w http.ResponseWriter, _ *http.Request) bool {
		if call == 1 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return call == 1
	})
	began := time.Now()
	mustEmbed(t, embedder, "text")
	if waited := time.Since(began); waited < time.Second {
		t.Errorf("came back after %s", waited)
	}
}

func TestRemoteRetryAfterBindsLaterCalls(t *testing.T) {
	for _, header := range []string{"50", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		embedder, calls := openEndpoint(t, Config{}, func(_ int, w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		})
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		for range 2 {
			if _, err := embedder.Queries(ctx, []string{"text"}); err == nil || ctx.Err() != nil {
				t.Errorf("got %v; want a failure before the deadline", err)
			}
		}
		if calls.Load() != 1 {
			t.Errorf("Retry-After %s: %d requests, want 1", header, calls.Load())
		}
	}
}

func TestRemoteRetriesAfterTimeout(t *testing.T) {
	t.Parallel()
	embedder, calls := openEndpoint(t, Config{Timeout: 2 * time.Second}, func(call int, _ http.ResponseWriter, r *http.Request) bool {
		if call == 1 {
			<-r.Context().Done()
		}
		return call == 1
	})
	mustEmbed(t, embedder, "text")
	if calls.Load() < 2 {
		t.Error("the stalled request was not repeated")
	}
}

func TestRemoteBadReplies(t *testing.T) {
	for _, c := range []struct {
		status          int
		body, complaint string
	}{
		{401, "wrong key " + testKey[:9], "check the API key"},
		{400, "no such model for " + testKey, "no such model"},
		{307, "", "307"},
		{200, "<html>", "not a list of embeddings"},
		{200, `{"data": []}`, "0 embeddings for 1 texts"},
		{200, `{"data": [{"index": 4, "embedding": [1, 2]}]}`, "index 4"},
		{200, `{"data": [{"embedding": [1, 2, 3]}]}`, "from 2 to 3"},
		{200, `{"data": [{"embedding": [0, 0]}]}`, "no direction"},
	} {
		embedder, calls := openEndpoint(t, Config{}, func(_ int, w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
			return true
		})
		_, err := embedder.Documents(t.Context(), []string{"text"})
		if err == nil || !strings.Contains(err.Error(), c.complaint) || strings.Contains(err.Error(), testKey[:9]) || calls.Load() != 1 {
			t.Errorf("%d %s: got %v after %d requests; want %q, once, without the key", c.status, c.body, err, calls.Load(), c.complaint)
		}
		if _, err := embedder.Queries(t.Context(), []string{"text"}); err == nil || strings.Contains(err.Error(), "no such model") {
			t.Errorf("%d %s: a query got %v; want an error without the endpoint's own words", c.status, c.body, err)
		}
	}
}
