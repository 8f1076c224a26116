package ingest

import (
	"errors"
	"fmt"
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
	// omitted is an entry of a folder that no package may hold.
	omitted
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
	unresolved error            // Why it leads nowhere, once known.
	size       int64            // As declared. Loading holds the content to it.
	executable bool
	index      int    // Position in the archive.
	diskPath   string // Spelling on disk.
	content    []byte // Set by the tree's load.
	fault      error  // Refuses any package that holds this node.
	reason     string // Why it is omitted.
	skillMD    *node  // The first child that is a SKILL.md, in any letter case.
	// list adds the children of a folder on disk. It runs when they are first
	// wanted, so that one skill of a large repository costs little to read.
	list func(*node)
}

// tree is the layout of an upload. Contents are loaded only once a package's
// files are known to be within the limits.
type tree struct {
	root     *node
	limits   Limits
	load     func(files []*node) error
	nodes    int
	maxNodes int
	warnings warnings
}

func newTree(limits Limits, load func([]*node) error) *tree {
	return &tree{root: &node{kind: folder}, limits: limits, load: load, maxNodes: limits.Entries}
}

func (t *tree) tooManyNodes() error { return tooManyEntries(Limits{Entries: t.maxNodes}) }

var driveLetter = regexp.MustCompile(`^[A-Za-z]:`)

func slashed(name string) string { return norm.NFC.String(strings.ReplaceAll(name, `\`, "/")) }

func absolute(name string) bool { return strings.HasPrefix(name, "/") || driveLetter.MatchString(name) }

// add places n at the path that an upload gave it, unless it is litter.
func (t *tree) add(given string, n *node) error { return t.addBelow(t.root, given, n) }

func (t *tree) addBelow(dir *node, given string, n *node) error {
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
			existing.alsoList(next.list)
			next = existing
		default:
			// Folders that a path only implies cost memory like any other.
			if t.nodes++; t.nodes > t.maxNodes {
				return t.tooManyNodes()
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
	if n.skillMD == nil && child.kind != folder && child.kind != omitted && isInstructionsName(name) {
		n.skillMD = child
	}
}

// alsoList merges into n a folder whose name differs only in Unicode form.
func (n *node) alsoList(list func(*node)) {
	if first := n.list; first != nil && list != nil {
		n.list = func(n *node) { first(n); list(n) }
	} else if list != nil {
		n.list = list
	}
}

// entries returns a folder's children. If listing them fails, it sets n.fault.
func (n *node) entries() []*node {
	if list := n.list; list != nil {
		n.list = nil
		list(n)
	}
	return n.children
}

func (n *node) child(name string) *node {
	n.entries()
	return n.byName[name]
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

// pathFrom returns the path that leads from a folder to n.
func (n *node) pathFrom(dir *node) string { return relative(dir.path(), n.path()) }

// relative returns the path that leads from one folder to a path with the same root.
func relative(dir, name string) string {
	up := ""
	for ; !LiesIn(name, dir); dir = path.Dir(dir) {
		up += "../"
	}
	if dir != "." {
		name = name[len(dir):]
	}
	return path.Clean(up + "./" + name)
}

// LiesIn reports whether a clean, relative path is a folder or is below it.
func LiesIn(name, folder string) bool {
	return folder == "." || strings.HasPrefix(name+"/", folder+"/")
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
	n.entries()
	return n.skillMD
}

// walk visits n and, while visit returns true, what is below it.
func (n *node) walk(visit func(*node) bool) {
	if visit(n) {
		for _, child := range n.entries() {
			child.walk(visit)
		}
	}
}

var (
	errDangling = errors.New("points at nothing")
	errCircular = errors.New("is circular")
	errEscapes  = errors.New("leaves the package")
)

// omittedError ends a path that leads to, or through, an omitted entry.
type omittedError struct{ *node }

func (e omittedError) Error() string {
	return fmt.Sprintf("leads to %s, which is left out: %s", shown(e.path()), e.reason)
}

// maxLinkHops is Linux's own bound on the links followed for one path.
const maxLinkHops = 40

// resolve follows n to the file or folder that it stands for.
func (t *tree) resolve(n *node) (*node, error) {
	hops := 0
	return t.follow(n, &hops)
}

// lookUp returns what a relative path leads to from a folder.
func (t *tree) lookUp(from *node, name string) (*node, error) {
	return t.resolve(&node{kind: symlink, parent: from, target: name})
}

func (t *tree) follow(n *node, hops *int) (*node, error) {
	if n.kind != symlink && n.kind != hardLink {
		return n, nil
	}
	if n.resolved == nil && n.unresolved == nil {
		n.resolved, n.unresolved = t.followTarget(n, hops)
	}
	return n.resolved, n.unresolved
}

func (t *tree) followTarget(n *node, hops *int) (*node, error) {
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
			if at = at.child(segment); at == nil {
				return nil, errDangling
			}
			if at.kind == omitted {
				return nil, omittedError{at}
			}
			var err error
			if at, err = t.follow(at, hops); err != nil {
				return nil, err
			}
		}
	}
	return at, nil
}
