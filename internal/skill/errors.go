package skill

import (
	"fmt"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// This file has the errors that several use cases give.

// ErrNoSkill is the error for a skill that a namespace or set lacks, or hides from the caller.
func ErrNoSkill(namespace, name string) error {
	if IsSet(namespace) {
		return fault.Errorf(fault.ErrNotFound, "set %s serves no skill %q", namespace, name).Because("SKILL_NOT_FOUND")
	}
	return fault.Errorf(fault.ErrNotFound, "namespace %q has no skill %q", namespace, name).Because("SKILL_NOT_FOUND")
}

// ErrNoRevision is the error for a ref that means no revision.
func ErrNoRevision(ref Ref) error {
	if !ref.Pinned() {
		return fault.Errorf(fault.ErrPrecondition, "skill %q has no current revision", ref.Name).Because("NO_DEFAULT_REVISION")
	}
	return fault.Errorf(fault.ErrNotFound, "there is no revision %.160q", ref).Because("REVISION_NOT_FOUND")
}

// ErrPurged is the error for a revision whose files have been erased.
func ErrPurged(s *Skill, rev *Revision) error {
	return fault.Errorf(fault.ErrPrecondition, "revision %d of %q has been purged", rev.Number, s.Name).Because("PURGED")
}

// ErrSkillExists is the error for a name that must be free, and is not.
func ErrSkillExists(namespace, name string) error {
	return fault.Errorf(fault.ErrExists, "namespace %q already has a skill %q", namespace, name)
}

// ReplacesWarning says that rev takes the place of old, which came from elsewhere.
func ReplacesWarning(name string, old, rev *Revision) Warning {
	return Warning{Code: CodeReplaces, Message: fmt.Sprintf("this comes from %s, and replaces %s, which came from %s",
		rev.Provenance(), Ref{Name: name, Number: old.Number}, old.Provenance())}
}

// ErrNoSet is the error for a set that a namespace lacks.
func ErrNoSet(namespace, name string) error {
	return fault.Errorf(fault.ErrNotFound, "namespace %q has no set %.80q", namespace, name).Because("SET_NOT_FOUND")
}
