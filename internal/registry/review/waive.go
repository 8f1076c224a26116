package review

import (
	"context"
	"strconv"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// Waive accepts the finding of the target's revision that has that number. A revision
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
		ch.Revision, rev.Findings = rev, scan.FindingsToday(ch.NS, rev)
		f := rev.Finding(finding)
		if f == nil {
			return fault.Errorf(fault.ErrNotFound, "revision %d of %q has no finding %d", rev.Number, ch.Skill.Name, finding)
		}
		if f.Waiver != nil {
			return nil
		}
		if err := checkNotOwn(ctx, ch, *rev); err != nil {
			return err
		}
		f.Waiver = &skill.Waiver{Principal: ch.Principal, Reason: reason, Time: time.Now().UTC()}
		ch.Record("finding.waive", rev.Number, "finding", strconv.Itoa(finding), "rule", f.Rule, "reason", reason)
		return ch.ReleaseIfClear(ctx, rev)
	})
}

// checkNotOwn refuses a waiver that the policy leaves to a second person.
func checkNotOwn(ctx context.Context, ch *skilltx.Change, rev skill.Revision) error {
	if err := catalog.AttachRequest(ctx, ch.Store, ch.Viewer, ch.Skill, &rev); err != nil || rev.WaivableBy(ch.NS, ch.Principal) {
		return err
	}
	return fault.Errorf(fault.ErrDenied, "principal %q wrote revision %d, or chose what its source brings, so under the registry's policy "+
		"another maintainer must waive its findings", ch.Principal, rev.Number).Because("SELF_REVIEW")
}
