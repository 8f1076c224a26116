package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// A withdrawal is of files, not of a name. This file keeps files that were quarantined
// or purged from being served in the same namespace as another revision: it refuses
// them on their way in, and stops the copies that are already there.

// maxNamedRevisions is how many revisions one warning names.
const maxNamedRevisions = 200

// refuseWithdrawn fails if the namespace has quarantined or purged a revision's files,
// or purged one of the given files by itself.
func (ch *change) refuseWithdrawn(ctx context.Context, rev *skill.Revision, files []skill.FileInfo) error {
	hashes := make([]string, len(files))
	for i, f := range files {
		hashes[i] = f.SHA256
	}
	return ch.checkNowAndAtCommit(func() error {
		w, err := ch.q.WithdrawalOf(ctx, ch.ns.ID, rev, hashes)
		if err != nil || w == nil {
			return err
		}
		if i := slices.Index(hashes, w.Digest); i >= 0 {
			return fault.Errorf(fault.ErrPrecondition, "an admin purged this file from %s, so it cannot be published again",
				skill.Ref{Name: w.Name, Number: w.Number}).At(files[i].Path, 0).Because("PURGED")
		}
		return errWithdrawn(w)
	})
}

func errWithdrawn(w *store.Withdrawal) error {
	ref := skill.Ref{Name: w.Name, Number: w.Number}
	if w.Purged {
		return fault.Errorf(fault.ErrPrecondition, "an admin purged these files as %s, so they cannot be served again under any name", ref).
			Because("PURGED")
	}
	lift := "skillctl restore " + ref.String()
	if w.Erased {
		lift += " --everywhere"
	}
	return fault.Errorf(fault.ErrPrecondition, "these files are quarantined as %s, and so under any name; a maintainer can lift that with: %s",
		ref, lift).Because("QUARANTINED")
}

// purgeOf returns the purge of a revision's files under another name or number, or nil.
func (ch *change) purgeOf(ctx context.Context, rev *skill.Revision) (*store.Withdrawal, error) {
	w, err := ch.q.WithdrawalOf(ctx, ch.ns.ID, rev, nil)
	if err != nil || w == nil || !w.Purged {
		return nil, err
	}
	return w, nil
}

// earlierVerdict returns the status that a new revision takes over from others with the
// same files, or the zero value. So neither deleting a skill nor renaming it lifts a yank,
// a quarantine or a rejection. namesakes are the revisions of deleted skills of its name.
func (p *publication) earlierVerdict(ctx context.Context, namesakes []*skill.Revision) (store.Unrecalled, error) {
	if len(namesakes) > 0 && namesakes[0].Status != skill.Available && namesakes[0].Status != skill.Pending {
		return store.Unrecalled{Status: namesakes[0].Status, Reason: namesakes[0].StatusReason}, nil
	}
	verdict, err := p.q.Verdict(ctx, p.ns.ID, p.prepared.revision.Digest)
	if errors.Is(err, store.ErrNoRow) {
		return verdict, nil
	}
	return verdict, err
}

// alignCopies quarantines the other revisions of a namespace that have the files of the
// outcome's revision or, with lift, lifts their quarantine. It adds what it did to the
// outcome's warnings. Each copy is changed in a transaction of its own.
func (r *Registry) alignCopies(ctx context.Context, c access.Caller, o *Outcome, reason string, lift bool) error {
	copies, err := r.store.Copies(ctx, []int64{o.Skill.NamespaceID}, o.Revision.Digest)
	if err != nil {
		return err
	}
	var changed []string
	for _, stored := range copies {
		if stored.SkillID == o.Revision.SkillID && stored.Number == o.Revision.Number {
			continue
		}
		cp := Copy{Namespace: o.Skill.Namespace, Ref: skill.Ref{Name: stored.Name, Number: stored.Number}, Status: stored.Status}
		if err := r.recallCopy(ctx, c.Counted(), &cp, reason, lift, lift); err != nil {
			return fmt.Errorf("%s has the same files, and was not changed: %w", cp.Ref, err)
		}
		if cp.Status != stored.Status {
			changed = append(changed, fmt.Sprintf("%s is %s", cp.Ref, cp.Status))
		}
	}
	if changed != nil {
		o.warn(skill.CodeCopiesChanged, "other revisions have the same files: "+text.FirstFew(changed, maxNamedRevisions))
	}
	if lift {
		return nil
	}
	return r.warnOfRenamedCopies(ctx, o)
}

// warnOfRenamedCopies names the skills that differ from a withdrawn revision only in the
// name that SKILL.md gives. Each was released as a skill of its own, so a person decides.
func (r *Registry) warnOfRenamedCopies(ctx context.Context, o *Outcome) error {
	renamed, err := r.store.RenamedCopies(ctx, o.Skill.NamespaceID, o.Revision)
	if err != nil || len(renamed) == 0 {
		return err
	}
	refs := make([]string, len(renamed))
	for i, cp := range renamed {
		refs[i] = skill.Ref{Name: cp.Name, Number: cp.Number}.String()
	}
	o.warn(skill.CodeRenamedCopies, "these differ from it only in their name or file modes, and were left as they are: "+
		text.FirstFew(refs, maxNamedRevisions))
	return nil
}
