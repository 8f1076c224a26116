package registrytest

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// BrokenHosts starts servers on loopback that each fail in another way. It returns their URLs,
// each with the words in which the registry should tell of the failure.
func BrokenHosts(t testing.TB) map[string]string {
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(hangsUp.Close)
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)
	// Nothing listens on the port at a connection's near end, and no other test can take it while that is open.
	held := Call(new(net.Dialer).DialContext(t.Context(), "tcp", hangsUp.Listener.Addr().String())).OK(t)
	t.Cleanup(func() { held.Close() })
	return map[string]string{
		hangsUp.URL:                           "the host closed the connection before it had answered",
		untrusted.URL:                         "is signed by an authority that the registry does not trust",
		"http://" + held.LocalAddr().String(): "the host refused the connection",
		strings.Replace(hangsUp.URL, "http:", "https:", 1): "the host does not use TLS on that port",
	}
}
