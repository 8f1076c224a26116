package ingest

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// onlySkill reads the one skill of an upload.
func (t *tree) onlySkill(opts Options) (*skill.Package, error) {
	c := &collector{tree: t, notes: t.warnings, uploaded: true}
	root, err := c.findOnly(t.root)
	if err != nil {
		return nil, err
	}
	c.boundary = root
	files, err := c.collect(root)
	if err != nil {
		return nil, err
	}
	if root != t.root {
		opts.Folder = root.name
	}
	return describe(files, opts, c.notes)
}

// findOnly finds the one skill in a folder, under any wrapper folders.
func (c *collector) findOnly(top *node) (root *node, err error) {
	var roots, outside []string
	top.walk(func(n *node) bool {
		switch {
		case n.instructions() != nil:
			root, roots = n, append(roots, n.pathFrom(top))
			return false
		case n.kind == omitted:
			c.leftOut = append(c.leftOut, n)
		case n.kind != folder:
			outside = append(outside, n.pathFrom(top))
		}
		return true
	})
	switch {
	case top.fault != nil:
		return nil, top.fault
	case c.nodes > c.maxNodes:
		return nil, c.tooManyNodes()
	case root == nil && outside == nil:
		return nil, refuse("no SKILL.md: the upload holds no files")
	case root == nil:
		return nil, refuse("no SKILL.md among the files: %s", listed(outside))
	case len(roots) > 1:
		return nil, refuse("the upload holds %d skills side by side: %s; publish each alone, or import the folder",
			len(roots), listed(roots))
	}
	if outside != nil {
		c.notes.add("files-outside-skill", "", 0, "left out, being outside the skill's folder %s: %s", shown(roots[0]), listed(outside))
	}
	return root, nil
}

// collector gathers one package's files from a tree.
type collector struct {
	*tree
	// boundary is the folder that links must stay within.
	boundary *node
	// reach is set for a folder on disk. A link that leads beyond it is left out.
	reach *reach
	// skipAliases leaves out links that stand for another skill's folder. Without
	// it, only those that lead out of this skill's folder are.
	skipAliases bool
	// uploaded is set for an archive, which is kept as it was sent.
	uploaded bool
	// excluded, if set, picks the nested skills to leave out.
	excluded func(*node) bool
	notes    warnings
	leftOut  []*node
	// outside holds what the skill mentions or links to outside its own folder.
	outside []wanted

	paths   []string
	sources []*node // The file behind each of paths.
	open    []*node // The folders being read, outermost first.
	visited int
	total   int64
}

// collect returns the files of the skill in a folder, in order of path.
func (c *collector) collect(root *node) ([]skill.File, error) {
	if err := c.gather(root, ""); err != nil {
		return nil, err
	}
	if err := c.load(c.sources); err != nil {
		return nil, err
	}
	files := make([]skill.File, len(c.paths))
	for i, source := range c.sources {
		files[i] = skill.File{Path: c.paths[i], Content: source.content, Executable: source.executable}
	}
	for _, source := range c.sources {
		source.content = nil // A repository's tree outlives its packages.
	}
	files, err := distinct(files)
	if err != nil {
		return nil, err
	}
	return c.respell(files), nil
}

