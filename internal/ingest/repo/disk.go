package repo

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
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

// disk is the tree of a repository on disk. Its root is the repository's root, and its base is the folder
// that the caller named, which may lie below the root.
type disk struct {
	*filetree.Tree
	name  string         // The base's name, as the caller knows it.
	dir   string         // The root's path, which is absolute and free of links.
	base  *filetree.Node // The folder that the caller named.
	local bool

	// These are sets of paths from the root. toBase has the base and the folders above it. tracked has the
	// files that git tracks, and the folders above them.
	toBase, tracked, ignored, links, submodules map[string]bool

	// mu is held while a package is read, since that fills in the nodes and the
	// maps below.
	mu sync.Mutex
	// borrowed holds the files outside the base that have been read.
	borrowed map[*filetree.Node]bool
	secret   map[*filetree.Node]bool
	// sorted remembers the answers of [disk.holdsCategories].
	sorted  map[*filetree.Node]bool
	plugins plugins
}

// openDisk prepares to read a tree, of which it lists at most maxEntries.
func openDisk(t Tree, limits ingest.Limits, maxEntries int) (*disk, error) {
	dir, err := filepath.Abs(t.Dir)
	if err != nil {
		return nil, err
	}
	d := &disk{
		name: filepath.Base(dir), local: t.Local,
		toBase: map[string]bool{}, tracked: map[string]bool{},
		ignored: pathSet(t.Ignored), links: pathSet(t.Links), submodules: pathSet(t.Submodules),
		borrowed: map[*filetree.Node]bool{}, secret: map[*filetree.Node]bool{}, sorted: map[*filetree.Node]bool{}, plugins: newPlugins(),
	}
	if d.dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	if info, err := os.Stat(d.dir); err != nil || !info.IsDir() {
		return nil, problem.Refuse("%s is not a folder", problem.Shown(dir))
	}
	for _, name := range t.Tracked {
		for name = filetree.Slashed(name); !d.tracked[name]; name = path.Dir(name) {
			d.tracked[name] = true
		}
	}
	d.Tree = filetree.New(limits, d.read)
	d.MaxNodes = maxEntries
	d.base = d.listLater(d.Root)
	if prefix := path.Clean(t.Prefix); prefix != "." {
		// The folders down to the base are added first, since no rule may leave them out.
		for segment := range strings.SplitSeq(prefix, "/") {
			below := d.listLater(&filetree.Node{Kind: filetree.Folder, DiskPath: filepath.Join(d.base.DiskPath, segment)})
			d.base.Adopt(filetree.Slashed(segment), below)
			d.base, d.dir, d.toBase[filetree.Slashed(below.DiskPath)] = below, filepath.Dir(d.dir), true
		}
		// A lock file in a folder above the base may tell of installs within it.
		for above := d.base.Parent; above != nil; above = above.Parent {
			above.Entries()
		}
	}
	return d, nil
}

func pathSet(paths []string) map[string]bool {
	set := make(map[string]bool, len(paths))
	for _, name := range paths {
		set[path.Clean(filetree.Slashed(name))] = true
	}
	return set
}

func (d *disk) listLater(dir *filetree.Node) *filetree.Node {
	dir.List = func(into *filetree.Node) {
		if err := d.list(into, dir.DiskPath); into.Fault == nil {
			into.Fault = err
		}
	}
	return dir
}

// list adds a folder's entries to the tree, without following links.
func (d *disk) list(dir *filetree.Node, diskDir string) error {
	entries, err := os.ReadDir(filepath.Join(d.dir, diskDir))
	if err != nil {
		return d.unreadable(diskDir, err)
	}
	d.readSubmodules(diskDir, entries)
	for _, e := range entries {
		diskPath := filepath.Join(diskDir, e.Name())
		name := filetree.Slashed(diskPath)
		switch {
		case d.toBase[name]:
		case d.ignored[name]:
			dir.Adopt(filetree.Slashed(e.Name()), &filetree.Node{Kind: filetree.Omitted, Reason: ReasonIgnored, DiskPath: diskPath})
		case filetree.Littered(e.Name()):
		default:
			n := d.describe(diskPath, e)
			if reason := d.reasonToOmit(dir, n); reason != "" {
				n = &filetree.Node{Kind: filetree.Omitted, Reason: reason, DiskPath: diskPath}
			}
			// A name that a disk allows but a package does not refuses only the skill that has it.
			if err := d.AddBelow(dir, e.Name(), n); d.Nodes > d.MaxNodes {
				return d.TooManyNodes()
			} else if err != nil {
				dir.Adopt(fmt.Sprintf("refused-%d", len(dir.Children)), &filetree.Node{Fault: err})
			}
		}
	}
	d.omitInstalls(dir)
	return nil
}

