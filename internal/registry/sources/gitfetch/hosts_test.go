package gitfetch_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skillreg/skillreg/internal/registry/sources/gitfetch"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// A rule is what a host demands of a request. It answers one that fails it, and then returns true.
type rule = func(http.ResponseWriter, *http.Request) bool

// standIn is a transport that takes every request to one repository on loopback, whatever its URL.
type standIn struct {
	repo     *rt.Repository
	requests atomic.Int32
}

func (s *standIn) RoundTrip(r *http.Request) (*http.Response, error) {
	s.requests.Add(1)
	service := "/git-upload-pack"
	if r.Method == http.MethodGet {
		service = "/info/refs?" + r.URL.RawQuery
	}
	to, err := url.Parse(s.repo.URL + service)
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.URL = to
	return http.DefaultTransport.RoundTrip(r)
}

// fetchFrom checks out a repository that is known by an address, and whose host has a rule.
func fetchFrom(t *testing.T, address, token string, host rule) (requests int, err error) {
	via := &standIn{repo: rt.NewRepository(t)}
	via.repo.Commit(map[string]string{"a": "one"})
	via.repo.Intercept.Store(&host)
	remote := gitfetch.Remote{URL: rt.Call(url.Parse(address)).OK(t), Token: token, Transport: via, Limits: gitfetch.DefaultLimits()}
	commit, err := remote.Resolve(t.Context(), "")
	var dir string
	if err == nil {
		dir, _, err = commit.CheckOut(t.Context(), t.TempDir(), "skills")
	}
	if err == nil {
		_, err = os.Stat(filepath.Join(dir, "a"))
	}
	return int(via.requests.Load()), err
}

func basic(user, password string) string {
	r := &http.Request{Header: http.Header{}}
	r.SetBasicAuth(user, password)
	return r.Header.Get("Authorization")
}

// wants is the rule of a host that takes one Authorization header.
func wants(authorization, challenge string) rule {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") == authorization {
			return false
		}
		w.Header().Set("WWW-Authenticate", challenge)
		http.Error(w, "Invalid credentials", http.StatusUnauthorized)
		return true
	}
}

func azure(w http.ResponseWriter, r *http.Request) bool {
	if _, password, _ := r.BasicAuth(); password != "pat" {
		http.Redirect(w, r, "https://login.example.com/_signin?state=private", http.StatusFound)
		return true
	}
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	if r.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")) {
		http.Error(w, "TF401041: Clients must support multi-ack.", http.StatusBadRequest)
		return true
	}
	return false
}

func TestEachHostGetsItsTokenInItsOwnForm(t *testing.T) {
	t.Parallel()
	const cloud, center, mirror = `Basic realm="Bitbucket.org HTTP"`, `Basic realm="Atlassian Bitbucket"`, "https://git.example.com/a/b.git"
	const apiUser = "x-bitbucket-api-token-auth"
	for name, c := range map[string]struct {
		address, token string
		host           rule
		refusals       int
	}{
		"GitHub":                 {"https://github.com/a/b", "t", wants(basic("x-access-token", "t"), `Basic realm="GitHub"`), 0},
		"Azure DevOps":           {"https://dev.azure.com/acme/My%20Project/_git/skills", "pat", azure, 0},
		"Azure, an Entra token":  {"https://dev.azure.com/a/b/_git/c", "t", wants("Bearer t", `Bearer realm=x, Basic realm=x`), 1},
		"Cloud, an access token": {"https://bitbucket.org/a/b.git", "ATCTT1", wants(basic("x-token-auth", "ATCTT1"), cloud), 0},
		"Cloud, an API token":    {"https://bitbucket.org/a/b.git", "ATATT1", wants(basic(apiUser, "ATATT1"), cloud), 0},
		"Cloud, any API token":   {"https://bitbucket.org/a/b.git", "t", wants(basic(apiUser, "t"), ""), 1},
		"Cloud, behind a proxy":  {mirror, "t", wants(basic(apiUser, "t"), cloud), 2},
		"Cloud, with a user":     {"https://bitbucket.org/a/b.git", "ann:t", wants(basic("ann", "t"), cloud), 0},
		"Data Center":            {mirror, "t", wants("Bearer t", center), 1},
		"Data Center, by path":   {"https://git.example.com/scm/a/b.git", "t", wants("Bearer t", `Basic realm="Acme"`), 1},
	} {
		if requests, err := fetchFrom(t, c.address, c.token, c.host); err != nil || requests != 2+c.refusals {
			t.Errorf("%s: %v, after %d requests", name, err, requests)
		}
	}
	if requests, err := fetchFrom(t, "https://gitlab.com/a/b", "old", wants("", `Basic realm="GitLab"`)); err == nil || requests != 1 {
		t.Errorf("a wrong token is sent %d times, and gives %v", requests, err)
	}
}

