package gitfetch

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
)

// SameRepository reports whether two URLs are spellings of one repository. They may differ
// in the host's letter case, a default port, escapes, spare slashes and a final ".git".
// The letter case of a path counts, since it does on some hosts.
func SameRepository(a, b string) bool {
	first, err := url.Parse(a)
	if err != nil {
		return false
	}
	second, err := url.Parse(b)
	return err == nil && locationOf(first) == locationOf(second)
}

// location is what tells one repository from another.
type location struct{ scheme, host, port, path string }

func locationOf(u *url.URL) location {
	defaultPort := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	segments := strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })
	path := strings.TrimSuffix(strings.Join(segments, "/"), ".git")
	return location{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPort), path}
}

// tokenTransport adds a remote's token to the requests for that repository, and to no
// others. A client would send it on through any redirect within the host.
type tokenTransport struct {
	remote Remote
	next   http.RoundTripper
	// withheldFrom is the last repository that was asked without the token.
	withheldFrom string
}

func (t *tokenTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.remote.Token == "" {
		return t.next.RoundTrip(request)
	}
	asked := &url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host}
	var isGit bool
	if asked.Path, isGit = strings.CutSuffix(request.URL.Path, "/info/refs"); !isGit {
		asked.Path, isGit = strings.CutSuffix(request.URL.Path, "/git-upload-pack")
	}
	if !isGit || !t.serves(asked) {
		t.withheldFrom = asked.String()
		return t.next.RoundTrip(request)
	}
	user, password, both := strings.Cut(t.remote.Token, ":")
	if !both {
		user, password = "x-access-token", t.remote.Token
	}
	request = request.Clone(request.Context())
	request.SetBasicAuth(user, password)
	return t.next.RoundTrip(request)
}

// serves reports whether the token is for a repository, which a host may have moved from HTTP to HTTPS.
func (t *tokenTransport) serves(repository *url.URL) bool {
	own, asked := locationOf(t.remote.URL), locationOf(repository)
	upgraded := location{"https", own.host, "443", own.path}
	return asked == own || own.scheme == "http" && own.port == "80" && asked == upgraded
}
