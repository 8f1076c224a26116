package review

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/skill"
)

// MaxBatch is the most revisions that one call decides.
const MaxBatch = 200

// Batch is a list of items of the review queue, with what their reviewer was shown.
type Batch struct {
	// Refs each have a number.
	Refs []skill.Ref
	// Kinds may hold the [skill.Revision.ReviewKind] that an item was listed with. It is then
	// not decided if something else has come to wait under its ref.
	Kinds map[skill.Ref]string
	// Defaults may hold, by name, the default revisions that items were compared with. A
	// skill whose default another has moved since is then not approved.
	Defaults map[string]int
}

// Decided says what became of one revision of a batch.
type Decided struct {
	Ref skill.Ref
	// Skipped, unless nil, says why it was left as it is.
	Skipped *fault.Error
}

// ReviewBatch approves or rejects exactly the items of a batch. It skips those that no
// longer wait for this caller, and approves none that a finding holds. Each is a change
// of its own, so if the batch fails it can be sent again.
func (sv *Service) ReviewBatch(
	ctx context.Context, c access.Caller, namespace string, batch Batch, approve bool, comment string,
) ([]Decided, error) {
	if _, _, err := sv.access.Authorize(ctx, c, namespace, skill.Maintainer); err != nil {
		return nil, err
	}
	verdict := Verdict{Approve: approve, Comment: comment}
	if err := verdict.check(); err != nil {
		return nil, err
	}
	if err := fault.CheckCount("revisions", len(batch.Refs), MaxBatch); err != nil {
		return nil, err
	}
	if len(batch.Refs) == 0 || slices.ContainsFunc(batch.Refs, func(ref skill.Ref) bool { return ref.Number == 0 }) {
		return nil, fault.Errorf(fault.ErrInvalid, "a batch needs one or more revisions, each as name@number")
	}
	// In order of number, so that no approval overtakes another of the batch.
	refs := slices.SortedStableFunc(slices.Values(batch.Refs), func(a, b skill.Ref) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), a.Number-b.Number)
	})
	batch.Defaults = maps.Clone(batch.Defaults)
	decided := make([]Decided, len(refs))
	for i, ref := range refs {
		check := func(ch *skilltx.Change, rev *skill.Revision) error { return batch.checkFit(ch, ref, rev, approve) }
		outcome, err := sv.review(ctx, c.Counted(), skilltx.Target{Namespace: namespace, Ref: ref}, verdict, check)
		if _, guarded := batch.Defaults[ref.Name]; err == nil && guarded {
			batch.Defaults[ref.Name] = outcome.Skill.DefaultNumber
		}
		decided[i].Ref = ref
		refusal, _ := errors.AsType[*fault.Error](err)
		switch {
		case err == nil:
		case errors.Is(err, fault.ErrPrecondition), errors.Is(err, fault.ErrNotFound), errors.Is(err, fault.ErrInvalid),
			refusal != nil && refusal.Reason == "SELF_REVIEW":
			decided[i].Skipped = refusal
		default:
			return nil, err
		}
	}
	return decided, nil
}

// checkFit refuses an item that is no longer as it was listed, or that needs a closer look.
func (b Batch) checkFit(ch *skilltx.Change, ref skill.Ref, rev *skill.Revision, approve bool) error {
	if skilltx.IsSuperseded(rev) {
		return fault.Errorf(fault.ErrPrecondition, "it has left the queue: %s", rev.StatusReason)
	}
	if kind := b.Kinds[ref]; kind != "" && kind != rev.ReviewKind() {
		return fault.Errorf(fault.ErrPrecondition, "what waits under it is now a %s, which was not listed", rev.ReviewKind())
	}
	if !approve {
		return nil
	}
	if shown, guarded := b.Defaults[ref.Name]; guarded && shown != ch.Skill.DefaultNumber {
		return fault.Errorf(fault.ErrPrecondition, "it would now replace revision %d, which it was not compared with",
			ch.Skill.DefaultNumber)
	}
	if rules := scan.HeldBy(ch.NS, rev); len(rules) > 0 {
		return fault.Errorf(fault.ErrPrecondition, "it is held by findings (%s), so it must be reviewed by itself",
			strings.Join(rules, ", "))
	}
	return nil
}
