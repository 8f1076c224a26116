package provision

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

const hubToken = "hf_not_a_real_token"

func fetchWeights(ctx context.Context, t *testing.T, hub string) (said string, err error) {
	t.Setenv("HF_ENDPOINT", hub)
	var progress strings.Builder
	_, err = Cache{Dir: t.TempDir(), Progress: &progress}.ModelFile(ctx, "org/model", "abc", "m.onnx", sum("weights"))
	if strings.Contains(fmt.Sprint(&progress, err), hubToken) {
		t.Errorf("the token shows in %q or %v", &progress, err)
	}
	return progress.String(), err
}

func TestTokenGoesToTheHubAlone(t *testing.T) {
	t.Setenv("HF_TOKEN", hubToken+"\n")
	// The storage server has the hub's host name, to which Go would pass the header on.
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "" {
			t.Errorf("another server was sent %q", got)
		}
		fmt.Fprint(w, "weights")
	}))
	defer storage.Close()
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+hubToken:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path != "/renamed":
			http.Redirect(w, r, "/renamed", http.StatusTemporaryRedirect)
		default:
			http.Redirect(w, r, storage.URL, http.StatusFound)
		}
	}))
	defer hub.Close()
	if _, err := fetchWeights(t.Context(), t, hub.URL); err != nil {
		t.Error(err)
	}
	pinned := release{storage.URL, "1.0-0", map[string]build{"linux/amd64": {"linux-64", sum("weights")}}}
	if _, err := (Cache{Dir: t.TempDir()}).fetchMicromamba(t.Context(), pinned, "linux/amd64"); err != nil {
		t.Error(err)
	}
}

func TestHubRefusalsNameTheToken(t *testing.T) {
	for _, c := range []struct {
		token  string
		status int
		want   string
	}{
		{"", 401, "401 Unauthorized; set HF_TOKEN"},
		{"", 429, "set HF_TOKEN"},
		{hubToken, 401, "401 Unauthorized; check HF_TOKEN"},
		{hubToken, 403, "403 Forbidden; check HF_TOKEN"},
		{hubToken + "\nsecond line", 200, "HF_TOKEN holds"},
	} {
		t.Setenv("HF_TOKEN", c.token)
		hub, _ := serve(t, "/org/model/resolve/abc/m.onnx", func(_ int32, w http.ResponseWriter) {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(c.status)
		})
		if _, err := fetchWeights(t.Context(), t, hub.URL); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestBusyHubIsAskedAgain(t *testing.T) {
	t.Setenv("HF_TOKEN", "")
	for name, c := range map[string]struct {
		status          int
		retryAfter      string
		busyFor, calls  int32
		said, complaint string
	}{
		"as it asks":            {429, "1", 1, 2, "again in 1s", "<nil>"},
		"at a date":             {429, time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat), 2, 3, "again in 0s", "<nil>"},
		"with no header":        {503, "", 1, 2, "again in 1s", "<nil>"},
		"only so many times":    {429, "0", 99, 5, "", "after 5 attempts"},
		"not after a long wait": {429, "3600", 99, 1, "", "asks for a wait of 1h0m0s"},
		"not after a refusal":   {404, "0", 99, 1, "", "404"},
	} {
		hub, calls := serve(t, "/org/model/resolve/abc/m.onnx", func(call int32, w http.ResponseWriter) {
			if call <= c.busyFor {
				w.Header().Set("Retry-After", c.retryAfter)
				w.WriteHeader(c.status)
			}
			fmt.Fprint(w, "weights")
		})
		said, err := fetchWeights(t.Context(), t, hub.URL)
		if !strings.Contains(fmt.Sprint(err), c.complaint) || !strings.Contains(said, c.said) || calls.Load() != c.calls {
			t.Errorf("%s: got %v after %d requests, having said %q", name, err, calls.Load(), said)
		}
	}
}

// cancelOnWrite cancels a download as soon as it says anything.
type cancelOnWrite context.CancelFunc

func (c cancelOnWrite) Write(p []byte) (int, error) {
	c()
	return len(p), nil
}

func TestWaitForTheHubCanBeCancelled(t *testing.T) {
	hub, calls := serve(t, "/org/model/resolve/abc/m.onnx", func(_ int32, w http.ResponseWriter) {
		w.Header().Set("Retry-After", "300")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_TOKEN", "")
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Cache{Dir: t.TempDir(), Progress: cancelOnWrite(cancel)}.ModelFile(ctx, "org/model", "abc", "m.onnx", sum("weights"))
	if !errors.Is(err, context.Canceled) || calls.Load() != 1 {
		t.Errorf("got %v after %d requests", err, calls.Load())
	}
}
