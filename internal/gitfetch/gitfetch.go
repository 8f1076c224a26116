// Package gitfetch writes one commit of a git repository into a folder, with no
// git program and within limits. A repository is not trusted.
package gitfetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// Limits bound a fetch. Its context bounds its time.
type Limits struct {
	// Download is what the server may send. Object is one file, and Total is all of them.
	Download, Object, Total int64
	// Entries counts files and folders.
	Entries int
}

// DefaultLimits take any repository that is mostly text.
func DefaultLimits() Limits {
	return Limits{Download: 256 << 20, Object: 64 << 20, Total: 1 << 30, Entries: 200_000}
}

func overLimit(what string, limit int64) error {
	return fmt.Errorf("%s is over the limit of %s", what, humanize.IBytes(uint64(limit)))
}

// Remote says where a repository is.
type Remote struct {
	// URL is http, https or file.
	URL *url.URL
	// Token is a password, or USER:PASSWORD. It is sent only to the URL's own repository.
	Token     string
	Transport http.RoundTripper
	Limits    Limits
}

// Commit is one commit of a repository, which has not been fetched yet.
type Commit struct {
	// ID is in hex.
	ID     string
	limits Limits
	// objects fetches the commit into a scratch folder, if it must.
	objects func(ctx context.Context, scratch string) (storer.EncodedObjectStorer, error)
}

// Resolve returns the commit that a branch, a tag or a whole commit ID means, or
// with no ref the default branch's. It takes one request.
func (r Remote) Resolve(ctx context.Context, ref string) (*Commit, error) {
	if r.URL.Scheme == "file" {
		return r.resolveLocal(ref)
	}
	return r.resolveHTTP(ctx, ref)
}

// lookUp tries the names that a ref can stand for.
func lookUp(ref string, find func(name string) (plumbing.Hash, bool)) (plumbing.Hash, error) {
	if plumbing.IsHash(ref) {
		return plumbing.NewHash(strings.ToLower(ref)), nil
	}
	names := []string{"refs/heads/" + ref, "refs/tags/" + ref}
	if ref == "" || ref == "HEAD" || strings.HasPrefix(ref, "refs/") {
		names = []string{cmp.Or(ref, "HEAD")}
	}
	for _, name := range names {
		if hash, found := find(name); found {
			return hash, nil
		}
	}
	if ref == "" {
		return plumbing.ZeroHash, errors.New("the repository has no default branch")
	}
	return plumbing.ZeroHash, fmt.Errorf("the repository has no branch or tag %q; a commit must be given by all 40 digits", ref)
}
