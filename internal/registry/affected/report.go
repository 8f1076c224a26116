package affected

import (
	"slices"

	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// maxNamed is how many sets or skills one list names.
const maxNamed = 50

// Report says who is affected by a withdrawal. The zero Report has nobody.
type Report struct {
	// losses are by the ID of the skill that is lost.
	losses     map[int64]*loss
	incomplete bool
}

type loss struct{ sets, dependents []party }

// party is a set or a skill.
type party struct{ namespace, name string }

// list words some parties in order, each with a separator after its namespace.
func list(parties []party, separator string) string {
	names := make([]string, len(parties))
	for i, p := range parties {
		names[i] = p.namespace + separator + p.name
	}
	slices.Sort(names)
	return text.FirstFew(slices.Compact(names), maxNamed)
}

func within(namespace string, parties []party) []party {
	return slices.DeleteFunc(slices.Clone(parties), func(p party) bool { return p.namespace != namespace })
}

// Warnings words the report for the caller.
func (r Report) Warnings() (warnings []skill.Warning) {
	var all loss
	for _, l := range r.losses {
		all.sets, all.dependents = append(all.sets, l.sets...), append(all.dependents, l.dependents...)
	}
	warn := func(code, message string) { warnings = append(warnings, skill.Warning{Code: code, Message: message}) }
	if len(all.sets) > 0 {
		warn(skill.CodeAffectsSets, "sets that lose it: "+list(all.sets, "."))
	}
	if len(all.dependents) > 0 {
		warn(skill.CodeAffectsSkills, "skills that depend on it: "+list(all.dependents, "/"))
	}
	if r.incomplete {
		warn(skill.CodeAffectsUnknown, "the search for sets and skills that rely on it did not finish, so others may be affected")
	}
	return warnings
}

// Audit adds to a change's audit event who loses its skill. It names only the sets and skills of
// the change's own namespace, since the log's readers and its webhooks may not know of others.
func (r Report) Audit(ch *skilltx.Change) {
	l := r.losses[ch.Skill.ID]
	if l == nil {
		return
	}
	ch.AddDetail("sets", list(within(ch.NS.Name, l.sets), "."))
	ch.AddDetail("dependents", list(within(ch.NS.Name, l.dependents), "/"))
}
