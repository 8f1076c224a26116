package curate

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// maxReplacementChain bounds how many replacements in a row are followed in the search for a loop.
const maxReplacementChain = 32

func errReplacement(format string, args ...any) error {
	return fault.InField("replacement", fault.Errorf(fault.ErrPrecondition, format, args...).Because("BAD_REPLACEMENT"))
}

// checkNewReplacement refuses the replacement that the change's skill has just been given,
// unless everyone who may read that skill could load the replacement by the same words.
func (sv *Service) checkNewReplacement(ctx context.Context, ch *skilltx.Change) error {
	text := ch.Skill.Deprecation.Replacement
	ref, err := skill.ParseRef(text)
	if err != nil {
		return fault.InField("replacement", err)
	}
	if err := ch.Store.LockReplacements(ctx); err != nil {
		return err
	}
	m, err := sv.findReplacement(ctx, ch, ch.ReachableByAll(ch.NS), ref)
	if err != nil {
		return err
	}
	switch {
	case m == nil, m.Skill.NamespaceID != ch.NS.ID && !ch.Namespace(m.Skill.NamespaceID).Public: // An old name can lead anywhere.
		return sv.explainMissingReplacement(ctx, ch, ref)
	case m.Skill.ID == ch.Skill.ID:
		return errReplacement("skill %q cannot be replaced by itself", ch.Skill.Name)
	case !m.Skill.TargetState.Served():
		return errReplacement("readers could not load the replacement %q: it is %s", text, m.Skill.TargetState)
	case m.Revision == nil || m.Revision.PurgedAt != nil || m.Revision.Status != skill.Available && m.Revision.Status != skill.Yanked:
		return errReplacement("readers could not load the replacement %q: that ref leads to no revision that agents can get", text)
	}
	return sv.checkNoLoop(ctx, ch, m.Skill)
}

// findReplacement returns what a ref means to a reader of some namespaces, or nil.
func (sv *Service) findReplacement(ctx context.Context, ch *skilltx.Change, namespaces []int64, ref skill.Ref) (*store.Match, error) {
	sc := access.Scope{Root: ch.NS, IDs: namespaces}
	ref, err := sv.catalog.Unqualified(ctx, sc, ref)
	if err != nil {
		return nil, err
	}
	matches, err := ch.Store.ResolveEver(ctx, namespaces, ref, false)
	if err != nil {
		return nil, err
	}
	return catalog.Meant(ch.Viewer, sc, ref, slices.DeleteFunc(matches, func(m store.Match) bool { return m.Skill.Proposed() })), nil
}

// explainMissingReplacement tells of a skill in another namespace only if the caller may read it.
func (sv *Service) explainMissingReplacement(ctx context.Context, ch *skilltx.Change, ref skill.Ref) error {
	m, err := sv.findReplacement(ctx, ch, ch.Reachable(ch.NS), ref)
	if err != nil {
		return err
	}
	if m == nil {
		return errReplacement("readers could not load the replacement: namespace %q has no released skill %q, and includes none",
			ch.NS.Name, ref.Name)
	}
	where, holder := "in the private namespace", ch.Namespace(m.Skill.NamespaceID)
	if holder.Public {
		where = "included only through a private namespace, from"
	}
	return errReplacement("some readers of %q could not load the replacement %q: it is %s %q", ch.NS.Name, ref.Name, where, holder.Name)
}

// checkNoLoop follows the replacements from next on, and fails if they lead back to the change's skill.
func (sv *Service) checkNoLoop(ctx context.Context, ch *skilltx.Change, next *skill.Skill) error {
	text := ch.Skill.Deprecation.Replacement
	for range maxReplacementChain {
		ref, unparsed := skill.ParseRef(next.Deprecation.Replacement)
		if unparsed != nil {
			return nil //nolint:nilerr // This skill names no replacement, so the chain ends here.
		}
		m, err := sv.findReplacement(ctx, ch, ch.ReachableByAll(ch.Namespace(next.NamespaceID)), ref)
		if err != nil || m == nil {
			return err
		}
		if m.Skill.ID == ch.Skill.ID {
			return errReplacement("the replacement %q is deprecated too, and its own replacement leads back to %q", text, ch.Skill.Name)
		}
		next = m.Skill
	}
	return errReplacement("the replacement %q starts a chain of more than %d replacements; name a skill that is not deprecated",
		text, maxReplacementChain)
}
