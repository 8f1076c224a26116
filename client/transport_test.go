package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
)

// These tests need replies that a healthy registry never gives.
func stub(t *testing.T, handler http.HandlerFunc) *client.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := client.New(client.Config{URL: server.URL + "/", Token: "secret\n"})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestRetries(t *testing.T) {
	t.Parallel()
	load := func(c *client.Client) error { _, err := c.Load(t.Context(), "pdf"); return err }
	search := func(c *client.Client) error { _, err := c.Search(t.Context(), "pdf"); return err }
	publish := func(c *client.Client) error { _, err := c.Publish(t.Context(), []byte("x")); return err }
	for name, tc := range map[string]struct {
		call             func(*client.Client) error
		status, failures int
		retryAfter       string
		requests         int32
		code             codes.Code
		atLeast          time.Duration
	}{
		"read through an outage":     {load, 503, 2, "", 3, codes.OK, 0},
		"read through a hang-up":     {load, 0, 1, "", 2, codes.OK, 0},
		"search is safe":             {search, 503, 1, "", 2, codes.OK, 0},
		"attempts are bounded":       {load, 503, 99, "", 4, codes.Unavailable, 0},
		"write is sent once":         {publish, 503, 1, "", 1, codes.Unavailable, 0},
		"write after a hang-up":      {publish, 0, 1, "", 1, codes.Unavailable, 0},
		"rate-limited write waits":   {publish, 429, 1, "1", 2, codes.OK, time.Second},
		"long wait is left to us":    {load, 429, 1, "3600", 1, codes.ResourceExhausted, 0},
		"foreign 404 is not a skill": {load, 404, 1, "", 1, codes.Unknown, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			c := stub(t, func(w http.ResponseWriter, _ *http.Request) {
				switch {
				case int(requests.Add(1)) > tc.failures:
					fmt.Fprint(w, `{"fieldFromTheFuture": 1}`)
				case tc.status == 0:
					panic(http.ErrAbortHandler)
				default:
					w.Header().Set("Retry-After", tc.retryAfter)
					w.WriteHeader(tc.status)
				}
			})
			start := time.Now()
			if err := tc.call(c); status.Code(err) != tc.code || requests.Load() != tc.requests {
				t.Errorf("got %v after %d requests, want %v after %d", err, requests.Load(), tc.code, tc.requests)
			}
			if waited := time.Since(start); waited < tc.atLeast {
				t.Errorf("waited %v, want at least %v", waited, tc.atLeast)
			}
		})
	}
}

