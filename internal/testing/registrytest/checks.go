package registrytest

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Result is what a call returned. Make one with [Call].
type Result[T any] struct {
	value T
	err   error
}

// Call takes a call's two results, so that a test can check them in one line.
func Call[T any](value T, err error) Result[T] { return Result[T]{value, err} }

// OK returns the call's value, or ends the test if the call failed.
func (r Result[T]) OK(t testing.TB) T {
	t.Helper()
	if r.err != nil {
		t.Fatalf("unexpected failure: %v", r.err)
	}
	return r.value
}

// Fails checks that the call failed with a code, and a message that holds text.
func (r Result[T]) Fails(t testing.TB, code codes.Code, text string) {
	t.Helper()
	if st := status.Convert(r.err); st.Code() != code || !strings.Contains(st.Message(), text) {
		t.Errorf("got %v, want %v with %q", r.err, code, text)
	}
}

// Reply is an HTTP response, read whole.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// HTTP sends a request to a path of the HTTP port, with a token unless that is
// empty, and follows no redirect. headers alternate names and values.
func (s *Server) HTTP(t testing.TB, method, path, token, body string, headers ...string) Reply {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL()+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatalf("%s %.200s: %v", method, path, err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatalf("%s %.200s: %v", method, path, err)
	}
	return Reply{Status: response.StatusCode, Header: response.Header, Body: string(content)}
}

// Eventually waits for something that only the passing of time brings about,
// such as a token's expiry.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
