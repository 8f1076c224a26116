package ingest

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/skillreg/skillreg/internal/skill"
)

type kind int

const (
	regular kind = iota
	folder
	symlink
	hardLink
	device
)

// node is an entry of an archive or of a folder on disk.
type node struct {
	name       string
	kind       kind
	parent     *node
	children   []*node          // In the order met; an archive can repeat a name.
	byName     map[string]*node // The first child of each name.
	target     string           // Of a link.
	resolved   *node            // Where a link leads, once known: many can share one long chain.
	size       int64            // As declared. Loading holds the content to it.
	executable bool
	index      int    // Position in the archive.
	diskPath   string // Spelling on disk.
	content    []byte // Set by the tree's load.
	fault      error  // Refuses any package that holds this node.
}

// tree is the layout of an upload. Contents are loaded only once a package's
// files are known to be within the limits.
type tree struct {
	root     *node
	limits   Limits
	load     func(files []*node) error
	nodes    int
	warnings warnings
}

func newTree(limits Limits, load func([]*node) error) *tree {
	return &tree{root: &node{kind: folder}, limits: limits, load: load}
}

var driveLetter = regexp.MustCompile(`^[A-Za-z]:`)

func slashed(name string) string { return norm.NFC.String(strings.ReplaceAll(name, `\`, "/")) }

func absolute(name string) bool { return strings.HasPrefix(name, "/") || driveLetter.MatchString(name) }

// add places n at the path that an upload gave it, unless it is litter.
func (t *tree) add(given string, n *node) error {
	name := path.Clean(slashed(given))
	switch {
	case absolute(name):
		return refuse("the path is absolute; paths must be relative to the package").At(shown(given), 0)
	case name == ".." || strings.HasPrefix(name, "../"):
		return refuse("the path leaves the package").At(shown(given), 0)
	case name == "." && n.kind != folder:
		return refuse("a file has no name").At(shown(given), 0)
	case name == "." || littered(name):
		return nil
	}
	dir := t.root
	for {
		segment, rest, deeper := strings.Cut(name, "/")
		next := n
		if deeper {
			next = &node{kind: folder}
		}
		existing := dir.byName[segment]
		switch {
		case existing != nil && (existing.kind == folder) != (next.kind == folder):
			return refuse("%s is both a file and a folder", shown(existing.path())).At(shown(given), 0)
		case existing != nil && existing.kind == folder:
			next = existing
		default:
			// Folders that a path only implies cost memory like any other.
			if t.nodes++; t.nodes > t.limits.Entries {
				return tooManyEntries(t.limits)
			}
			dir.adopt(segment, next)
		}
		if !deeper {
			return nil
		}
		dir, name = next, rest
	}
}

func (n *node) adopt(name string, child *node) {
	child.name, child.parent = name, n
	n.children = append(n.children, child)
	if n.byName == nil {
		n.byName = map[string]*node{}
	}
	if n.byName[name] == nil {
		n.byName[name] = child
	}
}

// littered reports whether a path is, or lies in, what tools leave behind.
func littered(name string) bool {
	for segment := range strings.SplitSeq(name, "/") {
		switch strings.ToLower(segment) {
		case "__macosx", ".ds_store", "icon\r", "thumbs.db", "desktop.ini", ".git", "__pycache__", "node_modules":
			return true
		}
		if strings.HasPrefix(segment, "._") {
			return true
		}
	}
	return false
}

// path is relative to the tree's root, whose own path is ".".
func (n *node) path() string {
	var segments []string
	for ; n.parent != nil; n = n.parent {
		segments = append(segments, n.name)
	}
	if segments == nil {
		return "."
	}
	slices.Reverse(segments)
	return strings.Join(segments, "/")
}

func (n *node) within(dir *node) bool {
	for ; n != nil; n = n.parent {
		if n == dir {
			return true
		}
	}
	return false
}

func isInstructionsName(name string) bool {
	return len(name) == len(skill.InstructionsFile) && strings.EqualFold(name, skill.InstructionsFile)
}

// instructions returns a folder's SKILL.md in any letter case, or nil.
func (n *node) instructions() *node {
	for _, child := range n.children {
		if child.kind != folder && isInstructionsName(child.name) {
			return child
		}
	}
	return nil
}

// walk visits n and, while visit returns true, what is below it.
func (n *node) walk(visit func(*node) bool) {
	if visit(n) {
		for _, child := range n.children {
			child.walk(visit)
		}
	}
}

var (
	errDangling = errors.New("points at nothing")
	errCircular = errors.New("is circular")
	errEscapes  = errors.New("leaves the package")
)

// maxLinkHops is Linux's own bound on the links followed for one path.
const maxLinkHops = 40

// resolve follows n to the file or folder that it stands for.
func (t *tree) resolve(n *node) (*node, error) {
	hops := 0
	return t.follow(n, &hops)
}

func (t *tree) follow(n *node, hops *int) (*node, error) {
	if n.kind != symlink && n.kind != hardLink {
		return n, nil
	}
	if n.resolved != nil {
		return n.resolved, nil
	}
	if *hops++; *hops > maxLinkHops {
		return nil, errCircular
	}
	target := slashed(n.target)
	if absolute(target) {
		return nil, errEscapes
	}
	at := n.parent
	if n.kind == hardLink {
		at = t.root
	}
	for segment := range strings.SplitSeq(target, "/") {
		switch segment {
		case "", ".":
		case "..":
			if at = at.parent; at == nil {
				return nil, errEscapes
			}
		default:
			if at = at.byName[segment]; at == nil {
				return nil, errDangling
			}
			var err error
			if at, err = t.follow(at, hops); err != nil {
				return nil, err
			}
		}
	}
	n.resolved = at
	return at, nil
}
