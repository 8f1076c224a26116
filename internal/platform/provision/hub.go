package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"unicode"
)

// ModelFile returns the path of one file of a Hugging Face repository, fetched
// from $HF_ENDPOINT or huggingface.co, with $HF_TOKEN, if the cache lacks it.
func (c Cache) ModelFile(ctx context.Context, repo, revision, file, sha256sum string) (string, error) {
	endpoint := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	h := hub{endpoint: endpoint, token: strings.TrimSpace(os.Getenv("HF_TOKEN"))}
	dest, err := c.download(ctx, remoteFile{
		label:     repo + " " + file,
		url:       fmt.Sprintf("%s/%s/resolve/%s/%s", endpoint, repo, revision, file),
		transport: h,
		name:      path.Join("models", repo, fmt.Sprintf("%.12s-%s", sha256sum, path.Base(file))),
		sha256:    sha256sum,
		mode:      0o644,
	})
	return dest, h.advise(err)
}

// hub is a transport that adds the token to requests for the hub itself.
//
// The hub redirects to its storage servers. A header set on the first request
// would follow to any subdomain, to another port, and from HTTPS to HTTP.
type hub struct{ endpoint, token string }

func (h hub) RoundTrip(req *http.Request) (*http.Response, error) {
	home, err := url.Parse(h.endpoint)
	if err != nil {
		return nil, err
	}
	// A mirror whose URL has a user and password keeps those.
	if h.token != "" && home.User == nil && req.URL.Scheme == home.Scheme && strings.EqualFold(req.URL.Host, home.Host) {
		if strings.ContainsFunc(h.token, unicode.IsControl) {
			return nil, errors.New("HF_TOKEN holds a line break or another control character")
		}
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+h.token)
	}
	return http.DefaultTransport.RoundTrip(req)
}

// advise names HF_TOKEN in an error that it may have caused, or could mend.
func (h hub) advise(err error) error {
	answer, ok := errors.AsType[*statusError](err)
	if !ok {
		return err
	}
	switch denied := answer.code == http.StatusUnauthorized || answer.code == http.StatusForbidden; {
	case h.token == "" && (denied || answer.code == http.StatusTooManyRequests):
		return fmt.Errorf("%w; set HF_TOKEN to download under your own account", err)
	case denied:
		return fmt.Errorf("%w; check HF_TOKEN, or unset it", err)
	}
	return err
}
