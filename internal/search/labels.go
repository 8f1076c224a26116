package search

import "github.com/skillreg/skillreg/internal/skill"

// Labels counts the skills that have each label, among those that a filter covers.
func (ix *Index) Labels(f Filter) map[skill.Label]int {
	counts := map[skill.Label]int{}
	ix.read(f, func(v *view) {
		covered := v.matches // As in a list, copies in several namespaces each count.
		if f.Layered {
			covered = v.admits
		}
		for _, e := range v.where(func(e *entry) bool { return len(e.Labels) > 0 && covered(e) }, v.live) {
			for key, value := range e.Labels {
				counts[skill.Label{Key: key, Value: value}]++
			}
		}
	})
	return counts
}