func (d *disk) describe(diskPath string, e fs.DirEntry) *filetree.Node {
	n := &filetree.Node{DiskPath: diskPath}
	var err error
	switch {
	case e.IsDir():
		n.Kind = filetree.Folder
		d.listLater(n)
	case e.Type()&fs.ModeSymlink != 0:
		n.Kind = filetree.Symlink
		at := filepath.Join(d.dir, diskPath)
		if n.Target, err = os.Readlink(at); err == nil && strings.HasPrefix(n.Target, d.dir+string(filepath.Separator)) {
			n.Target, err = filepath.Rel(filepath.Dir(at), n.Target)
		}
	case e.Type().IsRegular():
		var info fs.FileInfo
		if info, err = e.Info(); err == nil {
			n.Size, n.Executable = info.Size(), info.Mode()&0o111 != 0
			d.restoreLink(n)
		}
	default:
		n.Kind = filetree.Device
	}
	if err != nil {
		n.Kind, n.Fault = filetree.Regular, d.unreadable(diskPath, err)
	}
	return n
}

// restoreLink turns back into a link a file that git wrote in place of one. Git
// writes the bare target, so a file with a line end has replaced the link since.
func (d *disk) restoreLink(n *filetree.Node) {
	if !d.links[filetree.Slashed(n.DiskPath)] || n.Size == 0 || n.Size > filetree.MaxLinkBytes {
		return
	}
	if target, err := d.contents(n); err == nil && !bytes.ContainsAny(target, "\n\x00") {
		n.Kind, n.Target = filetree.Symlink, string(target)
	}
}

func (d *disk) read(files []*filetree.Node) (err error) {
	for _, n := range files {
		if n.Content == nil {
			if n.Content, err = d.contents(n); err != nil {
				return err
			}
		}
	}
	return nil
}

// contents opens a file through the tree's root, so that one swapped for a link
// since the listing still cannot lead outside. The caller checks its size first.
func (d *disk) contents(n *filetree.Node) (content []byte, err error) {
	if n.Parent != nil && !n.Within(d.base) {
		d.borrowed[n] = true
	}
	f, err := os.OpenInRoot(d.dir, n.DiskPath)
	if err == nil {
		content, err = filetree.ReadExactly(f, n.Size)
		if closeErr := f.Close(); err == nil {
			err = closeErr
		}
	}
	if err != nil {
		return nil, d.unreadable(n.DiskPath, err)
	}
	return content, nil
}

// smallFile reads the file that n is or links to, if it is within a limit.
func (d *disk) smallFile(n *filetree.Node, limit int64) ([]byte, error) {
	source, err := d.Resolve(n)
	switch {
	case err != nil:
		return nil, problem.Refuse("the link to %s %v", problem.Shown(n.Target), err)
	case source.Fault != nil:
		return nil, source.Fault
	case source.Kind == filetree.Omitted:
		return nil, problem.Refuse("%s", source.Reason)
	case source.Kind != filetree.Regular:
		return nil, problem.Refuse("it is not a file")
	case source.Size > limit:
		return nil, problem.OverLimit("it has %d bytes; the limit is %s", source.Size, problem.ByteSize(limit))
	}
	return d.contents(source)
}

// folderName returns a folder's name as the caller knows it.
func (d *disk) folderName(dir *filetree.Node) string {
	switch dir {
	case d.base:
		return d.name
	case d.Root:
		return filepath.Base(d.dir)
	}
	return dir.Name
}

// pathOf returns the path of n from the folder that the caller named.
func (d *disk) pathOf(n *filetree.Node) string { return n.PathFrom(d.base) }

func (d *disk) unreadable(diskPath string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	name := filetree.Relative(d.base.Path(), path.Clean(filetree.Slashed(diskPath)))
	return problem.Refuse("cannot be read: %v", err).At(problem.Shown(name), 0)
}
