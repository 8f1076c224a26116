package registrytest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Receiver takes webhooks on loopback, and checks each with the specification's own library.
type Receiver struct {
	URL string
	// Secret must be set before the first event. Status, unless 0, is its answer.
	Secret atomic.Pointer[string]
	Status atomic.Int32

	mu       sync.Mutex
	messages []Message
}

// Message is one request that a [Receiver] got.
type Message struct {
	ID, Type, Text string
	Data           struct {
		Namespace, Skill string
		Details          map[string]string
	}
}

// NewReceiver starts a receiver.
func NewReceiver(t testing.TB) *Receiver {
	r := &Receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		secret := r.Secret.Load()
		if err != nil || secret == nil { // The sender died, or the test has yet to be told the secret.
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		m := Message{ID: req.Header.Get(standardwebhooks.HeaderWebhookID)}
		verifier, err := standardwebhooks.NewWebhook(*secret)
		if err == nil {
			err = verifier.Verify(body, req.Header)
		}
		if err != nil || json.Unmarshal(body, &m) != nil {
			t.Errorf("a delivery does not verify: %v: %s", err, body)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.messages = append(r.messages, m); r.Status.Load() != 0 {
			w.WriteHeader(int(r.Status.Load()))
		}
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL + "/hook"
	return r
}

// Got returns the messages of one type so far, or with "" all of them.
func (r *Receiver) Got(kind string) []Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.messages), func(m Message) bool { return kind != "" && m.Type != kind })
}

// Await waits for at least n messages of one type.
func (r *Receiver) Await(t testing.TB, kind string, n int) []Message {
	t.Helper()
	Eventually(t, "webhooks of type "+kind, func() bool { return len(r.Got(kind)) >= n })
	return r.Got(kind)
}
