package outbound

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

// Go reads the variable once, so no other test of this package may use TLS.
func TestAPrivateAuthorityIsTrustedAsTheGuideSays(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", file)
	policy, err := New([]string{server.URL})
	if err != nil {
		t.Fatal(err)
	}
	response, err := policy.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
}
