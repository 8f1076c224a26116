package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/skillreg/skillreg/internal/skill"
)

// FromDir reads the one skill in a folder on disk, at its top or below it.
// The paths in leaveOut, which are relative to dir, are taken to be absent.
func FromDir(dir string, opts Options, leaveOut ...string) (*skill.Package, error) {
	opts.Limits = opts.Limits.orDefaults()
	d, err := openDisk(dir, opts.Limits, opts.Limits.Entries, leaveOut)
	if err != nil {
		return nil, err
	}
	if opts.Folder == "" {
		opts.Folder = d.name
	}
	return d.onlySkill(opts)
}

// disk is the tree of a folder on disk.
type disk struct {
	*tree
	name string // As the caller knows the folder.
	dir  string // Absolute, and free of links.
	// leftOut holds the paths that are not listed.
	leftOut map[string]bool
	// mu is held while a package is read, since its nodes hold the contents.
	mu sync.Mutex
}

// openDisk lists a folder, without following links or reading files.
func openDisk(dir string, limits Limits, maxEntries int, leaveOut []string) (*disk, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	d := &disk{name: filepath.Base(dir), leftOut: map[string]bool{}}
	for _, name := range leaveOut {
		d.leftOut[slashed(name)] = true
	}
	if d.dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	if info, err := os.Stat(d.dir); err != nil || !info.IsDir() {
		return nil, refuse("%s is not a folder", shown(dir))
	}
	listing := limits
	listing.Entries = maxEntries
	d.tree = newTree(listing, d.read)
	if err := d.list(""); err != nil {
		return nil, err
	}
	d.limits = limits
	return d, nil
}

func (d *disk) list(dir string) error {
	entries, err := os.ReadDir(filepath.Join(d.dir, dir))
	if err != nil {
		return unreadable(filepath.Join(".", dir), err)
	}
	for _, e := range entries {
		if littered(e.Name()) || d.leftOut[slashed(filepath.Join(dir, e.Name()))] {
			continue
		}
		n := d.describe(filepath.Join(dir, e.Name()), e)
		// Names that only a disk allows spoil the skill that has them, no other.
		if err := d.add(n.diskPath, n); err != nil {
			if d.nodes > d.limits.Entries {
				return err
			}
			if err := d.add(filepath.Join(dir, fmt.Sprintf("refused-%d", d.nodes)), &node{fault: err}); err != nil {
				return err
			}
		} else if n.kind == folder {
			if n.fault = d.list(n.diskPath); d.nodes > d.limits.Entries {
				return n.fault
			}
		}
	}
	return nil
}

func (d *disk) describe(diskPath string, e fs.DirEntry) *node {
	n := &node{diskPath: diskPath}
	var err error
	switch {
	case e.IsDir():
		n.kind = folder
	case e.Type()&fs.ModeSymlink != 0:
		n.kind = symlink
		at := filepath.Join(d.dir, diskPath)
		if n.target, err = os.Readlink(at); err == nil && strings.HasPrefix(n.target, d.dir+string(filepath.Separator)) {
			n.target, err = filepath.Rel(filepath.Dir(at), n.target)
		}
	case e.Type().IsRegular():
		var info fs.FileInfo
		if info, err = e.Info(); err == nil {
			n.size, n.executable = info.Size(), info.Mode()&0o111 != 0
		}
	default:
		n.kind = device
	}
	if err != nil {
		n.kind, n.fault = regular, unreadable(diskPath, err)
	}
	return n
}

// read opens files through the folder's root, so that one swapped for a link
// since the listing still cannot lead outside.
func (d *disk) read(files []*node) error {
	for _, n := range files {
		if n.content != nil {
			continue
		}
		f, err := os.OpenInRoot(d.dir, n.diskPath)
		if err == nil {
			n.content, err = readExactly(f, n.size)
			err = cmp.Or(err, f.Close())
		}
		if err != nil {
			return unreadable(n.diskPath, err)
		}
	}
	return nil
}

func unreadable(diskPath string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return refuse("cannot be read: %v", err).At(shown(filepath.ToSlash(diskPath)), 0)
}
