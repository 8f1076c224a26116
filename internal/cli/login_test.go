package cli

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestALoginOutlastsAFailedPoll(t *testing.T) {
	server := rt.New(t, rt.KeywordsOnly)
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent")

	var polls atomic.Int32
	registry := httputil.NewSingleHostReverseProxy(rt.Call(url.Parse(server.URL())).OK(t))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "logins:check") {
			registry.ServeHTTP(w, r)
			return
		}
		switch polls.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusBadGateway)
		default: // It waits no longer, and its secret is no token: the user has declined.
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte("{}"))
		}
	}))
	defer front.Close()
	user{t: t}.exits(exitDenied, "login", front.URL, "--no-browser").says("Trying again", "was declined")
	if polls.Load() != 3 {
		t.Errorf("it asked %d times", polls.Load())
	}
}
