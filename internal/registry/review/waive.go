package review

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// Waive accepts findings of the target's revision: all of them or, if one is refused, none. reasons are by
// the findings' numbers. A revision that only findings held is released with the last of them.
func (sv *Service) Waive(ctx context.Context, c access.Caller, t skilltx.Target, reasons map[int]string) (skilltx.Outcome, error) {
	return sv.writer.Write(ctx, c, t, skill.Maintainer, func(ch *skilltx.Change) error {
		if len(reasons) == 0 {
			return fault.Errorf(fault.ErrInvalid, "name a finding to waive, and give a reason for it")
		}
		rev, err := ch.FindRevision(ctx, t.Ref)
		if err != nil {
			return err
		}
		ch.Revision, rev.Findings = rev, scan.FindingsToday(ch.NS, rev)
		changed := false
		for _, number := range slices.Sorted(maps.Keys(reasons)) {
			if err := fault.CheckRequired("reason", reasons[number], fault.MaxLongText); err != nil {
				return err
			}
			f := rev.Finding(number)
			if f == nil {
				return fault.Errorf(fault.ErrNotFound, "revision %d of %q has no finding %d", rev.Number, ch.Skill.Name, number)
			}
			if f.Waiver == nil {
				waive(ch, rev, f, reasons[number])
				changed = true
			}
		}
		if !changed {
			return nil
		}
		if err := checkNotOwn(ctx, ch, *rev); err != nil {
			return err
		}
		return ch.ReleaseIfClear(ctx, rev)
	})
}

func waive(ch *skilltx.Change, rev *skill.Revision, f *skill.Finding, reason string) {
	f.Waiver = &skill.Waiver{Principal: ch.Principal, Reason: reason, Time: time.Now().UTC()}
	ch.Record("finding.waive", rev.Number, "finding", strconv.Itoa(f.Number), "rule", f.Rule, "reason", reason)
}

// checkNotOwn refuses a waiver that the policy leaves to a second person.
func checkNotOwn(ctx context.Context, ch *skilltx.Change, rev skill.Revision) error {
	if err := catalog.AttachRequest(ctx, ch.Store, ch.Viewer, ch.Skill, &rev); err != nil || rev.WaivableBy(ch.NS, ch.Principal) {
		return err
	}
	return fault.Errorf(fault.ErrDenied, "principal %q wrote revision %d, or chose what its source brings, so under the registry's policy "+
		"another maintainer must waive its findings", ch.Principal, rev.Number).Because("SELF_REVIEW")
}
