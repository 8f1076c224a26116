package registry

import (
	"fmt"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

func isSet(scope string) bool { return strings.Contains(scope, ".") }

func errNotMember(scope string, ref skill.Ref, member int) error {
	if !ref.Pinned() || ref.Number == member { // The revision has been deleted.
		return errNoSkill(scope, ref.Name)
	}
	return fault.Errorf(fault.ErrNotFound, "set %s serves revision %d of %q, and no other", scope, member, ref.Name).Because("REVISION_NOT_FOUND")
}

func errNoSkill(namespace, name string) error {
	if isSet(namespace) {
		return fault.Errorf(fault.ErrNotFound, "set %s serves no skill %q", namespace, name).Because("SKILL_NOT_FOUND")
	}
	return fault.Errorf(fault.ErrNotFound, "namespace %q has no skill %q", namespace, name).Because("SKILL_NOT_FOUND")
}

func errNoRevision(ref skill.Ref) error {
	if !ref.Pinned() {
		return fault.Errorf(fault.ErrPrecondition, "skill %q has no default revision", ref.Name).Because("NO_DEFAULT_REVISION")
	}
	return fault.Errorf(fault.ErrNotFound, "there is no revision %.160q", ref).Because("REVISION_NOT_FOUND")
}

func errQuarantined(s *skill.Skill, rev *skill.Revision) error {
	reason := ""
	if rev.StatusReason != "" {
		reason = fmt.Sprintf(" (reason: %q)", rev.StatusReason)
	}
	return fault.Errorf(fault.ErrPrecondition, "revision %d of %q is quarantined%s", rev.Number, s.Name, reason).Because("QUARANTINED")
}

func errPurged(s *skill.Skill, rev *skill.Revision) error {
	return fault.Errorf(fault.ErrPrecondition, "revision %d of %q has been purged", rev.Number, s.Name).Because("PURGED")
}

func errSkillExists(namespace, name string) error {
	return fault.Errorf(fault.ErrExists, "namespace %q already has a skill %q", namespace, name)
}