func TestAHostsExplanationReachesTheUser(t *testing.T) {
	t.Parallel()
	const token = "hunter2-hunter2"
	answer := func(method string, status int, kind, body string) rule {
		return func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method == method {
				w.Header().Set("Content-Type", kind)
				w.WriteHeader(status)
				fmt.Fprint(w, strings.ReplaceAll(body, "SENT", r.Header.Get("Authorization")))
			}
			return r.Method == method
		}
	}
	const plain, page = "text/plain", "text/html; charset=utf-8"
	tokenAtTheCut := strings.Repeat("x", 245) + token + strings.Repeat("y", 1<<20)
	for want, host := range map[string]rule{
		"400 Bad Request (TF401041: not as expected.)":     answer("POST", 400, plain, "TF401041:\nnot as expected.\n"),
		"403 Forbidden (Enable SAML for the token); check": answer("GET", 403, plain, "Enable SAML for the token"),
		"502 Bad Gateway (Down & out)":                     answer("GET", 502, page, "<style>p{}</style><TITLE>Down &amp; out</TITLE>"),
		`500 Internal Server Error (\x1b[2J\u202e)`:        answer("GET", 500, plain, "\x1b[2J\u202e"),
		"401 Unauthorized (Basic *** is wrong)":            answer("GET", 401, plain, "SENT is wrong"),
		"xx***":                                            answer("GET", 401, plain, tokenAtTheCut),
		"a web page (Sign In), and no repository; check":   answer("GET", 203, page, "<!DOCTYPE html><title>Sign In</title>"),
		"not our ref": answer("POST", 200, "application/x-git-upload-pack-result", "0013ERR not our ref"),
		"redirects to https://login.example.com/_signin, whi": azure,
		"403 Forbidden (It lacks the scope)": func(w http.ResponseWriter, r *http.Request) bool {
			if user, _, _ := r.BasicAuth(); user == "x-token-auth" {
				return answer("GET", 403, plain, "It lacks the scope")(w, r)
			}
			return wants("", "")(w, r)
		},
	} {
		_, err := fetchFrom(t, "https://bitbucket.org/a/b", token, host)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter") || len(got) > 400 {
			t.Errorf("got %.500q, want %q in it", got, want)
		}
	}
}

func TestATokenThatIsGivenAsTheUserIsNotQuoted(t *testing.T) {
	t.Parallel()
	const token = "hunter2-hunter2:x-oauth-basic"
	_, err := fetchFrom(t, "https://git.example.com/a/b", token, func(w http.ResponseWriter, r *http.Request) bool {
		user, _, _ := r.BasicAuth()
		http.Error(w, "There is no user "+user, http.StatusUnauthorized)
		return true
	})
	if got := fmt.Sprint(err); !strings.Contains(got, "no user ***") {
		t.Errorf("got %q", got)
	}
}

func TestSHA256IsNamed(t *testing.T) {
	t.Parallel()
	repo := rt.NewRepository(t)
	rt.Call(0, os.RemoveAll(filepath.Join(repo.Dir, ".git"))).OK(t)
	rt.Call(exec.CommandContext(t.Context(), "git", "init", "--object-format=sha256", repo.Dir).Output()).OK(t)
	repo.Commit(map[string]string{"a": "one"})
	for _, address := range []string{repo.URL, "file://" + repo.Dir} {
		if _, _, err := fetch(t, address, "", gitfetch.DefaultLimits()); err == nil || !strings.Contains(err.Error(), "SHA-256") {
			t.Errorf("%s gives %v", address, err)
		}
	}
}
