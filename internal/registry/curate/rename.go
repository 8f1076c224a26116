package curate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// RenameOptions say what a skill is to be called.
type RenameOptions struct {
	// NewName is "name", or "namespace/name" for a move.
	NewName string
	// ValidateOnly reports the warnings and renames nothing.
	ValidateOnly bool
}

// Rename gives a skill another name, or moves it to another namespace. It needs a maintainer of both.
func (sv *Service) Rename(ctx context.Context, c access.Caller, t skilltx.Target, options RenameOptions) (skilltx.Outcome, error) {
	return sv.writer.Write(ctx, c, t, skill.Maintainer, func(ch *skilltx.Change) error {
		from := ch.NS
		to, name, err := destination(ch, options.NewName)
		if err != nil {
			return fault.InField("newName", err)
		}
		warnOfRename(ch, to, name)
		ch.Warnings = append(ch.Warnings, sv.hidesAnother(ctx, ch, to, name)...)
		if err := ch.Rename(ctx, to, name, options.ValidateOnly); err != nil {
			return fault.InField("newName", err)
		}
		if to.ID != from.ID {
			if err := admitRevisions(ctx, ch); err != nil {
				return err
			}
		}
		if options.ValidateOnly {
			return skilltx.ErrDryRun
		}
		return nil
	})
}

func destination(ch *skilltx.Change, text string) (to *skill.Namespace, name string, err error) {
	namespace, name, moves := strings.Cut(text, "/")
	if !moves {
		namespace, name = "", text
	}
	if strings.Contains(name, "@") {
		return nil, "", fault.Errorf(fault.ErrInvalid, "a rename takes the whole skill, so the new name %.80q cannot have a revision", text)
	}
	if name, err = ingest.ParseName(name); err != nil {
		return nil, "", err
	}
	to, err = ch.Require(cmp.Or(namespace, ch.NS.Name), skill.Maintainer)
	return to, name, err
}

// hidesAnother warns if the new name would hide an included skill, other than the one that is to have it.
func (sv *Service) hidesAnother(ctx context.Context, ch *skilltx.Change, to *skill.Namespace, name string) []skill.Warning {
	if name == ch.Skill.Name && slices.Contains(ch.Reachable(to), ch.NS.ID) {
		return nil
	}
	return sv.catalog.HidesIncluded(ctx, ch.Viewer, to, name)
}

// admitRevisions holds the revisions of a skill that has just moved to the rules of its new namespace.
// Moving is the mover's approval of them, so it is refused wherever a publish would have waited for someone else.
func admitRevisions(ctx context.Context, ch *skilltx.Change) error {
	revisions, err := ch.Store.AllRevisions(ctx, ch.Skill.ID)
	if err != nil {
		return err
	}
	for _, rev := range revisions {
		if rev.PurgedAt != nil || rev.Status == skill.Rejected {
			continue
		}
		if ch.NS.RequireReview && skill.IsOwnWork(ch.NS, rev, ch.Principal) && rev.Reviewer == "" && !rev.NeedsApproval {
			return fault.Errorf(fault.ErrDenied, "namespace %q requires review, and nobody has reviewed revision %d, "+
				"which is your own work; another maintainer of both namespaces must move the skill", ch.NS.Name, rev.Number).
				Because("SELF_REVIEW")
		}
		if unmet := scan.Unmet(ch.NS, rev); len(unmet) > 0 && rev.Status.Released() {
			return fault.Errorf(fault.ErrPrecondition,
				"namespace %q would hold revision %d until it passes %s, so the skill cannot move there yet",
				ch.NS.Name, rev.Number, strings.Join(unmet, ", ")).Because("REQUIREMENT_UNMET")
		}
		if rev.Status == skill.Quarantined { // It needed the checks above, since one maintainer can lift that.
			continue
		}
		if rules := scan.HeldBy(ch.NS, rev); len(rules) > 0 && rev.Status == skill.Available && rev.DeletedAt == nil {
			return fault.Errorf(fault.ErrPrecondition, "namespace %q would hold revision %d for its findings (%s); "+
				"waive them or yank the revision first", ch.NS.Name, rev.Number, strings.Join(rules, ", ")).Because("NOT_AVAILABLE")
		}
		m, err := ch.Store.RevisionByID(ctx, rev.ID, false)
		if err != nil {
			return err
		}
		if err := ch.RefuseWithdrawn(ctx, rev, m.Manifest.Files); err != nil {
			return fmt.Errorf("revision %d cannot enter namespace %q: %w", rev.Number, ch.NS.Name, err)
		}
	}
	return clearSigned(ctx, ch, revisions)
}

