package catalog

import (
	"context"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// UsageCounter is told what agents load and search for. Package insight has it.
type UsageCounter interface {
	// Loaded, Shown and Suggested count for a skill, for its namespace, and for the namespace
	// that was asked, unless that is nil.
	Loaded(asked *skill.Namespace, use Use)
	Shown(asked *skill.Namespace, uses []Use)
	Suggested(asked *skill.Namespace, uses []Use)
	// Held notes who has a revision, where its namespace keeps that.
	Held(use Use)
	// Listed takes the whole list of what an installation has. It notes each use as Held
	// does, and that the installation has given up all else but the files with otherDigests.
	Listed(of store.Installation, uses []Use, otherDigests []string)
	Missed(ns *skill.Namespace, query string)
}

// Use is one caller's use of one revision.
type Use struct {
	// Namespace holds the skill.
	Namespace *skill.Namespace
	store.Holder
	PrincipalName, InstallationName string
}

// UseOf describes the viewer's use of a revision. installed says that it has the files on disk.
func UseOf(v *access.Viewer, namespaceID, skillID int64, revision int, installed bool) Use {
	holder := store.Holder{SkillID: skillID, Revision: revision, Principal: v.Principal, Installed: installed}
	return Use{Namespace: v.Namespace(namespaceID), Holder: holder, PrincipalName: v.PrincipalName()}
}

// countUse notes that an agent has been given a revision or, if it is not fresh, has
// checked the copy that it has. installation is the ID of the one that asked, if it gave one.
func (sv *Service) countUse(v *access.Viewer, sel Selector, m store.Match, installation string, installed, fresh bool) {
	if sel.Untracked || sel.Inspect || !m.Revision.Status.Released() {
		return
	}
	use := UseOf(v, m.Skill.NamespaceID, m.Skill.ID, m.Revision.Number, installed)
	use.Installation = installation
	if sv.usage.Held(use); fresh {
		scope, _ := skill.ParseScope(sel.Namespace) // The load has checked it.
		asked, _ := v.Require(scope.Namespace, skill.Reader)
		sv.usage.Loaded(asked, use)
	}
}

// ReportUse counts a use of a revision whose instructions the caller already had.
func (sv *Service) ReportUse(ctx context.Context, c access.Caller, scope, name string, revision int) error {
	sel := Selector{Namespace: scope, Ref: skill.Ref{Name: skill.Tidy(name), Number: revision}}
	v, m, err := sv.RevisionFor(ctx, c, sel, false)
	if err == nil {
		sv.countUse(v, sel, m, "", false, true)
	}
	return err
}
