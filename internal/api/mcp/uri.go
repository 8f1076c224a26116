package mcp

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/skillreg/skillreg/internal/registry"
	"github.com/skillreg/skillreg/internal/skill"
)

const scheme = "skill://"

// root is the URI of a skill's folder: skill://{namespace}/{name}, or
// skill://{namespace}/@{revision}/{name}. Hosts want the name last.
type root string

// rootOf is pinned, so that no publish can make a listed digest wrong.
func rootOf(s registry.SkillRevision) root {
	return root(fmt.Sprintf("%s%s/@%d/%s", scheme, s.Skill.Namespace, s.Revision.Number, url.PathEscape(s.Skill.Name)))
}

func (r root) file(path string) string {
	uri := string(r)
	for segment := range strings.SplitSeq(path, "/") {
		uri += "/" + url.PathEscape(segment)
	}
	return uri
}

// location is a parsed URI. Its path is empty for the root.
type location struct {
	root root
	registry.Selector
	path string
}

func parseURI(uri string) (location, error) {
	invalid := skill.Errorf(skill.ErrInvalid, "%.200q is not of the form skill://NAMESPACE/[@REVISION/]NAME/PATH", uri)
	rest, isOurs := strings.CutPrefix(uri, scheme)
	written := strings.Split(rest, "/")
	if !isOurs || len(written) < 2 {
		return location{}, invalid
	}
	segments := make([]string, len(written))
	for i := range written {
		var err error
		if segments[i], err = url.PathUnescape(written[i]); err != nil || segments[i] == "" {
			return location{}, invalid
		}
	}
	name, revision, depth := segments[1], "", 2
	if strings.HasPrefix(name, "@") && len(segments) > 2 {
		name, revision, depth = segments[2], segments[1], 3
	}
	ref, err := skill.ParseRef(name + revision)
	if err != nil || ref.Name != name {
		return location{}, invalid
	}
	return location{
		root:     root(scheme + strings.Join(written[:depth], "/")),
		Selector: registry.Selector{Namespace: segments[0], Ref: ref, Rendering: skill.Portable, Untracked: true},
		path:     strings.Join(segments[depth:], "/"),
	}, nil
}
