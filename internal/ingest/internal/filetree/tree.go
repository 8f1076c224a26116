// Package filetree holds the layout of an archive or a folder, and collects one skill's
// files from it. Uploads and repositories both pass through it, so they follow links,
// drop litter and meet the limits in the same way.
//
// Start at [Tree], and then read [Collector.Collect].
package filetree

import (
	"path"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
)

// Kind is what sort of entry a [Node] is.
type Kind int

const (
	Regular Kind = iota
	Folder
	Symlink
	HardLink
	Device
	// Omitted is an entry of a folder that no package may hold.
	Omitted
)

// Node is an entry of an archive or of a folder on disk.
type Node struct {
	Name       string
	Kind       Kind
	Parent     *Node
	Children   []*Node          // In the order met; an archive can repeat a name.
	ByName     map[string]*Node // The first child of each name.
	Target     string           // Where a link points, as written.
	resolved   *Node            // Where a link leads, once known: many can share one long chain.
	unresolved error            // Why it leads nowhere, once known.
	Size       int64            // As declared. Loading holds the content to it.
	Executable bool
	Index      int    // Position in the archive.
	DiskPath   string // The path as the disk spells it.
	Content    []byte // Set by the tree's load.
	Fault      error  // Refuses any package that holds this node.
	Reason     string // Why it is omitted.
	SkillMD    *Node  // The first child that is a SKILL.md, in any letter case.
	// List adds the children of a folder on disk. It runs when they are first
	// wanted, so that one skill of a large repository costs little to read.
	List func(*Node)
}

// Tree is the layout of an upload or of a folder on disk. Contents are loaded only once a package's files
// are known to be within the limits.
type Tree struct {
	Root     *Node
	Limits   Limits
	Load     func(files []*Node) error
	Nodes    int
	MaxNodes int
	Warnings problem.Warnings
}

// New returns an empty tree. load fills in the Content of the files that it is given.
func New(limits Limits, load func([]*Node) error) *Tree {
	return &Tree{Root: &Node{Kind: Folder}, Limits: limits, Load: load, MaxNodes: limits.Entries}
}

// TooManyNodes returns the refusal of a tree that has more than MaxNodes entries.
func (t *Tree) TooManyNodes() error { return TooManyEntries(Limits{Entries: t.MaxNodes}) }

// Add places n at the path that an upload gave it, unless it is litter.
func (t *Tree) Add(given string, n *Node) error { return t.AddBelow(t.Root, given, n) }

// AddBelow is like [Tree.Add], for a path that starts at dir.
func (t *Tree) AddBelow(dir *Node, given string, n *Node) error {
	name := path.Clean(Slashed(given))
	switch {
	case Absolute(name):
		return problem.Refuse("the path is absolute; paths must be relative to the package").At(problem.Shown(given), 0)
	case name == ".." || strings.HasPrefix(name, "../"):
		return problem.Refuse("the path leaves the package").At(problem.Shown(given), 0)
	case name == "." && n.Kind != Folder:
		return problem.Refuse("a file has no name").At(problem.Shown(given), 0)
	case name == "." || Littered(name):
		return nil
	}
	for {
		segment, rest, deeper := strings.Cut(name, "/")
		next := n
		if deeper {
			next = &Node{Kind: Folder}
		}
		existing := dir.ByName[segment]
		switch {
		case existing != nil && (existing.Kind == Folder) != (next.Kind == Folder):
			return problem.Refuse("%s is both a file and a folder", problem.Shown(existing.Path())).At(problem.Shown(given), 0)
		case existing != nil && existing.Kind == Folder:
			existing.alsoList(next.List)
			next = existing
		default:
			// Folders that a path only implies cost memory like any other.
			if t.Nodes++; t.Nodes > t.MaxNodes {
				return t.TooManyNodes()
			}
			dir.Adopt(segment, next)
		}
		if !deeper {
			return nil
		}
		dir, name = next, rest
	}
}

// Adopt makes child an entry of n, without any check of its name.
func (n *Node) Adopt(name string, child *Node) {
	child.Name, child.Parent = name, n
	n.Children = append(n.Children, child)
	if n.ByName == nil {
		n.ByName = map[string]*Node{}
	}
	if n.ByName[name] == nil {
		n.ByName[name] = child
	}
	if n.SkillMD == nil && child.Kind != Folder && child.Kind != Omitted && IsInstructionsName(name) {
		n.SkillMD = child
	}
}

// alsoList merges into n a folder whose name differs only in Unicode form.
func (n *Node) alsoList(list func(*Node)) {
	if first := n.List; first != nil && list != nil {
		n.List = func(n *Node) { first(n); list(n) }
	} else if list != nil {
		n.List = list
	}
}

// Entries returns a folder's children. If listing them fails, it sets n.fault.
func (n *Node) Entries() []*Node {
	if list := n.List; list != nil {
		n.List = nil
		list(n)
	}
	return n.Children
}

func (n *Node) child(name string) *Node {
	n.Entries()
	return n.ByName[name]
}

// Path returns the path of n from the tree's root, whose own path is ".".
func (n *Node) Path() string {
	var segments []string
	for ; n.Parent != nil; n = n.Parent {
		segments = append(segments, n.Name)
	}
	if segments == nil {
		return "."
	}
	slices.Reverse(segments)
	return strings.Join(segments, "/")
}

// PathFrom returns the path that leads from a folder to n.
func (n *Node) PathFrom(dir *Node) string { return Relative(dir.Path(), n.Path()) }

// Within reports whether n is dir or lies below it.
func (n *Node) Within(dir *Node) bool {
	for ; n != nil; n = n.Parent {
		if n == dir {
			return true
		}
	}
	return false
}

// Instructions returns a folder's SKILL.md in any letter case, or nil.
func (n *Node) Instructions() *Node {
	n.Entries()
	return n.SkillMD
}

// walk visits n and, while visit returns true, what is below it.
func (n *Node) walk(visit func(*Node) bool) {
	if visit(n) {
		for _, child := range n.Entries() {
			child.walk(visit)
		}
	}
}

// Omit turns n into an omitted entry, and drops whatever was below it.
func (n *Node) Omit(reason string) {
	*n = Node{Name: n.Name, Parent: n.Parent, DiskPath: n.DiskPath, Kind: Omitted, Reason: reason}
}
