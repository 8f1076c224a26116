package daemon_test

import (
	"encoding/hex"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// collectTraces turns tracing on. The function that it returns turns it off, and gives all that was exported.
func collectTraces(t *testing.T) func() string {
	var (
		mu     sync.Mutex
		traces strings.Builder
	)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_, _ = io.Copy(&traces, r.Body)
	}))
	t.Cleanup(collector.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	stopTracing := rt.Call(daemon.StartTracing(t.Context(), slog.Default())).OK(t)
	return func() string {
		rt.Call(0, stopTracing(t.Context())).OK(t)
		mu.Lock()
		defer mu.Unlock()
		return traces.String()
	}
}

func TestTelemetryTellsOfRequestsAndKeepsSecrets(t *testing.T) {
	traces := collectTraces(t)
	s := rt.New(t)
	s.Namespace(t, "hush-space")
	s.Publish(t, "hush-space", "hush-skill", "Says hush.", "text")
	token := s.Token(t, "someone", "hush-space", skill.Reader)
	const private, traceID = "/api/v1/namespaces/hush-space/skills", "4bf92f3577b34da6a3ce929d0e0e4736"
	reply := s.HTTP(t, "GET", private+":search?query=hush", token, "",
		"X-Request-Id", "from-the-proxy", "Traceparent", "00-"+traceID+"-00f067aa0ba902b7-01")
	if reply.Header.Get("X-Request-Id") != "from-the-proxy" {
		t.Errorf("the reply is %+v", reply)
	}
	s.HTTP(t, "GET", private+"/hush-absent:load", token, "")

	// A token in every place that it does not belong.
	var errors strings.Builder
	for _, path := range []string{
		"/" + token, "/api/v1/namespaces/" + token, private + "?pageToken=" + token, private + "?pageSize=" + token, "/v1/" + token,
	} {
		errors.WriteString(s.HTTP(t, "GET", path, token, "", "X-Request-Id", token).Body)
	}
	errors.WriteString(s.HTTP(t, "POST", "/api/v1/tokens/"+token+":revoke", s.AdminToken, "{}").Body)
	errors.WriteString(s.HTTP(t, "GET", private, "", "", "Authorization", "Token "+token).Body)
	errors.WriteString(s.HTTP(t, "GET", private, token+"x", "").Body)
	errors.WriteString(s.HTTP(t, "HUSH", private, token, "").Body)

	metrics := s.HTTP(t, "GET", "/metrics", "", "").Body
	for _, c := range []struct {
		name, text string
		want       []string
	}{
		{"log", s.Log(), []string{
			"id=from-the-proxy protocol=http method=skillreg.v1.SkillRegistry/SearchSkills code=OK", "trace=" + traceID,
		}},
		{"metrics", metrics, []string{
			`skillreg_requests_total{code="NOT_FOUND",method="skillreg.v1.SkillRegistry/LoadSkill",protocol="http"} 1`,
			`skillreg_request_duration_seconds_count{method="skillreg.v1.SkillRegistry/PublishSkill",protocol="grpc"} 1`,
			`skillreg_database_connections{state="limit"}`,
		}},
		{"traces", traces(), []string{
			"skillreg.v1.SkillRegistry/SearchSkills", "from-the-proxy", string(rt.Call(hex.DecodeString(traceID)).OK(t)),
		}},
	} {
		for _, want := range c.want {
			if !strings.Contains(c.text, want) {
				t.Errorf("the %s lack %q", c.name, want)
			}
		}
		for _, secret := range []string{token[4:], s.AdminToken[4:], "hush"} {
			if strings.Contains(strings.ToLower(c.text), strings.ToLower(secret)) {
				t.Errorf("the %s hold %q", c.name, secret)
			}
		}
	}
	if strings.Contains(strings.ToUpper(errors.String()), token[4:]) {
		t.Errorf("an error holds the token:\n%s", errors.String())
	}
}
