package review

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file has the rules for approving a revision that has left the queue, being rejected or
// superseded. They come on top of those for any approval.

// PreviewApproval returns what would come of it if the caller approved a revision that has not been
// released, or the refusal that they would get. It changes nothing.
func (sv *Service) PreviewApproval(ctx context.Context, c access.Caller, t skilltx.Target) (skilltx.Outcome, error) {
	return sv.writer.Write(ctx, c, t, skill.Maintainer, func(ch *skilltx.Change) error {
		rev, err := findWithRequest(ctx, ch, t.Ref)
		if err != nil {
			return err
		}
		verdict := Verdict{Approve: true, Overrule: rev.Status == skill.Rejected}
		if err := checkDecidable(ctx, ch, rev, verdict); err != nil {
			return err
		}
		if err := decide(ctx, ch, rev, verdict); err != nil {
			return err
		}
		return skilltx.ErrDryRun
	})
}

// checkMayReturn refuses a revision that what has happened since it left the queue keeps out.
func checkMayReturn(ctx context.Context, ch *skilltx.Change, rev *skill.Revision) error {
	if rev.RenamesTo != "" {
		return fault.Errorf(fault.ErrPrecondition, "revision %d came with a rename to %q, which has left the queue; "+
			"rename the skill yourself, or publish its files", rev.Number, rev.RenamesTo)
	}
	if err := checkSourceStillOwns(ctx, ch, rev); err != nil || rev.Status != skill.Rejected {
		return err
	}
	if err := checkNotRecalled(ctx, ch, rev); err != nil {
		return err
	}
	// A move to another namespace passes over rejected revisions, so its files may be ones that were purged here.
	stored, err := ch.Store.RevisionByID(ctx, rev.ID, false)
	if err != nil {
		return err
	}
	return ch.RefuseWithdrawn(ctx, rev, stored.Manifest.Files)
}

// checkSourceStillOwns refuses what one source brought, once the name has passed to another.
func checkSourceStillOwns(ctx context.Context, ch *skilltx.Change, rev *skill.Revision) error {
	if rev.Source == "" || ch.Name.OwnerID == 0 || ch.Name.Released {
		return nil
	}
	owner, err := ch.Store.SourceName(ctx, ch.Name.OwnerID)
	switch {
	case errors.Is(err, store.ErrNoRow):
		return nil
	case err != nil || owner == rev.Source:
		return err
	}
	return fault.Errorf(fault.ErrPrecondition, "revision %d came from source %q, and the name %q now belongs to source %q",
		rev.Number, rev.Source, ch.Skill.Name, owner).Because("NAME_TAKEN")
}

// checkNotRecalled refuses rejected files that have been recalled. A recall quarantines only the
// copies that were released, so in a namespace with none, the rejection is all that keeps them out.
func checkNotRecalled(ctx context.Context, ch *skilltx.Change, rev *skill.Revision) error {
	readable, _ := ch.NamespacesWith(skill.AllNamespaces, skill.Reader) // It cannot fail for a reader.
	return ch.CheckNowAndAtCommit(func() error {
		copies, err := ch.Store.Copies(ctx, readable, rev.Digest)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(copies, func(c store.Copy) bool {
			return c.Status == string(skill.Quarantined) || c.NamespaceID == ch.NS.ID &&
				c.Status == string(skill.Rejected) && strings.HasPrefix(c.StatusReason, skill.RecalledPrefix)
		}) {
			return fault.Errorf(fault.ErrPrecondition, "the files of revision %d were recalled or quarantined, which no approval undoes; "+
				"publish corrected files", rev.Number).Because("RECALLED")
		}
		return nil
	})
}
