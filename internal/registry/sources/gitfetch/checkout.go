package gitfetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// maxPathBytes is about the longest path that a file system takes.
const maxPathBytes = 2048

// CheckOut fetches the commit, and writes its files as they were committed into a new
// folder, dir, under scratch. It returns the paths of the submodules, which it does not fetch.
func (c *Commit) CheckOut(ctx context.Context, scratch, name string) (dir string, submodules []string, err error) {
	objects, err := c.objects(ctx, scratch)
	if err != nil {
		return "", nil, err
	}
	commit, err := object.GetCommit(objects, plumbing.NewHash(c.ID))
	if err != nil {
		return "", nil, fmt.Errorf("read commit %s: %w", c.ID, err)
	}
	dir = filepath.Join(scratch, "files", name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	// Writing through an os.Root means that no name or link in the commit can lead outside the folder.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", nil, err
	}
	defer root.Close()
	w := &writer{objects: objects, limits: c.limits, root: root}
	err = w.tree(ctx, commit.TreeHash, ".")
	return dir, w.submodules, err
}

// writer writes a commit's files. It counts them against the limits, since a small commit can name one tree
// many times.
type writer struct {
	objects    storer.EncodedObjectStorer
	limits     Limits
	root       *os.Root
	entries    int
	bytes      int64
	submodules []string
}

func (w *writer) tree(ctx context.Context, hash plumbing.Hash, dir string) error {
	tree, err := object.GetTree(w.objects, hash)
	if err != nil {
		return err
	}
	for _, entry := range tree.Entries {
		name := path.Join(dir, entry.Name)
		if w.entries++; w.entries > w.limits.Entries {
			return w.limits.errEntries()
		}
		escapes := strings.Contains(entry.Name, "/") || entry.Name == "." || !filepath.IsLocal(entry.Name)
		if escapes || strings.EqualFold(entry.Name, ".git") || len(name) > maxPathBytes {
			return fmt.Errorf("the repository has the path %.200q, which cannot be checked out", dir+"/"+entry.Name)
		}
		switch entry.Mode {
		case filemode.Submodule:
			w.submodules, err = append(w.submodules, name), w.root.Mkdir(name, 0o700)
		case filemode.Dir:
			if err = w.root.Mkdir(name, 0o700); err == nil {
				err = w.tree(ctx, entry.Hash, name)
			}
		default:
			err = w.file(entry, name)
		}
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) file(entry object.TreeEntry, name string) error {
	blob, err := object.GetBlob(w.objects, entry.Hash)
	if err != nil {
		return err
	}
	if w.bytes += blob.Size; w.bytes > w.limits.Total {
		return overLimit("the repository, unpacked,", w.limits.Total)
	}
	content, err := blob.Reader()
	if err != nil {
		return err
	}
	defer content.Close()
	if entry.Mode == filemode.Symlink {
		target, err := io.ReadAll(io.LimitReader(content, maxPathBytes))
		if err != nil {
			return err
		}
		return w.root.Symlink(string(target), name)
	}
	mode := os.FileMode(0o600)
	if entry.Mode == filemode.Executable {
		mode = 0o700
	}
	f, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}
