package curate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/affected"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Recalled is what a recall did.
type Recalled struct {
	Digest string
	// Barred says whether no namespace now takes these files.
	Barred bool
	// Copies are the revisions with these files that the caller can see, as they now
	// stand, up to a page's worth. Omitted counts the rest.
	Copies  []Copy
	Omitted int
	// Warnings say who is affected.
	Warnings []skill.Warning
	// ETag is that of the named skill, after a dry run. It is empty if the skill is deleted.
	ETag string
}

// RecallOptions qualify a recall.
type RecallOptions struct {
	Reason string
	// Lift undoes a recall.
	Lift bool
	// ValidateOnly reports the copies as they stand, and who would be affected. It changes nothing.
	ValidateOnly bool
}

// recallOrder is what is to be done to each copy of some files.
type recallOrder struct {
	reason string
	lift   bool
	// report says who loses the copies.
	report affected.Report
}

// Copy is one revision that has a recall's files.
type Copy struct {
	Namespace string
	Ref       skill.Ref
	Status    string
	// Left is true if the caller does not maintain its namespace, so that it was not touched.
	Left bool
	// Default is the number of its skill's default revision, where it was not left.
	Default int
	// Serving is what agents now get of its skill. It is nil where it was left, or the skill is deleted.
	Serving *skill.Serving
	// changed is its skill as the recall left it, or nil if it was not touched.
	changed *skill.Skill
}

// Recall quarantines the files of the target's revision in every namespace that the
// caller maintains, and rejects them where they wait for review. An admin's recall
// also bars them. With Lift, it undoes that, and an admin's lifts the bar.
//
// Each skill is changed in a transaction of its own, so a recall that fails is run again.
func (sv *Service) Recall(ctx context.Context, c access.Caller, t skilltx.Target, options RecallOptions) (recalled Recalled, err error) {
	reason, lift := options.Reason, options.Lift
	var v *access.Viewer
	found, err := sv.writer.WriteName(ctx, c, t, skill.Maintainer, func(ch *skilltx.Change) (err error) {
		t.Namespace, t.Ref.Name = ch.NS.Name, ch.Name.Name // A pin may have had a former name.
		switch v = ch.Viewer; {
		case t.Ref.Number != 0: // A deleted skill's files can be recalled too.
			if _, err = anyRevision(ctx, ch, t.Ref); lift && errors.Is(err, fault.ErrNotFound) {
				err = erasedRevision(ctx, ch, t.Ref)
			}
		case ch.Skill == nil:
			err = ch.ErrNoSkill(ctx)
		default:
			ch.Revision, err = ch.FindRevision(ctx, t.Ref)
		}
		if err != nil {
			return err
		}
		if err := fault.CheckText("reason", reason, fault.MaxLongText); err != nil || !lift {
			return err
		}
		if options.ValidateOnly {
			return skilltx.ErrDryRun
		}
		return ch.Store.ForgetErasedQuarantines(ctx, ch.NS.ID, ch.Revision.Digest)
	})
	if err != nil {
		return recalled, err
	}
	c, recalled.Digest = c.Counted(), found.Revision.Digest
	if options.ValidateOnly && found.Skill != nil {
		recalled.ETag = found.Skill.ETag()
	}
	// The bar comes first, so that no copy can arrive behind the search for them.
	if v.IsAdmin() && !options.ValidateOnly {
		ref := skill.Ref{Name: t.Ref.Name, Number: found.Revision.Number}
		if err := sv.setBar(ctx, c, t.Namespace, ref, recalled.Digest, reason, !lift); err != nil {
			return recalled, err
		}
	}
	if v, err = sv.access.Authenticate(ctx, c); err != nil {
		return recalled, err
	}
	_, recalled.Barred = v.Barred(recalled.Digest)
	readable, _ := v.NamespacesWith(skill.AllNamespaces, skill.Reader) // It cannot fail for a reader.
	copies, err := sv.store.Copies(ctx, readable, recalled.Digest)
	if err != nil {
		return recalled, err
	}
	order := recallOrder{reason: reason, lift: lift}
	if !lift {
		order.report = sv.affected.Withdrawing(ctx, v, maintainedAmong(v, copies)...)
	}
	recalled.Warnings = order.report.Warnings()
	for _, stored := range copies {
		ns := v.Namespace(stored.NamespaceID)
		cp := Copy{
			Namespace: ns.Name, Ref: skill.Ref{Name: stored.Name, Number: stored.Number}, Status: stored.Status,
			Left: !v.Has(ns.ID, skill.Maintainer),
		}
		switch {
		case cp.Left && (!stored.Live || !skill.Status(stored.Status).Released()):
			continue
		case !cp.Left && !options.ValidateOnly:
			// Within a namespace the same files have one status, so a lift counts as naming every copy there.
			named := ns.Name == t.Namespace && (lift || stored.SkillID == found.Revision.SkillID && stored.Number == found.Revision.Number)
			if err := sv.recallCopy(ctx, c, &cp, order, named); err != nil {
				return recalled, fmt.Errorf("%s/%s: %w", cp.Namespace, cp.Ref, err)
			}
		}
		if len(recalled.Copies) < page.MaxSize {
			cp.Serving = sv.servingAfterRecall(ctx, c, cp.changed)
			recalled.Copies = append(recalled.Copies, cp)
		} else {
			recalled.Omitted++
		}
	}
	return recalled, nil
}

// servingAfterRecall returns what agents get of a skill that a recall has touched, unless that is deleted.
// Nothing may stand in the way of a recall, so a failure only leaves the answer out.
func (sv *Service) servingAfterRecall(ctx context.Context, c access.Caller, s *skill.Skill) *skill.Serving {
	if s == nil || s.DeletedAt != nil {
		return nil
	}
	serving, err := sv.catalog.ServingOf(ctx, c, s, nil)
	if err != nil {
		return nil
	}
	return &serving
}

