package cli

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestAnUnchangedSyncIsOneRequestThatNamesNoMember(t *testing.T) {
	server, admin := newLedger(t)
	admin.ok("set", "put", "prod", "--all")
	var mu sync.Mutex
	var bodies [][]byte
	w := behindLine(t, server, func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		body := rt.Call(io.ReadAll(r.Body)).OK(t)
		r.Body = io.NopCloser(bytes.NewReader(body))
		mu.Lock()
		bodies = append(bodies, body)
		mu.Unlock()
		registry.ServeHTTP(w, r)
	})
	w.do(0, "sync", "prod")
	first := len(bodies)
	w.do(0, "sync").says("3 unchanged")
	if sent := bodies[first:]; len(sent) != 1 || bytes.Contains(sent[0], []byte("ledger")) {
		t.Errorf("it sent %q", sent)
	}
}

func TestSilenceAboutMembersIsNoAnswer(t *testing.T) {
	server, admin := newLedger(t)
	admin.ok("set", "put", "prod", "--all")
	w := behindLine(t, server, func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		body := rt.Call(io.ReadAll(r.Body)).OK(t)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte(`"hash"`)) && bytes.Contains(body, []byte(`"sets"`)) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"sets": [{"name": "prod"}]}`)
			return
		}
		registry.ServeHTTP(w, r)
	})
	w.do(0, "sync", "prod")
	w.do(exitFailed, "sync").says("does not match the skills that skillctl asked about")
	w.holds(".claude/skills/tea/SKILL.md", "One.")
}
