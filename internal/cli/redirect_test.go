package cli

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// movedTo starts a server that stands for a registry's old address.
func movedTo(t *testing.T, address string) string {
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, address+r.URL.RequestURI(), http.StatusPermanentRedirect)
	}))
	t.Cleanup(old.Close)
	return old.URL
}

func TestARedirectNeverMakesACommandAnonymous(t *testing.T) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	old := movedTo(t, server.URL())
	ann := signIn(t, old, server.AdminToken, "default")
	for _, command := range [][]string{{"whoami"}, {"list"}, {"search", "tea"}, {"publish", skillFolder(t, "tea", "Boil.")}} {
		ann.exits(exitFailed, command...).says("redirects to " + server.URL() + ",").omits(server.AdminToken)
	}
}

func TestLoginSavesNothingUnlessTheRegistrySawTheToken(t *testing.T) {
	server := rt.New(t, rt.KeywordsOnly)
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "config"))
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent")

	old := movedTo(t, server.URL())
	signIn(t, old, server.AdminToken, "default").exits(exitFailed, "login").says("redirects to " + server.URL() + ",").omits("Signed in")
	// Nobody is sent to confirm a code whose token could not be used.
	user{t: t}.exits(exitFailed, "login", old, "--no-browser").says("redirects to " + server.URL() + ",").omits("enter the code")

	target := rt.Call(url.Parse(server.URL())).OK(t)
	stripping := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Del("Authorization")
	}})
	defer stripping.Close()
	signIn(t, stripping.URL, server.AdminToken, "default").exits(exitDenied, "login").says("did not receive the token").omits("Signed in")

	for _, entry := range rt.Call(os.ReadDir(home)).OK(t) {
		if strings.Contains(entry.Name(), "config") {
			t.Errorf("a login was saved in %s", entry.Name())
		}
	}
}
