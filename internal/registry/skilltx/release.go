package skilltx

import (
	"context"
	"strings"

	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/scan/signature"
	"github.com/skillreg/skillreg/internal/skill"
)

// ReleaseIfClear saves a revision whose findings have changed. If it is pending, and
// nothing calls for review any more, it is released.
func (ch *Change) ReleaseIfClear(ctx context.Context, rev *skill.Revision) error {
	if rev.Status != skill.Pending {
		return ch.Store.SaveRevision(ctx, rev)
	}
	if holds := scan.HeldBy(ch.NS, rev); len(holds) > 0 {
		rev.StatusReason = scan.HeldReason(holds)
		return ch.Store.SaveRevision(ctx, rev)
	}
	rev.StatusReason = ""
	if rev.NeedsApproval || ch.NS.RequireReview {
		return ch.Store.SaveRevision(ctx, rev)
	}
	ch.Record("revision.release", rev.Number)
	return ch.Release(ctx, rev)
}

// ClearSigned drops a revision's finding that it lacks a required signer, if it now has one. It
// reports whether that has released it.
func (ch *Change) ClearSigned(ctx context.Context, rev *skill.Revision) (released bool, err error) {
	if !scan.HasFoundSigner(ch.NS, rev) {
		return false, nil
	}
	waited := rev.Status == skill.Pending
	rev.DropFindings(func(f skill.Finding) bool { return f.Rule == skill.SignerRule })
	ch.Record("revision.describe", rev.Number, "signer", strings.Join(signature.Judge(rev.Signature, ch.NS.Signers).Signers, " "))
	err = ch.ReleaseIfClear(ctx, rev)
	return waited && rev.Status == skill.Available, err
}

// Release makes a pending revision available, and sets the labels that came
// with it. It becomes the default unless a later one has overtaken it while it waited.
func (ch *Change) Release(ctx context.Context, rev *skill.Revision) error {
	if err := ch.CheckChangeable(); err != nil {
		return err
	}
	if err := ch.AdmitFiles(rev.Digest); err != nil {
		return err
	}
	if err := ch.RefuseWithdrawn(ctx, rev, nil); err != nil {
		return err
	}
	if err := ch.TakeSourcesName(ctx, rev.RenamesTo); err != nil {
		return err
	}
	rev.Status, rev.RenamesTo = skill.Available, ""
	ch.EndProposal(rev.Author)
	if err := ch.ApplyEdit(ctx, Edit{Labels: rev.Labels}); err != nil {
		return err
	}
	if err := ch.Store.SaveRevision(ctx, rev); err != nil {
		return err
	}
	if rev.Staged || rev.Number < ch.Skill.DefaultNumber {
		return nil
	}
	if err := ch.MoveDefault(ctx, rev.Number); err != nil {
		return err
	}
	// A prune supersedes what its source had waiting, so this source has the skill again.
	if rev.ImportSource == ch.Name.ImportSource && rev.Digest == ch.Name.ImportDigest {
		ch.UndoRemoval()
	}
	waiting, err := ch.Store.PendingOf(ctx, ch.Skill.ID)
	if err != nil {
		return err
	}
	return ch.SupersedeOvertaken(ctx, waiting)
}
