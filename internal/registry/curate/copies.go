package curate

import (
	"context"
	"fmt"

	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// maxNamedRevisions is how many revisions one warning names.
const maxNamedRevisions = 200

// purgeOf returns the purge of a revision's files under another name or number, or nil.
func purgeOf(ctx context.Context, ch *skilltx.Change, rev *skill.Revision) (*store.Withdrawal, error) {
	w, err := ch.Store.WithdrawalOf(ctx, ch.NS.ID, rev, nil)
	if err != nil || w == nil || !w.Purged {
		return nil, err
	}
	return w, nil
}

// alignCopies quarantines the other revisions of a namespace that have the files of the
// outcome's revision or, if so ordered, lifts their quarantine. It adds what it did to the
// outcome's warnings. Each copy is changed in a transaction of its own.
func (sv *Service) alignCopies(ctx context.Context, c access.Caller, o *skilltx.Outcome, order recallOrder) error {
	copies, err := sv.store.Copies(ctx, []int64{o.Skill.NamespaceID}, o.Revision.Digest)
	if err != nil {
		return err
	}
	var changed []string
	for _, stored := range copies {
		if stored.SkillID == o.Revision.SkillID && stored.Number == o.Revision.Number {
			continue
		}
		cp := Copy{Namespace: o.Skill.Namespace, Ref: skill.Ref{Name: stored.Name, Number: stored.Number}, Status: stored.Status}
		if err := sv.recallCopy(ctx, c.Counted(), &cp, order, order.lift); err != nil {
			return fmt.Errorf("%s has the same files, and was not changed: %w", cp.Ref, err)
		}
		if cp.Status != stored.Status {
			changed = append(changed, fmt.Sprintf("%s is %s", cp.Ref, cp.Status))
		}
	}
	if changed != nil {
		o.Warn(skill.CodeCopiesChanged, "other revisions have the same files: "+text.FirstFew(changed, maxNamedRevisions))
	}
	if order.lift {
		return nil
	}
	return sv.warnOfRenamedCopies(ctx, o)
}

// warnOfRenamedCopies names the skills that differ from a withdrawn revision only in the
// name that SKILL.md gives. Each was released as a skill of its own, so a person decides.
func (sv *Service) warnOfRenamedCopies(ctx context.Context, o *skilltx.Outcome) error {
	renamed, err := sv.store.RenamedCopies(ctx, o.Skill.NamespaceID, o.Revision)
	if err != nil || len(renamed) == 0 {
		return err
	}
	refs := make([]string, len(renamed))
	for i, cp := range renamed {
		refs[i] = skill.Ref{Name: cp.Name, Number: cp.Number}.String()
	}
	o.Warn(skill.CodeRenamedCopies, "these differ from it only in their name or file modes, and were left as they are: "+
		text.FirstFew(refs, maxNamedRevisions))
	return nil
}
