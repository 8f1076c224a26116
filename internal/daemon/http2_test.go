package daemon_test

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/skillreg/skillreg/internal/daemon"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// send makes a request as the admin.
type send func(method, path string, body io.Reader) (*http.Response, error)

// overHTTP2 starts a registry with TLS, and returns a way to open connections to it.
func overHTTP2(t *testing.T) (connect func() send) {
	certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	trust := issue(t, certFile, keyFile, 1)
	s := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.TLSCert, c.TLSKey = certFile, keyFile })
	return func() send {
		transport := &http.Transport{TLSClientConfig: trust.Clone(), Protocols: new(http.Protocols), MaxConnsPerHost: 1}
		transport.Protocols.SetHTTP2(true)
		t.Cleanup(transport.CloseIdleConnections)
		return func(method, path string, body io.Reader) (*http.Response, error) {
			request := rt.Call(http.NewRequestWithContext(t.Context(), method, s.URL()+path, body)).OK(t)
			request.Header.Set("Authorization", "Bearer "+s.AdminToken)
			return transport.RoundTrip(request)
		}
	}
}

func (s send) succeeds(t *testing.T, method, path string, body io.Reader) {
	response, err := s(method, path, body)
	if err != nil {
		t.Error(err)
		return
	}
	defer response.Body.Close()
	if reply, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		t.Errorf("%s answers %s %.300s, %v", path, response.Status, reply, err)
	}
}

// noisy returns a package with files of 6 MiB that do not compress.
func noisy(t *testing.T, name string, files int) io.Reader {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	fmt.Fprintf(rt.Call(archive.Create("SKILL.md")).OK(t), "---\nname: %s\ndescription: Is large.\n---\n", name)
	for i := range files {
		rt.Call(io.CopyN(rt.Call(archive.CreateHeader(&zip.FileHeader{Name: fmt.Sprintf("assets/%d.png", i)})).OK(t),
			rand.Reader, 6<<20)).OK(t)
	}
	rt.Call(0, archive.Close()).OK(t)
	return &buffer
}

func TestUploadsThatWaitDoNotBlockTheirHTTP2Connection(t *testing.T) {
	t.Parallel()
	conn := overHTTP2(t)()
	var uploads sync.WaitGroup
	for i := range 5 {
		archive := noisy(t, fmt.Sprint("large-", i), 2)
		uploads.Go(func() { conn.succeeds(t, http.MethodPost, skills+":upload", archive) })
	}
	uploads.Wait()
}

func TestStalledHTTP2ReadersMakeWay(t *testing.T) {
	t.Parallel()
	connect := overHTTP2(t)
	connect().succeeds(t, http.MethodPost, skills+":upload", noisy(t, "large", 4))
	for range 2 { // Two fill a share.
		stalled := rt.Call(connect()(http.MethodGet, skills+"/large/archive", nil)).OK(t)
		defer stalled.Body.Close()
	}
	connect().succeeds(t, http.MethodGet, skills+"/large/archive", nil)
}

func TestLargeHTTP2HeadersTakeTurns(t *testing.T) {
	t.Parallel()
	conn := overHTTP2(t)()
	const share = 8
	large := skills + ":search?" + strings.Repeat("a", 100_000)
	replies := make(chan string)
	var bodies []*io.PipeWriter
	for range share + 1 {
		body, end := io.Pipe()
		bodies = append(bodies, end)
		go func() {
			response, err := conn(http.MethodPost, large, body)
			if err != nil {
				replies <- err.Error()
				return
			}
			defer response.Body.Close()
			reply, _ := io.ReadAll(response.Body)
			replies <- response.Status + string(reply)
		}()
	}
	if first := <-replies; !strings.HasPrefix(first, "429") || !strings.Contains(first, "HEADERS_BUSY") {
		t.Errorf("one over the share got %.300s", first)
	}
	conn.succeeds(t, http.MethodGet, skills, nil)
	for _, body := range bodies {
		body.Close()
	}
	for range share {
		if reply := <-replies; strings.HasPrefix(reply, "429") {
			t.Errorf("one within the share got %.300s", reply)
		}
	}
}
