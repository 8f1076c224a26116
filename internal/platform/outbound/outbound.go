// Package outbound holds the rules for HTTP requests to other services. A [Policy] decides
// which URLs the daemon may reach at a user's request, as for a source or a webhook.
// [Explain] words a failure, and [RetryAfter] reads how long a service has asked to be left alone.
package outbound

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// Nothing, as the only prefix, allows no URL.
const Nothing = "none"

// AtOnce is how many requests a caller can keep sending to one host without opening new connections.
const AtOnce = 16

const reasonNotAllowed = "URL_NOT_ALLOWED"

// Defaults are the prefixes of a daemon that is given none.
func Defaults() []string {
	return []string{
		"https://github.com/", "https://gitlab.com/", "https://bitbucket.org/", "https://dev.azure.com/", "https://hooks.slack.com/",
	}
}

// Policy is a list of URL prefixes.
type Policy struct {
	prefixes  []place
	written   []string
	transport *http.Transport
}

// place is the parts of a URL that are compared.
type place struct {
	scheme, host, port string
	segments           []string
}

// New returns the policy that allows the URLs under some prefixes.
func New(prefixes []string) (*Policy, error) {
	p := &Policy{written: prefixes, transport: http.DefaultTransport.(*http.Transport).Clone()}
	p.transport.MaxIdleConnsPerHost = AtOnce
	if slices.Equal(prefixes, []string{Nothing}) {
		return p, nil
	}
	for _, prefix := range prefixes {
		u, at, err := parse(prefix)
		if err == nil && u.RawQuery != "" {
			err = errors.New("has a query")
		}
		if err != nil {
			return nil, fmt.Errorf("the prefix %q %w", prefix, err)
		}
		p.prefixes = append(p.prefixes, at)
	}
	return p, nil
}

// parse's errors do not quote the URL, which may hold a secret.
func parse(text string) (*url.URL, place, error) {
	u, err := url.Parse(text)
	if err != nil || u.Opaque != "" || u.Fragment != "" {
		return nil, place{}, errors.New("is not a URL such as https://github.com/acme/skills")
	}
	ports := map[string]string{"http": "80", "https": "443", "file": ""}
	usualPort, known := ports[u.Scheme]
	switch {
	case !known || (u.Host == "") != (u.Scheme == "file"):
		return nil, place{}, errors.New("must start with https://, http:// or file:///")
	case u.User != nil:
		return nil, place{}, errors.New("holds a user or a password; leave out the @ and the name before it, and give any token by itself")
	}
	at := place{scheme: u.Scheme, host: strings.ToLower(u.Hostname()), port: cmp.Or(u.Port(), usualPort)}
	at.segments = strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })
	// Servers differ on these, so a path could be checked as one place and served as another.
	misleads := func(segment string) bool {
		name, _, _ := strings.Cut(segment, ";")
		return name == "." || name == ".." || strings.Contains(segment, `\`)
	}
	if slices.ContainsFunc(at.segments, misleads) || strings.Contains(strings.ToLower(u.EscapedPath()), "%2f") {
		return nil, place{}, errors.New("has a dot segment, a backslash or an escaped slash in its path")
	}
	return u, at, nil
}

// isUnder reports whether a prefix allows a place. One that names a repository also allows its
// spelling with ".git", to which GitLab redirects, though nothing else beneath that.
func (at place) isUnder(prefix place) bool {
	if at.scheme != prefix.scheme || at.host != prefix.host || at.port != prefix.port {
		return false
	}
	if n := len(prefix.segments); n <= len(at.segments) && slices.Equal(at.segments[:n], prefix.segments) {
		return true
	}
	rest, spelled := strings.CutPrefix(strings.Join(at.segments, "/"), strings.Join(prefix.segments, "/")+".git")
	return spelled && at.scheme != "file" && slices.Contains([]string{"", "/info/refs", "/git-upload-pack"}, rest)
}

// Check returns a URL parsed, or an error if the policy does not allow it.
func (p *Policy) Check(text string) (*url.URL, error) {
	if err := fault.CheckRequired("the URL", text, fault.MaxLongText); err != nil {
		return nil, err
	}
	u, at, err := parse(text)
	if err != nil {
		return nil, fault.Errorf(fault.ErrInvalid, "the URL %v", err)
	}
	if slices.ContainsFunc(p.prefixes, at.isUnder) {
		return u, nil
	}
	return nil, fault.Errorf(fault.ErrInvalid, "this URL at %s://%s is not allowed: registryd's --outbound-allow has only %s",
		u.Scheme, u.Host, strings.Join(p.written, ", ")).Because(reasonNotAllowed)
}

// RoundTrip sends a request if the policy allows it. A client sends each redirect
// through its transport too, so those are held to the same.
func (p *Policy) RoundTrip(r *http.Request) (*http.Response, error) {
	if _, err := p.Check(r.URL.String()); err != nil {
		if r.Body != nil {
			_ = r.Body.Close() // A transport must, even when it sends nothing.
		}
		return nil, err
	}
	return p.transport.RoundTrip(r)
}
