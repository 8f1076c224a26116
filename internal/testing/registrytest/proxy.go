package registrytest

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/daemon"
)

// BehindProxy starts a daemon behind a proxy that serves it under a path, and
// takes that path off if strip is set. Config.PublicURL is where to reach it. A
// request to the proxy for any other path fails the test.
func BehindProxy(t testing.TB, strip bool, options ...Option) *Server {
	t.Helper()
	const prefix = "/tools/skills"
	front := httptest.NewUnstartedServer(nil)
	t.Cleanup(front.Close)
	s := New(t, append(options, func(c *daemon.Config) {
		c.PublicURL, c.AllowAnonymous = "http://"+front.Listener.Addr().String()+prefix, new(true)
	})...)
	var forward http.Handler = httputil.NewSingleHostReverseProxy(Call(url.Parse(s.URL())).OK(t))
	if strip {
		forward = http.StripPrefix(prefix, forward)
	}
	front.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, prefix) {
			// Browsers, and the skills command line, ask for these by themselves.
			if r.URL.Path != "/favicon.ico" && !strings.HasPrefix(r.URL.Path, "/.well-known/") {
				t.Errorf("a request for %s left the registry's path", r.URL)
			}
			http.NotFound(w, r)
			return
		}
		forward.ServeHTTP(w, r)
	})
	front.Start()
	return s
}
