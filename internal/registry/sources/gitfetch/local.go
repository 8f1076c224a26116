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
	if config, err := storage.Config(); err == nil && config.Raw.Section("extensions").Option("objectformat") == "sha256" {
		return nil, errSHA256
	}
	commit, err := r.lookUp(ref, func(name string) (plumbing.Hash, bool) {
		found, err := storer.ResolveReference(storage, plumbing.ReferenceName(name))
		if err != nil {
			return plumbing.ZeroHash, false
		}
		return peel(storage, found.Hash()), true
	})
	if err != nil {
		return nil, err
	}
	commit.ID = peel(storage, plumbing.NewHash(commit.ID)).String() // The ref may be an annotated tag's own ID.
	commit.objects = func(context.Context, string) (storer.EncodedObjectStorer, error) { return storage, nil }
	return commit, nil
}

// peel returns what an annotated tag marks, also through tags of tags, and any other object as it is.
func peel(objects storer.EncodedObjectStorer, hash plumbing.Hash) plumbing.Hash {
	for range 10 { // A repository on disk could name its objects falsely, and so make a ring.
		tag, err := object.GetTag(objects, hash)
		if err != nil {
			break
		}
		hash = tag.Target
	}
	return hash
}