func (c *collector) gather(dir *node, prefix string) error {
	c.open = append(c.open, dir)
	defer func() { c.open = c.open[:len(c.open)-1] }()
	children := dir.entries()
	if dir.fault != nil {
		return dir.fault
	}
	for _, child := range children {
		// Links to folders of links can multiply without adding a file.
		if c.visited++; c.visited > c.limits.Entries {
			return tooManyEntries(c.limits)
		}
		name := prefix + child.name
		source, err := c.resolve(child)
		if gone, ok := errors.AsType[omittedError](err); ok && (gone.reason == reasonSubmodule || gone.reason == reasonInstalled) {
			source, err = gone.node, nil
		}
		switch {
		case err != nil:
		case c.leavesOut(name, source):
			continue
		case !source.within(c.boundary) && child.kind == symlink:
			err = errEscapes
		case source != child && source.instructions() != nil && !isResource(name) && (c.skipAliases || !source.within(c.open[0])):
			continue
		case source != child && c.reach != nil && !c.reach.holds(source):
			if err := c.leaveLinkOut(name, child, source); err != nil {
				return err
			}
			continue
		case slices.Contains(c.open, source):
			err = errCircular
		case source != child && !source.within(c.open[0]):
			c.outside = append(c.outside, wanted{target: source})
		}
		if err != nil {
			return refuse("the link to %s %v", shown(child.target), err).At(shown(name), 0)
		}
		// Folders are held to the limits too, or the paths of a very deep one
		// would cost the square of its depth in memory.
		if err := c.limits.checkPath(name); err != nil {
			return err
		}
		if source.kind == folder {
			err = c.gather(source, name+"/")
		} else {
			err = c.take(name, source)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// leaveLinkOut notes a link that leads beyond the skill's reach. The skill is published
// without it, since a refusal would leave in service a revision that has the file.
func (c *collector) leaveLinkOut(name string, link, target *node) error {
	reason := reasonBeyondReach(target)
	if isInstructionsName(name) {
		return refuse("the link to %s is not followed: %s", shown(link.target), reason).At(name, 0)
	}
	c.notes.add(scan.CodeMissingFile, shown(name), 0, "is a link to %s, which agents will not find: %s", shown(link.target), reason)
	c.outside = append(c.outside, wanted{target, reason})
	return nil
}

// leavesOut reports whether an entry stays out of the package, and notes why.
func (c *collector) leavesOut(name string, source *node) bool {
	switch {
	case source.kind == omitted:
		if source.reason == reasonSubmodule {
			c.notes.add("submodule-missing", shown(name), 0, "is a submodule that is not checked out, so the package lacks its files")
		}
		c.leftOut = append(c.leftOut, source)
	case c.uploaded && source.child(pythonEnvironmentFile) != nil && holdsLink(source):
		// One without links is kept: it may be a stored package, which must read as it was stored.
		c.notes.add("files-left-out", shown(name), 0, "left out: %s", reasonEnvironment)
	case c.excluded != nil && !isResource(name) && source.instructions() != nil && c.excluded(source):
	default:
		return false
	}
	return true
}

func holdsLink(dir *node) (found bool) {
	dir.walk(func(n *node) bool {
		found = found || n.kind == symlink
		return !found
	})
	return found
}

func (c *collector) take(name string, source *node) error {
	if source.fault != nil {
		return source.fault
	}
	if source.kind == device {
		return errDevice(name)
	}
	if err := checkFileName(name); err != nil {
		return err
	}
	if err := c.limits.checkFileSize(name, source.size); err != nil {
		return err
	}
	if len(c.paths) == c.limits.Files {
		return overLimit("the package has more than the limit of %d files", c.limits.Files)
	}
	if c.total += source.size; c.total > c.limits.TotalBytes {
		return overLimit("with this file the package unpacks to more than the limit of %s", byteSize(c.limits.TotalBytes)).At(shown(name), 0)
	}
	c.paths, c.sources = append(c.paths, name), append(c.sources, source)
	return nil
}

func errDevice(name string) error {
	return refuse("the entry is a device, pipe or socket, not a file").At(shown(name), 0)
}

func checkFileName(name string) error {
	switch {
	case !utf8.ValidString(name):
		return refuse("the file's name is not UTF-8; rename it, or pack it with UTF-8 names").At(shown(name), 0)
	case strings.ContainsFunc(name, unicode.IsControl):
		return refuse("the file's name holds a control character").At(shown(name), 0)
	case absolute(name):
		return refuse("the path starts with a drive letter").At(shown(name), 0)
	}
	return nil
}

// distinct sorts files, drops exact repeats, and refuses files that would
// overwrite one another on a file system that ignores case.
func distinct(files []skill.File) ([]skill.File, error) {
	if len(files) == 1 {
		return files, nil
	}
	slices.SortStableFunc(files, byPath)
	keys := make([]string, len(files))
	seen := make(map[string]skill.File, len(files))
	for i, f := range files {
		keys[i] = folded(f.Path)
		switch other, ok := seen[keys[i]]; {
		case !ok || bytes.Equal(other.Content, f.Content):
		case other.Path == f.Path:
			return nil, refuse("two different files have this name; it is given twice, or in two Unicode forms that look alike").At(shown(f.Path), 0)
		default:
			return nil, refuse("%s and %s are different files with one name, once letter case and Unicode form are ignored",
				shown(other.Path), shown(f.Path)).At(shown(f.Path), 0)
		}
		seen[keys[i]] = f
	}
	for i, key := range keys {
		for dir := path.Dir(key); dir != "."; dir = path.Dir(dir) {
			if other, ok := seen[dir]; ok {
				return nil, refuse("its folder has the name of the file %s, once letter case is ignored",
					shown(other.Path)).At(shown(files[i].Path), 0)
			}
		}
	}
	return slices.CompactFunc(files, samePath), nil
}

// folded is the same for paths that some file system takes for one.
func folded(name string) string { return norm.NFC.String(cases.Fold().String(name)) }

func samePath(a, b skill.File) bool { return a.Path == b.Path }

// respell gives a skill.md in any letter case the name SKILL.md. It comes after
// distinct, whose refusals must name files as their author does.
func (c *collector) respell(files []skill.File) []skill.File {
	for i, f := range files {
		if isInstructionsName(f.Path) && f.Path != skill.InstructionsFile {
			c.notes.add("file-name-case", f.Path, 0, "served as SKILL.md, the spelling that every client finds")
			files[i].Path = skill.InstructionsFile
		}
	}
	slices.SortStableFunc(files, byPath)
	return slices.CompactFunc(files, samePath)
}

// isResource reports whether a path is in one of the three folders that ADK reads.
func isResource(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return top == "references" || top == "assets" || top == "scripts"
}
