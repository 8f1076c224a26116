// Package gitfetch writes one commit of a git repository into a folder, with no git program and within
// limits. A repository is not trusted. Start at [Remote.Resolve], and then [Commit.CheckOut].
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

// DefaultLimits returns limits that allow any repository that is mostly text.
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
	ID string
	// Ref is what the ref turned out to be: a full name such as refs/tags/v1, HEAD, or the ID.
	Ref string
	// Ambiguous is set if Ref is a tag, and a branch of the same name is at another commit.
	Ambiguous bool
	limits    Limits
	// objects fetches the commit into a scratch folder, if it must.
	objects func(ctx context.Context, scratch string) (storer.EncodedObjectStorer, error)
}

// Resolve returns the commit that a branch, a tag or a whole commit ID means, or
// with no ref the default branch's. As in git, a tag wins over a branch of the same
// name, and a whole commit ID over both. An annotated tag's own ID means the commit that it
// marks. It takes one request, unless the host wants the token in another form.
func (r Remote) Resolve(ctx context.Context, ref string) (*Commit, error) {
	if r.URL.Scheme == "file" {
		return r.resolveLocal(ref)
	}
	return r.resolveHTTP(ctx, ref)
}

// The prefixes of the full names of tags and branches.
const (
	TagPrefix    = "refs/tags/"
	BranchPrefix = "refs/heads/"
)

// ErrNoRef is wrapped by the error for a ref that the repository lacks.
var ErrNoRef = errors.New("the repository has no branch or tag")

// lookUp tries the names that a ref can stand for. find returns the commit of a full name.
func (r Remote) lookUp(ref string, find func(name string) (plumbing.Hash, bool)) (*Commit, error) {
	if plumbing.IsHash(ref) {
		id := strings.ToLower(ref)
		return &Commit{ID: id, Ref: id, limits: r.Limits}, nil
	}
	names := []string{TagPrefix + ref, BranchPrefix + ref}
	if ref == "" || ref == "HEAD" || strings.HasPrefix(ref, "refs/") {
		names = []string{cmp.Or(ref, "HEAD")}
	}
	var commit *Commit
	for _, name := range names {
		switch hash, found := find(name); {
		case found && commit == nil:
			commit = &Commit{ID: hash.String(), Ref: name, limits: r.Limits}
		case found:
			commit.Ambiguous = hash.String() != commit.ID
		}
	}
	switch {
	case commit != nil:
		return commit, nil
	case ref == "":
		return nil, errors.New("the repository has no default branch")
	}
	return nil, fmt.Errorf("%w %q; a commit must be given by all 40 digits", ErrNoRef, ref)
}
