package curate

import (
	"context"
	"errors"

	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/scan/signature"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// DescribeEarlier works out the capabilities and the signatures of the revisions that were stored before the
// schema had those. A migration cannot, since that takes the scanner. Every new revision has
// them, so once this has returned nil there is nothing more to do. It is safe beside live
// writes, and on several replicas at once.
func (sv *Service) DescribeEarlier(ctx context.Context) error {
	for after := int64(0); ; {
		ids, err := sv.store.Undescribed(ctx, after, sweepBatch)
		if err != nil || len(ids) == 0 {
			return err
		}
		for _, after = range ids {
			// A revision can be purged or erased meanwhile.
			if err := sv.describe(ctx, after); err != nil && !errors.Is(err, store.ErrNoRow) {
				return err
			}
		}
	}
}

func (sv *Service) describe(ctx context.Context, revisionID int64) error {
	m, err := sv.store.RevisionByID(ctx, revisionID, true)
	if err != nil {
		return err
	}
	pkg := &skill.Package{Frontmatter: m.Revision.Frontmatter, Instructions: m.Instructions}
	if pkg.Files, err = sv.store.Files(ctx, m.Manifest); err != nil {
		return err
	}
	if m.Revision.Signature.Unread() {
		if err := sv.store.SetSignature(ctx, m.Revision, signature.Read(pkg.Files)); err != nil {
			return err
		}
	}
	return sv.store.SetCapabilities(ctx, m.Revision, scan.Capabilities(pkg, ""))
}
