package filetree

import (
	"errors"
	"slices"

	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/skill"
)

// FindOnly finds the one skill in a folder, under any wrapper folders.
func (c *Collector) FindOnly(top *Node) (root *Node, err error) {
	var roots, outside []string
	top.walk(func(n *Node) bool {
		switch {
		case n.Instructions() != nil:
			root, roots = n, append(roots, n.PathFrom(top))
			return false
		case n.Kind == Omitted:
			c.LeftOut = append(c.LeftOut, n)
		case n.Kind != Folder:
			outside = append(outside, n.PathFrom(top))
		}
		return true
	})
	switch {
	case top.Fault != nil:
		return nil, top.Fault
	case c.Nodes > c.MaxNodes:
		return nil, c.TooManyNodes()
	case root == nil && outside == nil:
		return nil, problem.Refuse("no SKILL.md: the upload holds no files")
	case root == nil && (slices.Contains(outside, "[Content_Types].xml") || slices.Contains(outside, "mimetype")):
		return nil, problem.Refuse("the upload is a document, such as a .docx, not a skill; save its text as Markdown in a SKILL.md, " +
			"and send that, or a zip or a tar.gz of a folder that has it")
	case root == nil:
		return nil, problem.Refuse("no SKILL.md among the files: %s; a skill is a folder that has one", problem.Listed(outside))
	case len(roots) > 1:
		return nil, problem.Refuse("the upload holds %d skills side by side: %s; publish each alone, or import the folder",
			len(roots), problem.Listed(roots))
	}
	if outside != nil {
		c.Notes.Add("files-outside-skill", "", 0, "left out, because they are outside the skill's folder %s: %s",
			problem.Shown(roots[0]), problem.Listed(outside))
	}
	return root, nil
}

// The reasons for omitting an entry that change how a package is collected.
const (
	ReasonSubmodule   = "it is a submodule that is not checked out"
	ReasonInstalled   = "it is an installed copy, which " + skill.LockFile + " lists"
	ReasonEnvironment = "it is a Python environment"
)

// PythonEnvironmentFile marks a folder as a Python virtual environment.
const PythonEnvironmentFile = "pyvenv.cfg"

// Collector gathers one package's files from a tree. Each is used once.
type Collector struct {
	*Tree
	// Boundary is the folder that links must stay within.
	Boundary *Node
	// MayFollow, if set, is asked about each link that stays within the boundary. name is
	// the link's path in the package. A link that may not be followed is left out.
	MayFollow func(name string, link, target *Node) (bool, error)
	// SkipAliases leaves out links that stand for another skill's folder. Without
	// it, only those that lead out of this skill's folder are.
	SkipAliases bool
	// Uploaded is set for an archive, which is kept as it was sent.
	Uploaded bool
	// Excluded, if set, picks the nested skills to leave out.
	Excluded func(*Node) bool

	// Notes are the warnings so far, and leftOut the omitted entries that were met.
	Notes   problem.Warnings
	LeftOut []*Node

	paths   []string
	sources []*Node // The file behind each of paths.
	open    []*Node // The folders being read, outermost first.
	visited int
	total   int64
}

// Collect returns the files of the skill in a folder, in order of path.
func (c *Collector) Collect(root *Node) ([]skill.File, error) {
	if err := c.gather(root, ""); err != nil {
		return nil, err
	}
	if err := c.Load(c.sources); err != nil {
		return nil, err
	}
	files := make([]skill.File, len(c.paths))
	for i, source := range c.sources {
		files[i] = skill.File{Path: c.paths[i], Content: source.Content, Executable: source.Executable}
	}
	for _, source := range c.sources {
		source.Content = nil // A repository's tree outlives its packages.
	}
	files, err := Distinct(files)
	if err != nil {
		return nil, err
	}
	return c.respell(files), nil
}

// Origins returns, by its path in the package, the entry that each collected file came from.
func (c *Collector) Origins() map[string]*Node {
	origins := make(map[string]*Node, len(c.paths))
	for i, name := range c.paths {
		if IsInstructionsName(name) {
			name = skill.InstructionsFile
		}
		origins[name] = c.sources[i]
	}
	return origins
}