// recallCopy quarantines or rejects one copy or, if so ordered, lifts its quarantine. named is
// true if the caller named this copy.
func (sv *Service) recallCopy(ctx context.Context, c access.Caller, cp *Copy, order recallOrder, named bool) error {
	target := skilltx.Target{Namespace: cp.Namespace, Ref: cp.Ref}
	o, err := sv.writer.WriteName(ctx, c, target, skill.Maintainer, func(ch *skilltx.Change) error {
		rev, err := anyRevision(ctx, ch, cp.Ref)
		switch {
		case err != nil || rev.PurgedAt != nil:
			return err
		case rev.Status.Released():
			defer order.report.Audit(ch)
			return recallReleased(ctx, ch, rev, order.reason, order.lift, named)
		}
		return recallUnreleased(ctx, ch, rev, order.reason, order.lift)
	})
	if err != nil {
		return err
	}
	if cp.Default = o.Skill.DefaultNumber; o.Revision.PurgedAt == nil {
		cp.Status = string(o.Revision.Status)
	}
	cp.changed = o.Skill
	return nil
}

// recallUnreleased rejects a revision that review has not released, and marks it so that nobody can overrule
// that. One that a reviewer had already rejected is marked too. A lift leaves it rejected, without the mark.
func recallUnreleased(ctx context.Context, ch *skilltx.Change, rev *skill.Revision, reason string, lift bool) error {
	marked := rev.Status == skill.Rejected && strings.HasPrefix(rev.StatusReason, skill.RecalledPrefix)
	switch {
	case marked != lift:
		return nil
	case lift:
		rev.StatusReason = "a recall of these files has been lifted; it had been " + rev.StatusReason
		ch.Record("revision.describe", rev.Number, "recall", "lifted")
	case rev.Status == skill.Rejected:
		rev.StatusReason = fmt.Sprintf("%s%s; before that it was rejected: %s", skill.RecalledPrefix, reason, rev.StatusReason)
		ch.Record("revision.describe", rev.Number, "recall", reason)
	default:
		rev.Status, rev.StatusReason, rev.Reviewer = skill.Rejected, skill.RecalledPrefix+reason, ch.Principal
		ch.Record("revision.reject", rev.Number, "comment", rev.StatusReason)
	}
	rev.StatusReason = text.Brief(rev.StatusReason, 2*fault.MaxLongText)
	return ch.Store.SaveRevision(ctx, rev)
}

// recallReleased quarantines a revision, or with lift gives it back the status that it had.
// One that someone quarantined for a reason of their own is left so, unless it is named.
func recallReleased(ctx context.Context, ch *skilltx.Change, rev *skill.Revision, reason string, lift, named bool) error {
	if lift {
		if stays, err := staysQuarantined(ctx, ch, rev, named); err != nil || stays {
			return err
		}
	}
	was, err := ch.Store.UnmarkRecalled(ctx, rev.ID)
	switch quarantined := rev.Status == skill.Quarantined; {
	case err != nil || !quarantined && lift || quarantined && was.Status == "" && !named:
		return err
	case !quarantined:
		was = store.Unrecalled{Status: rev.Status, Reason: rev.StatusReason}
	case was.Status == "":
		was.Status = skill.Available
	}
	if !lift {
		if err := setStatus(ctx, ch, rev, skill.Quarantined, reason); err != nil {
			return err
		}
		return ch.Store.MarkRecalled(ctx, rev.ID, was)
	}
	if was.Status == skill.Yanked {
		reason = was.Reason
	}
	return setStatus(ctx, ch, rev, was.Status, reason)
}

// staysQuarantined reports whether a revision's namespace has a cause of its own to
// withhold its files, which lifting a recall does not remove.
func staysQuarantined(ctx context.Context, ch *skilltx.Change, rev *skill.Revision, named bool) (bool, error) {
	purge, err := purgeOf(ctx, ch, rev)
	if err != nil || purge != nil || named {
		return purge != nil, err
	}
	return ch.Store.QuarantinedByHand(ctx, ch.NS.ID, rev.Digest)
}

// erasedRevision makes the change's revision one that was erased while it was
// quarantined. Only its number and digest are known.
func erasedRevision(ctx context.Context, ch *skilltx.Change, ref skill.Ref) error {
	digest, err := ch.Store.ErasedQuarantine(ctx, ch.NS.ID, ref)
	if errors.Is(err, store.ErrNoRow) {
		return skill.ErrNoRevision(ref)
	}
	if err != nil {
		return err
	}
	ch.Revision = &skill.Revision{Number: ref.Number, Digest: digest}
	// There is no skill to save, so the event cannot wait for the change to be saved.
	event := ch.AuditEvent("revision.restore", ch.NS, "digest", digest)
	event.Skill, event.Revision = ref.Name, ref.Number
	return ch.Store.InsertAuditEvent(ctx, event)
}

// anyRevision makes a numbered revision and its skill the change's, even if they are deleted.
func anyRevision(ctx context.Context, ch *skilltx.Change, ref skill.Ref) (*skill.Revision, error) {
	rev, err := ch.Store.RevisionNumbered(ctx, ch.NS.ID, ch.Name.Name, ref.Number)
	if errors.Is(err, store.ErrNoRow) {
		return nil, skill.ErrNoRevision(ref)
	}
	if err != nil {
		return nil, err
	}
	owners, err := ch.Store.SkillsByID(ctx, rev.SkillID)
	if err != nil {
		return nil, err
	}
	if len(owners) == 0 {
		return nil, skill.ErrNoRevision(ref)
	}
	ch.Skill, ch.Revision = owners[0], rev
	return rev, nil
}
