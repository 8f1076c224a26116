// Package oidctest runs a real OpenID Connect provider, npm's oidc-provider, on
// loopback. Start at [Listen].
package oidctest

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/skillreg/skillreg/internal/testing/testenv"
)

// The provider's one client.
const (
	ClientID     = "skillreg-console"
	ClientSecret = "only-for-tests"
)

// Provider is a running provider. Its sign-in page has a field "login": whoever
// submits a name there is that subject, with the claim groups = [name].
type Provider struct {
	Issuer string

	input  io.WriteCloser
	output *bufio.Scanner
	log    *strings.Builder
	cmd    *exec.Cmd
}

// Listen gives a provider its address, which a daemon needs before it can have
// one of its own. The provider answers once [Provider.Serve] is called.
func Listen(t testing.TB) *Provider {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	dir := filepath.Join(filepath.Dir(source), "provider")
	p := &Provider{log: &strings.Builder{}}
	p.cmd = exec.CommandContext(t.Context(), testenv.NodeProgram(t), filepath.Join(dir, "provider.mjs"))
	p.cmd.Dir, p.cmd.Stderr = testenv.Node(t, dir), p.log
	p.cmd.Env = append(p.cmd.Environ(), testenv.CompileCaches()...)
	var err error
	if p.input, err = p.cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	output, err := p.cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	p.output = bufio.NewScanner(output)
	p.Issuer = p.await(t, "http://")
	return p
}

// Serve starts answering, with the given redirect URI for the client.
func (p *Provider) Serve(t testing.TB, redirectURI string) {
	t.Helper()
	settings := map[string]string{"clientId": ClientID, "clientSecret": ClientSecret, "redirectUri": redirectURI}
	if err := json.NewEncoder(p.input).Encode(settings); err != nil {
		t.Fatal(err)
	}
	p.await(t, "ready")
}

func (p *Provider) await(t testing.TB, prefix string) string {
	t.Helper()
	for p.output.Scan() {
		if line := p.output.Text(); strings.HasPrefix(line, prefix) {
			return line
		}
	}
	p.Stop()
	t.Fatalf("the OIDC provider ended:\n%s", p.log)
	return ""
}

// Stop ends the provider.
func (p *Provider) Stop() {
	_ = p.input.Close()
	_ = p.cmd.Wait()
}

// JobToken returns a signed token such as a CI service gives a job. The
// audience must be a URI.
func (p *Provider) JobToken(t testing.TB, audience string, lifetime time.Duration, claims map[string]any) string {
	t.Helper()
	form := url.Values{"grant_type": {"client_credentials"}, "resource": {audience}}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.Issuer+"/token", strings.NewReader(form.Encode()))
	if err != nil {
		t.Fatal(err)
	}
	extra, err := json.Marshal(claims)
	if err != nil {
		t.Fatal(err)
	}
	request.SetBasicAuth(ClientID, ClientSecret)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("X-Claims", string(extra))
	request.Header.Set("X-Lifetime", strconv.Itoa(int(lifetime.Seconds())))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var reply map[string]any
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		t.Fatal(err)
	}
	token, ok := reply["access_token"].(string)
	if !ok {
		t.Fatalf("the provider gave no token: %v", reply)
	}
	return token
}
