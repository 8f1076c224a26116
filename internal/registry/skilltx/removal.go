package skilltx

import (
	"github.com/skillreg/skillreg/internal/skill"
)

// PrunedReason is the deprecation that pruning gives, and that a later import lifts.
const PrunedReason = "its source no longer has it"

// Remove deprecates a skill that its source has dropped. One that someone has already
// deprecated keeps their reason.
func (ch *Change) Remove(importSource string) {
	ch.Name.Pruned = true
	if ch.Skill.TargetState == skill.Active {
		ch.Skill.TargetState, ch.Skill.Deprecation = skill.Deprecated, skill.Deprecation{Reason: PrunedReason}
	}
	ch.Record("skill.prune", 0, "source", importSource)
}

// Removed reports whether the skill is deprecated, and its source has dropped it.
func (ch *Change) Removed() bool { return ch.Name.Pruned && ch.Skill.TargetState == skill.Deprecated }

// UndoRemoval notes that the skill's source has it again, and reports whether that
// brings the skill back. A deprecation that a person made stays.
func (ch *Change) UndoRemoval() bool {
	wasRemoved := ch.Removed()
	ch.Name.Pruned = false
	if !wasRemoved {
		return false
	}
	if ch.Skill.Deprecation.Reason == PrunedReason {
		ch.Skill.TargetState, ch.Skill.Deprecation = skill.Active, skill.Deprecation{}
	}
	ch.Record("skill.update", 0, "state", string(ch.Skill.TargetState), "source", ch.Name.ImportSource)
	return true
}
