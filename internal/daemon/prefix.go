package daemon

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	plainPath = regexp.MustCompile(`^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*$`)
	// ownSegments are the first segments of the daemon's routes. A prefix that began with one
	// could not be told from a route whose prefix the proxy had already taken off.
	ownSegments = []string{
		"api", "download", "git", "healthz", "mcp", "metrics", "n", "openapi.json", "readyz", "ui", "v1", "v1alpha", "v1beta1",
	}
)

// pathPrefix checks a public URL, which may be empty, and returns its path.
func pathPrefix(publicURL string) (string, error) {
	if publicURL == "" {
		return "", nil
	}
	u, err := url.Parse(publicURL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" ||
		!plainPath.MatchString(u.EscapedPath()) || strings.ContainsAny(publicURL, "?#") {
		return "", fmt.Errorf("--public-url %q must look like https://skills.example.com or https://example.com/skills", publicURL)
	}
	if first, _, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/"); slices.Contains(ownSegments, first) {
		return "", fmt.Errorf("the path of --public-url cannot start with /%s, as some of the registry's own routes do", first)
	}
	return u.Path, nil
}

// underPrefix serves each route both with the prefix and without it, so a proxy
// may pass the path on as it is or take the prefix off.
func underPrefix(prefix string, routes http.Handler) http.Handler {
	if prefix == "" {
		return routes
	}
	stripped := http.StripPrefix(prefix, routes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == prefix:
			http.Redirect(w, r, (&url.URL{Path: prefix + "/", RawQuery: r.URL.RawQuery}).String(), http.StatusTemporaryRedirect)
		case strings.HasPrefix(r.URL.Path, prefix+"/"):
			stripped.ServeHTTP(prefixedRedirects{w, prefix}, r)
		default:
			routes.ServeHTTP(prefixedRedirects{w, prefix}, r)
		}
	})
}

// prefixedRedirects puts the prefix before a redirect to one of our own paths.
type prefixedRedirects struct {
	http.ResponseWriter
	prefix string
}

func (w prefixedRedirects) WriteHeader(status int) {
	if to := w.Header().Get("Location"); strings.HasPrefix(to, "/") {
		w.Header().Set("Location", w.prefix+to)
	}
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets [http.ResponseController] reach the connection.
func (w prefixedRedirects) Unwrap() http.ResponseWriter { return w.ResponseWriter }
