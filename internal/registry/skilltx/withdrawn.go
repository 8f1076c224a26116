package skilltx

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// A withdrawal is of files, not of a name. This file keeps files that were quarantined
// or purged from being served in the same namespace as another revision: it refuses
// them on their way in. Package curate stops the copies that are already there.

// RefuseWithdrawn fails if the namespace has quarantined or purged a revision's files,
// or purged one of the given files by itself.
func (ch *Change) RefuseWithdrawn(ctx context.Context, rev *skill.Revision, files []skill.FileInfo) error {
	hashes := make([]string, len(files))
	for i, f := range files {
		hashes[i] = f.SHA256
	}
	return ch.CheckNowAndAtCommit(func() error {
		w, err := ch.Store.WithdrawalOf(ctx, ch.NS.ID, rev, hashes)
		if err != nil || w == nil {
			return err
		}
		if i := slices.Index(hashes, w.Digest); i >= 0 {
			return fault.Errorf(fault.ErrPrecondition, "an admin purged this file from %s, so it cannot be published again",
				skill.Ref{Name: w.Name, Number: w.Number}).At(files[i].Path, 0).Because("PURGED")
		}
		return ErrWithdrawn(w)
	})
}

// ErrWithdrawn is the error for files that are quarantined or purged as another revision.
func ErrWithdrawn(w *store.Withdrawal) error {
	ref := skill.Ref{Name: w.Name, Number: w.Number}
	if w.Purged {
		return fault.Errorf(fault.ErrPrecondition, "an admin purged these files as %s, so they cannot be served again under any name", ref).
			Because("PURGED")
	}
	const quarantined = "these files are quarantined as %s, and so under any name; a maintainer can lift that "
	if w.Erased { // No page is left for that revision.
		return fault.Errorf(fault.ErrPrecondition, quarantined+"with: skillctl restore %[1]s --everywhere", ref).Because("QUARANTINED")
	}
	return fault.Errorf(fault.ErrPrecondition, quarantined+"by restoring that revision", ref).
		WithCommand("skillctl restore %s", ref).Because("QUARANTINED")
}

// AdmitFiles refuses files that an admin has barred. A change calls it for the files
// that it stores or releases, and is checked again as it commits.
func (ch *Change) AdmitFiles(digest string) error {
	if reason, barred := ch.Barred(digest); barred {
		return fault.Errorf(fault.ErrPrecondition, "an admin has recalled these very files from every namespace (reason: %q)", reason).
			Because("RECALLED")
	}
	ch.admitted = digest
	return nil
}
