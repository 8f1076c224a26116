package gitfetch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

func openStorage(dir string) *filesystem.Storage {
	return filesystem.NewStorageWithOptions(osfs.New(dir), cache.NewObjectLRU(16*cache.MiByte),
		filesystem.Options{LargeObjectThreshold: 1 << 20})
}

// resolveLocal reads a repository on this machine where it lies, bare or not.
func (r Remote) resolveLocal(ref string) (*Commit, error) {
	dir := filepath.FromSlash(r.URL.Path)
	if info, err := os.Stat(filepath.Join(dir, ".git")); err == nil && info.IsDir() {
		dir = filepath.Join(dir, ".git")
	}
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err != nil {
		return nil, fmt.Errorf("%s is not a git repository that the daemon can read", r.URL.Path)
	}
	storage := openStorage(dir)
	commit, err := r.lookUp(ref, func(name string) (plumbing.Hash, bool) {
		found, err := storer.ResolveReference(storage, plumbing.ReferenceName(name))
		if err != nil {
			return plumbing.ZeroHash, false
		}
		if tag, err := object.GetTag(storage, found.Hash()); err == nil {
			return tag.Target, true
		}
		return found.Hash(), true
	})
	if err != nil {
		return nil, err
	}
	commit.objects = func(context.Context, string) (storer.EncodedObjectStorer, error) { return storage, nil }
	return commit, nil
}
