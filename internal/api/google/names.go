package google

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/api/edge"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// privatePrefix is what Google puts before the ID of each skill that a customer
// creates, and so what scripts written for Google address it by.
const privatePrefix = "private-"

// Google's rules for new IDs, without its minimum lengths.
var (
	skillIDPattern    = regexp.MustCompile(`^[a-z0-9-]{1,64}$`)
	revisionIDPattern = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
)

// parent is a project and a location. The location is only echoed.
type parent struct {
	namespace, location string
}

func (p parent) String() string { return "projects/" + p.namespace + "/locations/" + p.location }

// of returns the parent under which a skill is named. An included skill keeps
// the project that it was found through, since that is where clients load it.
func (p parent) of(s *skill.Skill) parent {
	if p.namespace == skill.AllNamespaces {
		p.namespace = s.Namespace
	}
	return p
}

func (p parent) skillName(s *skill.Skill) string { return p.of(s).String() + "/skills/" + s.Name }

func (p parent) urn(s *skill.Skill) string {
	return "urn:skill:projects-" + p.of(s).namespace + ":locations:" + p.location + ":" + s.Name
}

// revisionName returns a revision's resource name. It ends in the ID that the caller asked
// for, if the revision has that ID; or else in the last ID that a publisher gave it; or else
// in its number.
func (p parent) revisionName(s *skill.Skill, rev *skill.Revision, asked string) string {
	id := strconv.Itoa(rev.Number)
	switch {
	case slices.Contains(rev.Aliases, asked):
		id = asked
	case len(rev.Aliases) > 0:
		id = rev.Aliases[len(rev.Aliases)-1]
	}
	return p.skillName(s) + "/revisions/" + id
}

// parseName parses a parent followed by one ID for each of the collections.
func parseName(name string, collections ...string) (parent, []string, error) {
	collections = append([]string{"projects", "locations"}, collections...)
	segments := strings.SplitN(name, "/", 2*len(collections)+1)
	valid := len(segments) == 2*len(collections) && utf8.ValidString(name) && !strings.ContainsRune(name, 0)
	ids := make([]string, len(collections))
	for i := 0; valid && i < len(ids); i++ {
		ids[i] = segments[2*i+1]
		valid = segments[2*i] == collections[i] && ids[i] != ""
	}
	if !valid {
		return parent{}, nil, fault.Errorf(fault.ErrInvalid,
			"resource name %.200q does not have the form %s/*", name, strings.Join(collections, "/*/"))
	}
	// The location's length is bounded, because every name in a reply repeats it.
	if len(ids[1]) > skill.MaxNameLength {
		return parent{}, nil, fault.Errorf(fault.ErrInvalid, "location %.80q is over %d bytes", ids[1], skill.MaxNameLength)
	}
	return parent{namespace: ids[0], location: ids[1]}, ids[2:], nil
}

// resource is a skill or a revision that a request names.
type resource struct {
	parent
	ref skill.Ref
	// path is what followed the parent, as it was sent.
	path string
}

func (r resource) target(intent *skilltx.Intent) skilltx.Target {
	return skilltx.Target{Namespace: r.namespace, Ref: r.ref, Intent: intent}
}

// selector selects the resource's files as Google's clients can load them.
func (r resource) selector() catalog.Selector {
	return catalog.Selector{Namespace: r.namespace, Ref: r.ref, Rendering: skill.Portable}
}

// newSkill returns the skill that a create is for.
func newSkill(parentName, id string) (resource, error) {
	p, _, err := parseName(parentName)
	if err != nil {
		return resource{}, err
	}
	if !skillIDPattern.MatchString(id) {
		return resource{}, fault.Errorf(fault.ErrInvalid, "skillId %.80q must be 1 to 64 lower-case letters, digits and hyphens", id)
	}
	name, err := skill.ParseName(id)
	return resource{parent: p, ref: skill.Ref{Name: name}, path: "skills/" + id}, err
}

// purpose says whether a name is resolved for a read or for a write.
type purpose bool

const toRead, toWrite purpose = false, true

// skillNamed parses a skill's full name.
func (d door) skillNamed(ctx context.Context, name string, use purpose) (resource, error) {
	p, ids, err := parseName(name, "skills")
	if err != nil {
		return resource{}, err
	}
	name, err = d.resolve(ctx, p, ids[0], use)
	return resource{parent: p, ref: skill.Ref{Name: name}, path: "skills/" + ids[0]}, err
}

// revisionNamed parses a revision's full name.
func (d door) revisionNamed(ctx context.Context, name string, use purpose) (resource, error) {
	p, ids, err := parseName(name, "skills", "revisions")
	if err != nil {
		return resource{}, err
	}
	if name, err = d.resolve(ctx, p, ids[0], use); err != nil {
		return resource{}, err
	}
	return resource{parent: p, ref: revisionRef(name, ids[1]), path: "skills/" + ids[0] + "/revisions/" + ids[1]}, nil
}

func revisionRef(name, id string) skill.Ref {
	if number, err := strconv.ParseUint(id, 10, 31); err == nil && number > 0 {
		return skill.Ref{Name: name, Number: int(number)}
	}
	return skill.Ref{Name: name, Alias: id}
}

// resolve returns the skill that an ID means: the one of that very name if the
// caller can see one, and otherwise the ID without Google's prefix. For a write
// a deleted skill counts too, or a retried delete would go on to another skill.
func (d door) resolve(ctx context.Context, p parent, id string, use purpose) (string, error) {
	exact, err := skill.ParseName(id)
	bare, prefixed := strings.CutPrefix(id, privatePrefix)
	if !prefixed {
		return exact, err
	}
	if err == nil { // With the prefix, an ID can be too long to be a name.
		if _, err := d.Catalog.GetSkill(ctx, edge.Caller(ctx), p.namespace, exact); !errors.Is(err, fault.ErrNotFound) {
			return exact, err
		}
		if use == toWrite {
			deleted, err := d.Catalog.RecentlyDeleted(ctx, edge.Caller(ctx), p.namespace, exact)
			if deleted || err != nil && !errors.Is(err, fault.ErrNotFound) {
				return exact, err
			}
		}
	}
	return skill.ParseName(bare)
}

// getSkill returns the skill with a full name.
func (d door) getSkill(ctx context.Context, name string) (resource, *skill.Skill, error) {
	r, err := d.skillNamed(ctx, name, toRead)
	if err != nil {
		return r, nil, err
	}
	s, err := d.Catalog.GetSkill(ctx, edge.Caller(ctx), r.namespace, r.ref.Name)
	return r, s, err
}
