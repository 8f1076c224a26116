package sets

import (
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
)

// A set can have members from namespaces that the caller may not read. No preview can show
// the caller what would become of those, so the caller may not change them.

var errHiddenMembers = fault.Errorf(fault.ErrDenied, "this would change members of the set from a namespace that the token may not read, "+
	"so nothing was changed; ask someone who may read every namespace that the set draws on").Because("HIDDEN_MEMBERS")

func hasHidden(v *access.Viewer, members []Member) bool {
	return slices.ContainsFunc(members, func(m Member) bool { return v.MayNotRead(m.NamespaceID) })
}

// follows reports whether the set exists, and follows its rule.
func (d draft) follows() bool { return d.set != nil && d.set.Follow }

// checkVisible refuses a plan that adds, changes or removes a member that is hidden from
// the viewer, or that makes the set start following such members.
//
// A set's own update needs no check, since each namespace that it chooses among was asked
// for by someone who could read it.
func (d draft) checkVisible(v *access.Viewer, p plan, changes []Change) error {
	if p.Cause == causeFollow {
		return nil
	}
	for _, change := range changes {
		for _, m := range []*Member{change.From, change.To} {
			if m != nil && v.MayNotRead(m.NamespaceID) {
				return errHiddenMembers
			}
		}
	}
	startsFollowing := p.follow && !d.follows()
	if startsFollowing && (hasHidden(v, p.members) || p.rule.hasSelectors() && !p.rule.seenBy(v)) {
		return errHiddenMembers
	}
	return nil
}