// clearSigned releases those revisions of a skill that has just moved which waited only for a signer that its new namespace trusts.
func clearSigned(ctx context.Context, ch *skilltx.Change, revisions []*skill.Revision) error {
	// Oldest first, since a release can supersede earlier ones.
	slices.SortFunc(revisions, func(a, b *skill.Revision) int { return a.Number - b.Number })
	for _, rev := range revisions {
		// The release of one that brings a rename would undo the name that the mover chose.
		if rev.DeletedAt != nil || rev.RenamesTo != "" {
			continue
		}
		if released, err := ch.ClearSigned(ctx, rev); err != nil {
			return err
		} else if released {
			ch.Warn("released", fmt.Sprintf("revision %d waited only for a signer that %q trusts, so the move releases it",
				rev.Number, ch.NS.Name))
		}
	}
	return nil
}

// warnOfRename says what a rename changes beside the name.
func warnOfRename(ch *skilltx.Change, to *skill.Namespace, name string) {
	from := ch.NS
	warnf := func(code, format string, args ...any) { ch.Warn(code, fmt.Sprintf(format, args...)) }
	if !skill.PortableName(name) {
		warnf("name-not-portable", "ADK cannot load a skill named %q; it needs ASCII letters, digits and hyphens", name)
	}
	if to.ID == from.ID {
		return
	}
	if !slices.Contains(ch.Included(from), to.ID) {
		warnf("leaves-scope", "namespace %q does not include %q, so its searches lose the skill, and so do its sets that follow a rule",
			from.Name, to.Name)
	}
	switch {
	case !to.Public:
		warnf("readers-change", "the readers of %q get the skill's whole history; those of %q who cannot read %[1]q "+
			"can still get the revisions that it has now, by number or through a set", to.Name, from.Name)
	case !from.Public:
		warnf("readers-change", "namespace %q is public, so the skill and its whole history become public", to.Name)
	}
	if from.RecordAccess && !to.RecordAccess {
		warnf("access-not-recorded", "namespace %q keeps no record of who has its skills, so that record ends for this one", to.Name)
	}
	if ch.Name.ImportSource != "" && !ch.Name.Pruned {
		warnf("leaves-source", "the import or source that brought it cannot follow it to %q, "+
			"and will fail on this skill until you exclude the skill from it", to.Name)
	}
}

// FreeName frees a former name for another skill. Pins of the revisions that it had go on working.
// It needs a maintainer of the name's namespace, wherever the skill is now.
func (sv *Service) FreeName(ctx context.Context, c access.Caller, namespace, name string) error {
	free := func(v *access.Viewer, ns *skill.Namespace, q *store.Queries) ([]skill.AuditEvent, error) {
		name, err := skill.ParseName(name)
		if err != nil {
			return nil, err
		}
		record, err := q.LockName(ctx, ns.ID, name)
		if err != nil {
			return nil, err
		}
		s, err := q.SkillOnceCalled(ctx, ns.ID, skill.Ref{Name: name})
		if err != nil {
			return nil, err
		}
		if s == nil {
			return nil, fault.Errorf(fault.ErrNotFound, "in namespace %q, %q is not the old name of a renamed skill", ns.Name, name)
		}
		// The name has meant the skill's later revisions too, so its next skill is numbered above them.
		if s.FormerNames, record.LastNumber, err = q.LockNames(ctx, s.ID); err != nil {
			return nil, err
		}
		s.Formerly(skill.Address{NamespaceID: ns.ID, Name: name}).FreedAt = record.LastNumber
		if err := q.SaveName(ctx, record); err != nil {
			return nil, err
		}
		if err := q.SaveNames(ctx, s); err != nil {
			return nil, err
		}
		event := v.AuditEvent("skill.free-name", ns, "uid", s.UID)
		event.Skill = name
		return []skill.AuditEvent{event}, q.TouchSkill(ctx, s.ID)
	}
	return sv.access.Configure(ctx, c, namespace, free)
}
