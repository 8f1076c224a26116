package catalog

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// UsageCounter is told what agents are offered and take. Package insight has it.
type UsageCounter interface {
	// Used, Shown and Suggested count for a skill, for its namespace, and for the namespace
	// that was asked, unless that is nil.
	Used(asked *skill.Namespace, use Use)
	Shown(asked *skill.Namespace, uses []Use)
	Suggested(asked *skill.Namespace, uses []Use)
	// Held notes who has a revision, where its namespace keeps that.
	Held(use Use)
	Missed(ns *skill.Namespace, query string)
}

// Use is one revision that one caller is offered, takes or has.
type Use struct {
	// Namespace holds the skill.
	Namespace *skill.Namespace
	store.Holder
	PrincipalName string
}

// UseOf describes the viewer's use of a revision. installed says that it has the files on disk.
func UseOf(v *access.Viewer, namespaceID, skillID int64, revision int, installed bool) Use {
	holder := store.Holder{SkillID: skillID, Revision: revision, Principal: v.Principal, Installed: installed}
	return Use{Namespace: v.Namespace(namespaceID), Holder: holder, PrincipalName: v.PrincipalName()}
}

var installationID = regexp.MustCompile(`^[A-Za-z0-9_-]{0,64}$`)

// CheckInstallationID refuses an ID that no installation can have. It may be empty.
func CheckInstallationID(id string) error {
	if !installationID.MatchString(id) {
		return fault.InField("installation",
			fault.Errorf(fault.ErrInvalid, "an installation's ID is at most 64 letters, digits, hyphens and underscores"))
	}
	return nil
}

// noteHolder notes that the viewer has been given a revision, or has checked the copy that it has.
// It reports whether the read is one that Insight follows.
func (sv *Service) noteHolder(sel Selector, m store.Match, use Use) (tracked bool) {
	if sel.Untracked || sel.Inspect || !m.Revision.Status.Released() {
		return false
	}
	sv.usage.Held(use)
	return true
}

// noteLoad notes that an agent has been given a revision's instructions, which is a use. If they are not
// fresh, it has only checked the copy that it has, as it may on every turn.
func (sv *Service) noteLoad(v *access.Viewer, sel Selector, m store.Match, fresh bool) {
	use := UseOf(v, m.Skill.NamespaceID, m.Skill.ID, m.Revision.Number, false)
	if sv.noteHolder(sel, m, use) && fresh && !sel.NoUse {
		scope, _ := skill.ParseScope(cmp.Or(v.OnlySet(), sel.Namespace)) // The load has checked it.
		sv.usage.Used(v.Namespace(v.MembersNamespace(scope.Namespace)), use)
	}
}

// ReportUse counts a use of a revision whose instructions the caller already had. The copy may be old, so
// the scope need not serve that revision any more. A report gives the caller nothing, and so makes it no holder.
func (sv *Service) ReportUse(ctx context.Context, c access.Caller, scope, name string, revision int) error {
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return err
	}
	ref := skill.Ref{Number: revision}
	sc, err := v.PinScope(scope, ref)
	if err != nil {
		return err
	}
	if ref.Name, err = skill.ParseName(name); err != nil {
		return fault.InField("name", err)
	}
	if revision < 1 {
		return fault.InField("revision",
			fault.Errorf(fault.ErrInvalid, "revision is %d; it must be the number of the revision that was used, from 1", revision))
	}
	m, err := sv.onceServed(ctx, v, sc, ref)
	if err != nil {
		return err
	}
	if m == nil {
		return fault.Errorf(fault.ErrNotFound, "%s has no revision %q", scope, ref).Because("REVISION_NOT_FOUND")
	}
	if m.Revision.Status.Released() {
		sv.usage.Used(sc.Root, UseOf(v, m.Skill.NamespaceID, m.Skill.ID, revision, false))
	}
	return nil
}

// onceServed returns the revision that a scope has meant by a numbered ref, if the viewer may know of it. Its
// skill may since have been hidden by a namesake that has no such revision, or have left the set.
func (sv *Service) onceServed(ctx context.Context, v *access.Viewer, sc access.Scope, ref skill.Ref) (*store.Match, error) {
	matches, err := sv.finder.Resolve(ctx, skill.SetVersion{}, sc.IDs, ref, false)
	if err != nil {
		return nil, err
	}
	if sc.ServedBy.Exists() {
		m, err := sv.servedPin(ctx, v, sc, ref, matches)
		return &m, err
	}
	matches = slices.DeleteFunc(slices.Clone(matches), func(m store.Match) bool {
		return m.Revision == nil || !v.SeesSkill(m.Skill) || !v.SeesRevision(m.Skill, m.Revision)
	})
	if !sc.Set.Exists() {
		return Meant(v, sc, ref, matches), nil
	}
	members, err := sv.store.SkillsEverMembers(ctx, sc.Set, ref.Name, ref.Number)
	for _, id := range members {
		if i := slices.IndexFunc(matches, func(m store.Match) bool { return m.Skill.ID == id }); i >= 0 {
			return &matches[i], nil
		}
	}
	return nil, err
}
