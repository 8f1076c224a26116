package review

import (
	"context"
	"strconv"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// Waive accepts a finding of the target's revision, counted from 1. A revision
// that only findings held is released with the last of them.
func (sv *Service) Waive(ctx context.Context, c access.Caller, t skilltx.Target, finding int, reason string) (skilltx.Outcome, error) {
	return sv.writer.Write(ctx, c, t, skill.Maintainer, func(ch *skilltx.Change) error {
		if err := fault.CheckRequired("reason", reason, fault.MaxLongText); err != nil {
			return err
		}
		rev, err := ch.FindRevision(ctx, t.Ref)
		if err != nil {
			return err
		}
		if rev.Status == skill.Pending {
			rev.Findings = scan.FindingsToday(ch.NS, rev)
		}
		if finding < 1 || finding > len(rev.Findings) {
			return fault.Errorf(fault.ErrNotFound, "revision %d of %q has no finding %d", rev.Number, ch.Skill.Name, finding)
		}
		ch.Revision = rev
		f := &rev.Findings[finding-1]
		if f.Waiver != nil {
			return nil
		}
		f.Waiver = &skill.Waiver{Principal: ch.Principal, Reason: reason, Time: time.Now().UTC()}
		ch.Record("finding.waive", rev.Number, "finding", strconv.Itoa(finding), "rule", f.Rule, "reason", reason)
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
		return releasePending(ctx, ch, rev)
	})
}