func (c *Collector) gather(dir *Node, prefix string) error {
	c.open = append(c.open, dir)
	defer func() { c.open = c.open[:len(c.open)-1] }()
	children := dir.Entries()
	if dir.Fault != nil {
		return dir.Fault
	}
	for _, child := range children {
		// Links to folders of links can multiply without adding a file.
		if c.visited++; c.visited > c.Limits.Entries {
			return TooManyEntries(c.Limits)
		}
		name := prefix + child.Name
		source, err := c.Resolve(child)
		if gone, ok := errors.AsType[OmittedError](err); ok && (gone.Reason == ReasonSubmodule || gone.Reason == ReasonInstalled) {
			source, err = gone.Node, nil
		}
		switch {
		case err != nil:
		case c.leavesOut(name, source):
			continue
		case !source.Within(c.Boundary) && child.Kind == Symlink:
			err = ErrEscapes
		case source != child && source.Instructions() != nil && !IsResource(name) && (c.SkipAliases || !source.Within(c.open[0])):
			continue
		case source != child && c.MayFollow != nil:
			follow, err := c.MayFollow(name, child, source)
			if err != nil {
				return err
			}
			if !follow {
				continue
			}
		}
		if err == nil && slices.Contains(c.open, source) {
			err = errCircular
		}
		if err != nil {
			return problem.Refuse("the link to %s %v", problem.Shown(child.Target), err).At(problem.Shown(name), 0)
		}
		// Folders are held to the limits too, or the paths of a very deep one
		// would cost the square of its depth in memory.
		if err := c.Limits.CheckPath(name); err != nil {
			return err
		}
		if source.Kind == Folder {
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

// leavesOut reports whether an entry stays out of the package, and notes why.
func (c *Collector) leavesOut(name string, source *Node) bool {
	switch {
	case source.Kind == Omitted:
		if source.Reason == ReasonSubmodule {
			c.Notes.Add("submodule-missing", problem.Shown(name), 0,
				"is a submodule that is not checked out, so the package lacks its files")
		}
		c.LeftOut = append(c.LeftOut, source)
	case c.Uploaded && source.child(PythonEnvironmentFile) != nil && holdsLink(source):
		// One without links is kept: it may be a stored package, which must read as it was stored.
		c.Notes.Add("files-left-out", problem.Shown(name), 0, "left out: %s", ReasonEnvironment)
	case c.Excluded != nil && !IsResource(name) && source.Instructions() != nil && c.Excluded(source):
	default:
		return false
	}
	return true
}

func holdsLink(dir *Node) (found bool) {
	dir.walk(func(n *Node) bool {
		found = found || n.Kind == Symlink
		return !found
	})
	return found
}

func (c *Collector) take(name string, source *Node) error {
	if source.Fault != nil {
		return source.Fault
	}
	if source.Kind == Device {
		return RefuseDevice(name)
	}
	if err := CheckFileName(name); err != nil {
		return err
	}
	if err := c.Limits.CheckFileSize(name, source.Size); err != nil {
		return err
	}
	if len(c.paths) == c.Limits.Files {
		return problem.OverLimit("the package has more than the limit of %d files", c.Limits.Files)
	}
	if c.total += source.Size; c.total > c.Limits.TotalBytes {
		return problem.OverLimit("with this file the package unpacks to more than the limit of %s", problem.ByteSize(c.Limits.TotalBytes)).
			At(problem.Shown(name), 0)
	}
	c.paths, c.sources = append(c.paths, name), append(c.sources, source)
	return nil
}

// RefuseDevice returns the refusal of an entry that is a device, a pipe or a socket.
func RefuseDevice(name string) error {
	return problem.Refuse("the entry is a device, pipe or socket, not a file").At(problem.Shown(name), 0)
}

// respell gives a skill.md in any letter case the name SKILL.md. It comes after
// distinct, whose refusals must name files as their author does.
func (c *Collector) respell(files []skill.File) []skill.File {
	for i, f := range files {
		if IsInstructionsName(f.Path) && f.Path != skill.InstructionsFile {
			c.Notes.Add("file-name-case", f.Path, 0, "served as SKILL.md, the spelling that every client finds")
			files[i].Path = skill.InstructionsFile
		}
	}
	slices.SortStableFunc(files, ByPath)
	return slices.CompactFunc(files, samePath)
}
