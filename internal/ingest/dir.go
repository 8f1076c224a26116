package ingest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
)

// Tree is a folder on disk, with what git knows of it. Only Dir is required,
// and this package never runs git. Links and carried files stay within Dir or,
// if Prefix is set, reach the Tracked files around it and no others.
//
// The paths in the lists are slash-separated, from the repository's root.
type Tree struct {
	// Dir is the folder to read. A nameless skill at its top takes its name.
	Dir string
	// Prefix is the path of Dir within its repository, if it is not the root.
	Prefix string
	// Tracked are the repository's files outside Dir.
	Tracked []string
	// Ignored are the files and folders that git ignores. They are left out.
	Ignored []string
	// Links are the paths that git records as symbolic links. Where it cannot
	// make links it writes each one's target into a file, which is read as a link.
	Links []string
	// Submodules are the paths that git records as submodules. Those that a
	// .gitmodules file lists are found without it.
	Submodules []string
	// Local is set for the user's own folder, where it is no secret whether a
	// link that leads out of the tree ends at a skill. Without it, nothing outside
	// the tree is even looked at.
	Local bool
}

// disk is the tree of a repository on disk. Its root is the repository's.
type disk struct {
	*tree
	name  string // Of the base, as the caller knows it.
	dir   string // Of the root: absolute, and free of links.
	base  *node  // The folder that the caller named.
	local bool

	// These hold paths from the root. toBase has the base and the folders above it,
	// and tracked has the folders above its files.
	toBase, tracked, ignored, links, submodules map[string]bool

	// mu is held while a package is read, since that fills in the nodes and the
	// maps below.
	mu sync.Mutex
	// borrowed holds the files outside the base that have been read.
	borrowed map[*node]bool
	secret   map[*node]bool
	plugins  plugins
}

// openDisk prepares to read a tree, of which it lists at most maxEntries.
func openDisk(t Tree, limits Limits, maxEntries int) (*disk, error) {
	dir, err := filepath.Abs(t.Dir)
	if err != nil {
		return nil, err
	}
	d := &disk{
		name: filepath.Base(dir), local: t.Local,
		toBase: map[string]bool{}, tracked: map[string]bool{}, ignored: pathSet(t.Ignored), links: pathSet(t.Links), submodules: pathSet(t.Submodules),
		borrowed: map[*node]bool{}, secret: map[*node]bool{},
	}
	if d.dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	if info, err := os.Stat(d.dir); err != nil || !info.IsDir() {
		return nil, refuse("%s is not a folder", shown(dir))
	}
	for _, name := range t.Tracked {
		for name = slashed(name); !d.tracked[name]; name = path.Dir(name) {
			d.tracked[name] = true
		}
	}
	d.tree = newTree(limits, d.read)
	d.maxNodes = maxEntries
	d.base = d.listLater(d.root)
	if prefix := path.Clean(t.Prefix); prefix != "." {
		// The way down to the base is laid first, since no rule may leave it out.
		for segment := range strings.SplitSeq(prefix, "/") {
			below := d.listLater(&node{kind: folder, diskPath: filepath.Join(d.base.diskPath, segment)})
			d.base.adopt(slashed(segment), below)
			d.base, d.dir, d.toBase[slashed(below.diskPath)] = below, filepath.Dir(d.dir), true
		}
		// A lock file in a folder above the base may tell of installs within it.
		for above := d.base.parent; above != nil; above = above.parent {
			above.entries()
		}
	}
	return d, nil
}

func pathSet(paths []string) map[string]bool {
	set := make(map[string]bool, len(paths))
	for _, name := range paths {
		set[path.Clean(slashed(name))] = true
	}
	return set
}

func (d *disk) listLater(dir *node) *node {
	dir.list = func(into *node) { into.fault = cmp.Or(into.fault, d.list(into, dir.diskPath)) }
	return dir
}

