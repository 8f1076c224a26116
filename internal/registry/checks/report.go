package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// maxCopies bounds the other revisions that one report reaches. Any more still await the check.
const maxCopies = 200

// Reported is what came of a report.
type Reported struct {
	skilltx.Outcome
	// Copies are the other revisions with the same files that got the verdict, as namespace/name@number.
	Copies []string
}

// Report gives a verdict to the target's revision, and releases it if nothing else holds it.
// A verdict is on files. So it also goes to the revisions that have them, now or later, in each
// namespace where the caller could have reported it. A failure withdraws nothing that is served.
func (sv *Service) Report(ctx context.Context, c access.Caller, t skilltx.Target, req Request) (none Reported, err error) {
	v, ns, err := sv.access.Authorize(ctx, c, t.Namespace, skill.Checker)
	if err != nil {
		return none, err
	}
	m, err := revisionToCheck(ctx, &sv.store.Queries, v, ns, t.Ref, req.Check)
	if err != nil {
		return none, err
	}
	var report skill.CheckReport
	err = sv.queues.Unpacking.Do(ctx, v.ShareKey, func() (err error) {
		report, err = req.read(m.Manifest)
		return err
	})
	if err != nil {
		return none, err
	}
	report.Verdict.Reporter = v.Principal
	d := delivery{Service: sv, caller: c.Counted(), report: report, digest: cmp.Or(req.Digest, m.Revision.Digest)}
	outcome, err := d.to(ctx, t, true)
	if err != nil {
		return none, err
	}
	reported := Reported{Outcome: outcome}
	if !report.Verdict.Passed && outcome.Revision.Status.Released() {
		reported.Warn("not-withdrawn", "it was released earlier, and a failed check withdraws nothing; a maintainer can quarantine it")
	}
	return reported, d.toCopies(ctx, v, &reported)
}

// delivery takes one report to the revisions that have its files.
type delivery struct {
	*Service
	caller access.Caller
	report skill.CheckReport
	digest string
}

// to gives the report to one revision. If that is the one which the caller named, it also
// keeps the report for the revisions to come.
func (d delivery) to(ctx context.Context, t skilltx.Target, named bool) (skilltx.Outcome, error) {
	var unreleasable error
	write := func(ch *skilltx.Change) error {
		if changed, err := d.take(ctx, ch, t.Ref, named); err != nil || !changed {
			return err
		}
		if unreleasable != nil {
			ch.Revision.StatusReason = unreleasable.Error()
			return ch.Store.SaveRevision(ctx, ch.Revision)
		}
		err := ch.ReleaseIfClear(ctx, ch.Revision)
		if isRefusal(err) {
			unreleasable = err
		}
		return err
	}
	outcome, err := d.writer.WriteName(ctx, d.caller, t, skill.Checker, write)
	if unreleasable != nil { // As when its files have been withdrawn under another name. The verdict is still kept.
		return d.writer.WriteName(ctx, d.caller, t, skill.Checker, write)
	}
	return outcome, err
}

// take gives the report to the change's revision in memory, and reports whether that changed it.
func (d delivery) take(ctx context.Context, ch *skilltx.Change, ref skill.Ref, named bool) (changed bool, err error) {
	verdict := &d.report.Verdict
	ref.Name = ch.Name.Name
	m, err := revisionToCheck(ctx, ch.Store, ch.Viewer, ch.NS, ref, verdict.Check)
	if err != nil {
		return false, err
	}
	rev := m.Revision
	if ch.Revision = rev; rev.Digest != d.digest {
		return false, fault.Errorf(fault.ErrPrecondition, "%s has the digest %s, and the report is on other files", ref, rev.Digest)
	}
	if verdict.Time, err = ch.Store.Now(ctx); err != nil {
		return false, err
	}
	everywhere, namespaces := ch.CheckerOf(verdict.Check)
	verdict.ByTeam = slices.ContainsFunc(namespaces, func(id int64) bool { return !ch.IsAppointedChecker(id) })
	if changed = rev.TakeReport(d.report); len(rev.Verdicts()) > skill.MaxChecksOfRevision &&
		!slices.Contains(ch.NS.RequiredChecks, verdict.Check) {
		return false, fault.Errorf(fault.ErrPrecondition, "%s already has the verdicts of %d checks, and can take only required ones",
			ref, skill.MaxChecksOfRevision)
	}
	if changed {
		ch.Record("check."+verdict.Outcome(), rev.Number,
			"check", verdict.Check, "digest", rev.Digest, "results", strconv.Itoa(len(d.report.Results)))
	}
	if !named {
		return changed, nil
	}
	return changed, ch.Store.SaveCheckReport(ctx, rev.Digest, everywhere, namespaces, d.report)
}

// toCopies gives the report to the other revisions that have its files. Each is a change of its own.
func (d delivery) toCopies(ctx context.Context, v *access.Viewer, reported *Reported) error {
	check := d.report.Verdict.Check
	ids, err := v.NamespacesWith(skill.AllNamespaces, skill.Checker)
	if err != nil {
		return err
	}
	copies, err := d.store.Copies(ctx, ids, d.digest)
	if err != nil {
		return err
	}
	copies = slices.DeleteFunc(copies, func(cp store.Copy) bool {
		return !cp.Live || cp.Digest != d.digest || cp.SkillID == reported.Skill.ID && cp.Number == reported.Revision.Number
	})
	if len(copies) > maxCopies {
		reported.Warn("copies-left", fmt.Sprintf("%d more revisions have these files, and did not get this verdict of %q",
			len(copies)-maxCopies, check))
	}
	for _, cp := range copies[:min(len(copies), maxCopies)] {
		t := skilltx.Target{Namespace: v.Namespace(cp.NamespaceID).Name, Ref: skill.Ref{Name: cp.Name, Number: cp.Number}}
		if _, err := d.to(ctx, t, false); err == nil {
			reported.Copies = append(reported.Copies, t.Namespace+"/"+t.Ref.String())
		} else if !isRefusal(err) { // A copy is refused if it is the reporter's own work, or has just gone.
			return err
		}
	}
	return nil
}

// isRefusal reports whether an error is the registry's decision, and not a failure that may pass.
func isRefusal(err error) bool {
	return slices.ContainsFunc([]error{fault.ErrPrecondition, fault.ErrExists, fault.ErrDenied, fault.ErrNotFound, fault.ErrInvalid},
		func(kind error) bool { return errors.Is(err, kind) })
}
