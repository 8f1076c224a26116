package skilltx

import (
	"context"
	"fmt"

	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file takes out of the review queue what no longer needs a decision.

// IsSuperseded reports whether a revision has left the review queue without a decision.
func IsSuperseded(rev *skill.Revision) bool { return rev.Status == skill.Superseded }

func (ch *Change) supersede(ctx context.Context, rev *skill.Revision, reason string) error {
	rev.Status, rev.StatusReason = skill.Superseded, reason
	ch.Record("revision.supersede", rev.Number, "reason", reason)
	return ch.Store.SaveRevision(ctx, rev)
}

// SupersedeOvertaken supersedes the waiting revisions that are older than a new default.
// A staged one was never meant to be the default, so it stays.
func (ch *Change) SupersedeOvertaken(ctx context.Context, waiting []*skill.Revision) error {
	for _, rev := range waiting {
		if rev.Status == skill.Pending && !rev.Staged && rev.Number < ch.Skill.DefaultNumber {
			if err := ch.supersede(ctx, rev, fmt.Sprintf("revision %d overtook it", ch.Skill.DefaultNumber)); err != nil {
				return err
			}
		}
	}
	return nil
}

// SupersedeReverted supersedes the waiting revisions that are newer than one whose files have just been
// published again, if a check or a signer could release them. That would undo the publish with nobody asked.
func (ch *Change) SupersedeReverted(ctx context.Context, waiting []*skill.Revision, to int) error {
	for _, rev := range waiting {
		if rev.Status != skill.Pending || rev.Staged || rev.NeedsApproval || rev.Number <= to || len(scan.Unmet(ch.NS, rev)) == 0 {
			continue
		}
		ch.Warn("supersedes", fmt.Sprintf("revision %d, which was waiting, is superseded and will not be served", rev.Number))
		if err := ch.supersede(ctx, rev, fmt.Sprintf("the files of revision %d were published after it", to)); err != nil {
			return err
		}
	}
	return nil
}

// SupersedeImported supersedes the waiting revisions that came from an import's source and
// that the source no longer has. digest is that of the files it has now, or empty if it has
// dropped the skill. A proposer can supersede only revisions of its own.
func (ch *Change) SupersedeImported(ctx context.Context, waiting []*skill.Revision, source, digest string) error {
	reason := "its source has changed since"
	if digest == "" {
		reason = PrunedReason
	}
	for _, rev := range waiting {
		mayWithdraw := rev.Author == ch.Principal || ch.Has(ch.NS.ID, skill.Publisher)
		if source != "" && rev.ImportSource == source && rev.Digest != digest && mayWithdraw {
			if err := ch.supersede(ctx, rev, reason); err != nil {
				return err
			}
		}
	}
	return nil
}