// list adds a folder's entries to the tree, without following links.
func (d *disk) list(dir *node, diskDir string) error {
	entries, err := os.ReadDir(filepath.Join(d.dir, diskDir))
	if err != nil {
		return d.unreadable(diskDir, err)
	}
	d.readSubmodules(diskDir, entries)
	for _, e := range entries {
		diskPath := filepath.Join(diskDir, e.Name())
		name := slashed(diskPath)
		switch {
		case d.toBase[name]:
		case d.ignored[name]:
			dir.adopt(slashed(e.Name()), &node{kind: omitted, reason: ReasonIgnored, diskPath: diskPath})
		case littered(e.Name()):
		default:
			n := d.describe(diskPath, e)
			if reason := d.reasonToOmit(dir, n); reason != "" {
				n = &node{kind: omitted, reason: reason, diskPath: diskPath}
			}
			// Names that only a disk allows spoil the skill that has them, no other.
			if err := d.addBelow(dir, e.Name(), n); d.nodes > d.maxNodes {
				return d.tooManyNodes()
			} else if err != nil {
				dir.adopt(fmt.Sprintf("refused-%d", len(dir.children)), &node{fault: err})
			}
		}
	}
	d.omitInstalls(dir)
	return nil
}

func (d *disk) describe(diskPath string, e fs.DirEntry) *node {
	n := &node{diskPath: diskPath}
	var err error
	switch {
	case e.IsDir():
		n.kind = folder
		d.listLater(n)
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
			d.restoreLink(n)
		}
	default:
		n.kind = device
	}
	if err != nil {
		n.kind, n.fault = regular, d.unreadable(diskPath, err)
	}
	return n
}

// restoreLink turns back into a link a file that git wrote in place of one. Git
// writes the bare target, so a file with a line end has replaced the link since.
func (d *disk) restoreLink(n *node) {
	if !d.links[slashed(n.diskPath)] || n.size == 0 || n.size > maxLinkBytes {
		return
	}
	if target, err := d.contents(n); err == nil && !bytes.ContainsAny(target, "\n\x00") {
		n.kind, n.target = symlink, string(target)
	}
}

func (d *disk) read(files []*node) (err error) {
	for _, n := range files {
		if n.content == nil {
			if n.content, err = d.contents(n); err != nil {
				return err
			}
		}
	}
	return nil
}

// contents opens a file through the tree's root, so that one swapped for a link
// since the listing still cannot lead outside. The caller checks its size first.
func (d *disk) contents(n *node) (content []byte, err error) {
	if n.parent != nil && !n.within(d.base) {
		d.borrowed[n] = true
	}
	f, err := os.OpenInRoot(d.dir, n.diskPath)
	if err == nil {
		content, err = readExactly(f, n.size)
		err = cmp.Or(err, f.Close())
	}
	if err != nil {
		return nil, d.unreadable(n.diskPath, err)
	}
	return content, nil
}

// smallFile reads the file that n is or links to, if it is within a limit.
func (d *disk) smallFile(n *node, limit int64) ([]byte, error) {
	source, err := d.resolve(n)
	switch {
	case err != nil:
		return nil, refuse("the link to %s %v", shown(n.target), err)
	case source.fault != nil:
		return nil, source.fault
	case source.kind == omitted:
		return nil, refuse("%s", source.reason)
	case source.kind != regular:
		return nil, refuse("it is not a file")
	case source.size > limit:
		return nil, overLimit("it has %d bytes; the limit is %s", source.size, byteSize(limit))
	}
	return d.contents(source)
}

// folderName returns a folder's name as the caller knows it.
func (d *disk) folderName(dir *node) string {
	switch dir {
	case d.base:
		return d.name
	case d.root:
		return filepath.Base(d.dir)
	}
	return dir.name
}

// pathOf returns the path of n from the folder that the caller named.
func (d *disk) pathOf(n *node) string { return n.pathFrom(d.base) }

func (d *disk) unreadable(diskPath string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return refuse("cannot be read: %v", err).At(shown(relative(d.base.path(), path.Clean(slashed(diskPath)))), 0)
}
