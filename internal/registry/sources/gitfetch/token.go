package gitfetch

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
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
	// form is how the token is sent: as the password of that user, or as [bearer].
	form string
	// tried holds the forms that the host has refused.
	tried []string
}

// The forms of a token that comes without a user. Most hosts take any user, and GitHub's apps need usual.
const (
	usual             = "x-access-token"
	bitbucketAccess   = "x-token-auth"
	bitbucketAPIToken = "x-bitbucket-api-token-auth" //nolint:gosec // It is a user's name.
	bearer            = "Bearer"
)

func newTokenTransport(r Remote, next http.RoundTripper) *tokenTransport {
	t := &tokenTransport{remote: r, next: next, form: usual}
	if locationOf(r.URL).host == "bitbucket.org" {
		t.form = t.bitbucketForms()[0]
	}
	return t
}

// bitbucketForms returns Bitbucket Cloud's two users, the likelier first. Its API tokens start with ATAT.
func (t *tokenTransport) bitbucketForms() []string {
	if strings.HasPrefix(t.remote.Token, "ATAT") {
		return []string{bitbucketAPIToken, bitbucketAccess}
	}
	return []string{bitbucketAccess, bitbucketAPIToken}
}

// nextForm returns another form in which a host that has refused the token may take it, or "".
// It does not try them all, since hosts ban an address after a few failures.
func (t *tokenTransport) nextForm(refusal *http.Response) string {
	challenge, at := strings.ToLower(strings.Join(refusal.Header.Values("WWW-Authenticate"), ",")), locationOf(t.remote.URL)
	var forms []string
	switch {
	case strings.Contains(t.remote.Token, ":"): // It names its user.
	case at.host == "bitbucket.org", strings.Contains(challenge, "bitbucket.org"):
		forms = t.bitbucketForms()
	// Bitbucket Data Center serves repositories under /scm/.
	case strings.Contains(challenge, "bitbucket"), strings.Contains(challenge, "bearer"), strings.Contains("/"+at.path, "/scm/"):
		forms = []string{bearer}
	}
	t.tried = append(t.tried, t.form)
	for _, form := range forms {
		if !slices.Contains(t.tried, form) {
			return form
		}
	}
	return ""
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
	response, err := t.send(request)
	// Only the first request, for the refs, has no body and can be sent again. Later ones keep its form.
	for err == nil && request.Method == http.MethodGet && refusesToken(response) {
		if t.form = t.nextForm(response); t.form == "" {
			break
		}
		earlier := response
		response, err = t.send(request)
		if err == nil && response.StatusCode == http.StatusUnauthorized && earlier.StatusCode == http.StatusForbidden {
			// The host knew the token in the earlier form, and that answer says what it lacks.
			response, earlier = earlier, response
		}
		_ = earlier.Body.Close() // It is of no more use.
	}
	return response, err
}

func refusesToken(response *http.Response) bool {
	return response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden
}

func (t *tokenTransport) send(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if user, password, both := strings.Cut(t.remote.Token, ":"); both {
		request.SetBasicAuth(user, password)
	} else if t.form == bearer {
		request.Header.Set("Authorization", "Bearer "+t.remote.Token)
	} else {
		request.SetBasicAuth(t.form, t.remote.Token)
	}
	return t.next.RoundTrip(request)
}

// serves reports whether the token is for a repository, which a host may have moved from HTTP to HTTPS.
func (t *tokenTransport) serves(repository *url.URL) bool {
	own, asked := locationOf(t.remote.URL), locationOf(repository)
	upgraded := location{"https", own.host, "443", own.path}
	return asked == own || own.scheme == "http" && own.port == "80" && asked == upgraded
}
