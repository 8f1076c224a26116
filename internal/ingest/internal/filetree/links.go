package filetree

import (
	"errors"
	"fmt"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
)

var (
	// These say why a link cannot be followed. Each completes "the link to X".
	ErrDangling = errors.New("points at nothing")
	errCircular = errors.New("is circular")
	ErrEscapes  = errors.New("leaves the package")
)

// OmittedError ends a path that leads to, or through, an omitted entry.
type OmittedError struct{ *Node }

func (e OmittedError) Error() string {
	return fmt.Sprintf("leads to %s, which is left out: %s", problem.Shown(e.Path()), e.Reason)
}

// maxLinkHops is Linux's own bound on the links followed for one path.
const maxLinkHops = 40

// Resolve follows n to the file or folder that it stands for.
func (t *Tree) Resolve(n *Node) (*Node, error) {
	hops := 0
	return t.follow(n, &hops)
}

// LookUp returns what a relative path leads to from a folder.
func (t *Tree) LookUp(from *Node, name string) (*Node, error) {
	return t.Resolve(&Node{Kind: Symlink, Parent: from, Target: name})
}

func (t *Tree) follow(n *Node, hops *int) (*Node, error) {
	if n.Kind != Symlink && n.Kind != HardLink {
		return n, nil
	}
	if n.resolved == nil && n.unresolved == nil {
		n.resolved, n.unresolved = t.followTarget(n, hops)
	}
	return n.resolved, n.unresolved
}

func (t *Tree) followTarget(n *Node, hops *int) (*Node, error) {
	if *hops++; *hops > maxLinkHops {
		return nil, errCircular
	}
	target := Slashed(n.Target)
	if Absolute(target) {
		return nil, ErrEscapes
	}
	at := n.Parent
	if n.Kind == HardLink {
		at = t.Root
	}
	for segment := range strings.SplitSeq(target, "/") {
		switch segment {
		case "", ".":
		case "..":
			if at = at.Parent; at == nil {
				return nil, ErrEscapes
			}
		default:
			if at = at.child(segment); at == nil {
				return nil, ErrDangling
			}
			if at.Kind == Omitted {
				return nil, OmittedError{at}
			}
			var err error
			if at, err = t.follow(at, hops); err != nil {
				return nil, err
			}
		}
	}
	return at, nil
}
