package mcp

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/skill"
)

const scheme = "skill://"

// root is the URI of a skill's folder: skill://{namespace}/{name}, or
// skill://{namespace}/@{revision}/{name}. Hosts want the name last.
type root string

// setOf returns the set that a request reads, without its version, or "" if it reads a
// namespace. A set's URIs have its name in place of the namespace, and its endpoint serves no
// other URIs.
func setOf(ctx context.Context) string {
	if scope, _ := skill.ParseScope(visitOf(ctx).namespace); scope.Set != "" {
		return scope.Current().String()
	}
	return ""
}

// rootOf returns the URI of a revision's folder. It names the revision, so that a later
// publish cannot make a listed digest wrong.
func rootOf(ctx context.Context, s catalog.SkillRevision) root {
	return root(fmt.Sprintf("%s%s/@%d/%s", scheme, cmp.Or(setOf(ctx), s.Skill.Namespace), s.Revision.Number, url.PathEscape(s.Skill.Name)))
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
	catalog.Selector
	path string
}

func parseURI(ctx context.Context, uri string) (location, error) {
	invalid := fault.Errorf(fault.ErrInvalid, "%.200q is not of the form skill://NAMESPACE/[@REVISION/]NAME/PATH", uri)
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
	if set := setOf(ctx); set != "" {
		if segments[0] != set {
			return location{}, fault.Errorf(fault.ErrNotFound,
				"this endpoint serves only the set %s, whose URIs start with %s%[1]s/", set, scheme)
		}
		segments[0] = visitOf(ctx).namespace
	}
	return location{
		root:     root(scheme + strings.Join(written[:depth], "/")),
		Selector: catalog.Selector{Namespace: segments[0], Ref: ref, Rendering: skill.Portable, Untracked: true},
		path:     strings.Join(segments[depth:], "/"),
	}, nil
}
