package cli

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestTokenAndCAFilesAsWindowsSavesThem(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"principal": %q}`, r.Header.Get("Authorization"))
	}))
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for _, saved := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		files := map[string]string{"token": "skr_A\n", "ca.pem": string(certificate)}
		for name, text := range files {
			files[name], _ = saved.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		}
		dir := writeTree(t, t.TempDir(), files)
		user{t: t}.ok("whoami", "--url", server.URL, "--token-file", dir+"/token", "--ca-file", dir+"/ca.pem").
			says("principal: Bearer skr_A")
	}
}