func TestRequestForms(t *testing.T) {
	t.Parallel()
	seen := make(chan string, 1)
	c := stub(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- strings.TrimSpace(r.Method + " " + strings.TrimPrefix(r.RequestURI, "/api/v1/namespaces/") + " " + string(body))
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error": {"code": 400, "message": "held", "status": "FAILED_PRECONDITION", "details": [
			{"@type": "type.googleapis.com/future.Detail"},
			{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "QUARANTINED"}]}}`)
	})
	_, err := c.File(t.Context(), "pdf@2", "a b/50%:#?.md")
	if got, want := <-seen, "GET default/skills/pdf@2/files/a%20b/50%25%3A%23%3F.md"; got != want {
		t.Errorf("sent %s, want %s", got, want)
	}
	if status.Code(err) != codes.FailedPrecondition || client.Reason(err) != "QUARANTINED" || err.Error() != "held" {
		t.Errorf("got %v (%v, %q)", err, status.Code(err), client.Reason(err))
	}
	request := &skillregv1.PublishSkillRequest{
		Namespace: "team", Source: &skillregv1.PublishSkillRequest_Archive{Archive: []byte("raw")},
		Labels: map[string]string{"k": "v"}, Tags: []string{"a", "b"}, Origin: &skillregv1.Origin{Commit: "c"}, Propose: true,
	}
	_, _ = c.API().PublishSkill(t.Context(), request)
	if got, want := <-seen, "POST team/skills:upload?labels%5Bk%5D=v&origin.commit=c&propose=true&tags=a&tags=b raw"; got != want {
		t.Errorf("sent %s, want %s", got, want)
	}
	if request.GetNamespace() != "team" || request.GetArchive() == nil {
		t.Errorf("the caller's request was changed: %v", request)
	}
	for _, bad := range [][2]string{{"", "a"}, {"a/b", "a"}, {"..", "a"}, {"pdf", "../archive"}, {"pdf", "/a"}, {"pdf", ""}} {
		if _, err := c.File(t.Context(), bad[0], bad[1]); status.Code(err) != codes.InvalidArgument {
			t.Errorf("File(%q): %v, want InvalidArgument", bad, err)
		}
	}
}

func TestRedirectKeepsTokenHome(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the other origin got the token")
		}
		fmt.Fprint(w, `{"name": "public"}`)
	}))
	defer elsewhere.Close()
	c := stub(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer secret" {
			t.Error("the registry itself got no token")
		}
		http.Redirect(w, r, elsewhere.URL, http.StatusFound)
	})
	if _, err := c.Load(t.Context(), "pdf"); err == nil || !strings.Contains(err.Error(), "redirects to "+elsewhere.URL+",") {
		t.Errorf("a call that would lose its token gives %v", err)
	}
	moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusFound))
	defer moved.Close()
	if loaded, err := must(client.New(client.Config{URL: moved.URL})).Load(t.Context(), "pdf"); err != nil || loaded.GetName() != "public" {
		t.Errorf("a call without a token got %q, error %v", loaded.GetName(), err)
	}
	if _, err := c.API().DeleteSkill(t.Context(), &skillregv1.DeleteSkillRequest{Name: "pdf"}); err == nil {
		t.Error("a delete that was redirected to a GET passed for done")
	}
}

func TestRedirectKeepsPromptHome(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the other origin got the prompt")
	}))
	defer elsewhere.Close()
	moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer moved.Close()
	anonymous := must(client.New(client.Config{URL: moved.URL}))
	_, err := anonymous.API().SuggestSkills(t.Context(), &skillregv1.SuggestSkillsRequest{Prompt: "hi"})
	if err == nil || !strings.Contains(err.Error(), "where the prompt is not sent") {
		t.Errorf("got %v", err)
	}
}

func TestDamagedBytesAreRefused(t *testing.T) {
	t.Parallel()
	c := stub(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Skillreg-Sha256", strings.Repeat("0", 64))
		fmt.Fprint(w, "damaged")
	})
	if _, err := c.Download(t.Context(), "pdf"); status.Code(err) != codes.DataLoss {
		t.Errorf("Download: %v", err)
	}
	if data, err := c.File(t.Context(), "pdf", "a"); status.Code(err) != codes.DataLoss || data != nil {
		t.Errorf("File: %q, %v", data, err)
	}
}

func TestCancellationKeepsItsCause(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	c := stub(t, func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() })
	if _, err := c.Load(ctx, "pdf"); !errors.Is(err, context.Canceled) || status.Code(err) != codes.Canceled {
		t.Errorf("got %v (%v)", err, status.Code(err))
	}
}

func TestBadURLs(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"localhost:8080", "ftp://host", "http://", "http://me:hunter2@host", "http://host/?x=1"} {
		if _, err := client.New(client.Config{URL: url}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("New(%q): %v", url, err)
		}
	}
}

func TestEnvironmentTokenStaysWithItsRegistry(t *testing.T) {
	t.Setenv("SKILLREG_URL", "http://127.0.0.1:8080")
	t.Setenv("SKILLREG_TOKEN", "ambient")
	for url, want := range map[string]string{"": "ambient", "http://127.0.0.1:8080": ""} {
		if got := must(must(client.New(client.Config{URL: url})).Token(t.Context())); got != want {
			t.Errorf("with URL %q the token is %q, want %q", url, got, want)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
