package sets

import (
	"slices"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
)

// A rule that takes all skills comes to choose among the namespaces that are included after
// it was put. It takes in only those that somebody who asked for them could read.

// passedOver returns the namespaces that ns itself includes, and that are not among some.
func passedOver(ns *skill.Namespace, among []int64) []int64 {
	return slices.DeleteFunc(slices.Sorted(slices.Values(ns.Includes)), func(id int64) bool { return slices.Contains(among, id) })
}

// includedSince returns what a following set may choose among, with nobody there to ask. That
// is any namespace that ns itself has come to include, since the maintainer who included it
// could read it, and the public ones that these lead to. It is not a private one that another
// namespace includes: nobody here has asked for that.
func (r *Rule) includedSince(v *access.Viewer, ns *skill.Namespace) (ids []int64) {
	for _, id := range slices.Concat(r.Among, passedOver(ns, slices.Concat(r.Among, r.Passed))) {
		if from := v.Namespace(id); from != nil {
			ids = append(ids, v.ReachableByAll(from)...)
		}
	}
	return ids
}

// widened returns the rule as it is once it also chooses among more of the namespaces that ns
// includes. Only a rule that takes all skills is ever widened.
func (r *Rule) widened(v *access.Viewer, ns *skill.Namespace, more []int64) *Rule {
	if !r.All {
		return r
	}
	isNew, admitted := map[int64]bool{}, map[int64]bool{}
	for _, id := range more {
		isNew[id], admitted[id] = true, true
	}
	for _, id := range r.Among {
		isNew[id], admitted[id] = false, true
	}
	among := slices.DeleteFunc(v.Included(ns), func(id int64) bool { return !admitted[id] })
	if !slices.ContainsFunc(among, func(id int64) bool { return isNew[id] }) {
		return r
	}
	wider := new(*r)
	wider.Among, wider.Passed = among, slices.DeleteFunc(slices.Clone(r.Passed), func(id int64) bool { return admitted[id] })
	return wider
}
