package embed

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// quirky is an endpoint whose vector for a text is (its length, 1).
type quirky struct {
	// refuse returns the status for a request, or 0 to answer it.
	refuse func(texts []string) int
	// keep, if not 0, is how many of a request's texts get a vector.
	keep int
	// index, if set, gives the index that is reported for the text at i.
	index func(i int) int

	requests, refusals atomic.Int32
}

func (q *quirky) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	q.requests.Add(1)
	var req struct{ Input []string }
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		return // The embedder has hung up.
	}
	if q.refuse != nil && q.refuse(req.Input) != 0 {
		q.refusals.Add(1)
		http.Error(w, "not that", q.refuse(req.Input))
		return
	}
	var items []string
	for i, text := range req.Input {
		if q.keep != 0 && i == q.keep {
			q.refusals.Add(1)
			break
		}
		if q.index != nil {
			i = q.index(i)
		}
		items = append(items, fmt.Sprintf(`{"index": %d, "embedding": [%d, 1]}`, i, len(text)))
	}
	fmt.Fprintf(w, `{"data": [%s]}`, strings.Join(items, ","))
}

func (q *quirky) open(t *testing.T) Embedder {
	server := httptest.NewServer(q)
	t.Cleanup(server.Close)
	return mustOpen(t, Config{URL: server.URL, Model: "m"})
}

// embedInOrder embeds n texts, checks that each got its own vector, and returns
// how many requests that took, and how many of those were refused.
func (q *quirky) embedInOrder(t *testing.T, embedder Embedder, n int) (requests, refusals int) {
	t.Helper()
	q.requests.Store(0)
	q.refusals.Store(0)
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strings.Repeat("x", i+1)
	}
	for i, v := range mustEmbed(t, embedder, texts...) {
		if math.Abs(float64(v[0]/v[1])-float64(i+1)) > 1e-3 {
			t.Fatalf("vector %d is %v", i, v)
		}
	}
	return int(q.requests.Load()), int(q.refusals.Load())
}

func refuseOver(limit, status int) func([]string) int {
	return func(texts []string) int {
		if len(texts) > limit {
			return status
		}
		return 0
	}
}

func TestRemoteLearnsItsBatchLimit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		endpoint *quirky
		limit    int
	}{
		"10, by 400":             {&quirky{refuse: refuseOver(10, 400)}, 10},
		"31, by 413":             {&quirky{refuse: refuseOver(31, 413)}, 31},
		"5, by 422":              {&quirky{refuse: refuseOver(5, 422)}, 5},
		"1, by 400":              {&quirky{refuse: refuseOver(1, 400)}, 1},
		"16, by 500":             {&quirky{refuse: refuseOver(16, 500)}, 16},
		"10, by a shorter reply": {&quirky{keep: 10}, 10},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const texts = 200
			embedder := c.endpoint.open(t)
			c.endpoint.embedInOrder(t, embedder, texts)
			// What it has learnt is no more than the limit, and at least half of it.
			requests, refusals := c.endpoint.embedInOrder(t, embedder, texts)
			if refusals > 0 || requests > 2*texts/c.limit+1 {
				t.Errorf("once the limit was known, %d of %d requests were refused", refusals, requests)
			}
		})
	}
}

func TestRemoteKeepsItsBatchWhenOneTextIsRefused(t *testing.T) {
	t.Parallel()
	endpoint := &quirky{refuse: func(texts []string) int {
		if strings.Contains(strings.Join(texts, " "), "forbidden") {
			return http.StatusBadRequest
		}
		return 0
	}}
	embedder := endpoint.open(t)
	texts := strings.Fields(strings.Repeat("fine ", 20) + "forbidden" + strings.Repeat(" fine", 11))
	if _, err := embedder.Documents(t.Context(), texts); err == nil || !strings.Contains(err.Error(), "400") {
		t.Errorf("got %v, want the refusal", err)
	}
	if requests, _ := endpoint.embedInOrder(t, embedder, remoteBatch); requests != 1 {
		t.Errorf("a full batch then took %d requests", requests)
	}
}

func TestRemoteDoesNotSplitBatchesInAnOutage(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	endpoint := &quirky{refuse: func([]string) int {
		if down.Load() {
			return http.StatusInternalServerError
		}
		return 0
	}}
	embedder := endpoint.open(t)
	down.Store(true)
	if _, err := embedder.Documents(t.Context(), make([]string, remoteBatch)); err == nil || endpoint.refusals.Load() != remoteAttempts+1 {
		t.Errorf("got %v after %d requests, want each attempt and one single text to fail", err, endpoint.refusals.Load())
	}
	down.Store(false)
	if requests, _ := endpoint.embedInOrder(t, embedder, remoteBatch); requests != 1 {
		t.Errorf("a full batch then took %d requests", requests)
	}
}

func TestBatchLimitOnlyFallsUntilItIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limit batchLimit
		if !limit.lower(8) || limit.lower(16) || limit.get() != 8 {
			t.Errorf("after 8 and 16 the limit is %d", limit.get())
		}
		time.Sleep(batchMemory)
		if limit.get() != remoteBatch {
			t.Errorf("after %s the limit is still %d", batchMemory, limit.get())
		}
	})
}

func TestRemoteIndexes(t *testing.T) {
	t.Parallel()
	allZero := &quirky{index: func(int) int { return 0 }}
	if requests, _ := allZero.embedInOrder(t, allZero.open(t), 40); requests != 2 {
		t.Errorf("with every index 0, 40 texts took %d requests", requests)
	}
	// Indexes that differ claim an order, so a repeat among them is a fault.
	someRepeated := &quirky{index: func(i int) int { return i / 2 }}
	if _, err := someRepeated.open(t).Documents(t.Context(), []string{"a", "b", "c"}); err == nil ||
		!strings.Contains(err.Error(), "repeated") {
		t.Errorf("got %v, want a complaint about the index", err)
	}
}
