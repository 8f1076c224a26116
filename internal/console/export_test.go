package console

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/skillreg/skillreg/internal/platform/seal"
)

// SessionCookies returns the cookies of a session that has the given time left.
func SessionCookies(t *testing.T, keys seal.Keys, token string, renewAt time.Time, left time.Duration) []*http.Cookie {
	t.Helper()
	sealer, err := newSealer(keys.For(cookiePurpose))
	if err != nil {
		t.Fatal(err)
	}
	recorder := httptest.NewRecorder()
	r := &request{console: &console{sealer: sealer}, w: recorder, http: httptest.NewRequest(http.MethodGet, "/", nil)}
	if err := r.seal(cookie{sessionCookie.name, left}, session{Token: token, CSRF: "csrf", RenewAt: renewAt}); err != nil {
		t.Fatal(err)
	}
	cookies := recorder.Result().Cookies()
	for _, c := range cookies {
		c.MaxAge = 0 // As a browser that ignores the expiry would keep it.
	}
	return cookies
}
