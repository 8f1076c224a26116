package skilltx

import (
	"context"
	"fmt"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file has the life of a [skill.Request]: where review is required, an import asks
// for a removal or a restore, and a maintainer decides it or a later change makes it moot.

// Requested returns the revision of the change's skill that has a request, or nil.
func (ch *Change) Requested(ctx context.Context) (*skill.Revision, error) {
	if ch.Skill == nil || ch.Skill.Version == 0 { // A skill that this change made has none.
		return nil, nil
	}
	return ch.Store.Requested(ctx, ch.Skill.ID)
}

// Ask puts a request in the review queue under a revision, in place of any other of the skill's.
func (ch *Change) Ask(ctx context.Context, rev *skill.Revision, request skill.Request) error {
	earlier, err := ch.Requested(ctx)
	if err != nil {
		return err
	}
	if err := ch.DropRequest(ctx, earlier, "another change took its place"); err != nil {
		return err
	}
	request.Author, request.LastNumber, request.CreatedAt = ch.Principal, ch.Name.LastNumber, time.Now().UTC()
	ch.Record("skill.propose-"+string(request.Kind), rev.Number, "source", request.Source, "commit", request.Commit)
	return ch.Store.SaveRequest(ctx, rev.ID, &request)
}

// DropRequest removes a revision's request without a decision. It does nothing given nil.
func (ch *Change) DropRequest(ctx context.Context, rev *skill.Revision, reason string) error {
	if rev == nil {
		return nil
	}
	if rev.Request.Waits() {
		ch.Record("change.supersede", rev.Number, "kind", string(rev.Request.Kind), "reason", reason)
	}
	return ch.Store.SaveRequest(ctx, rev.ID, nil)
}

// dropMootRequest runs at the end of every change, so that no write has to know of requests.
func (ch *Change) dropMootRequest(ctx context.Context) error {
	rev, err := ch.Requested(ctx)
	if err != nil || rev == nil {
		return err
	}
	var reason string
	switch request, s := rev.Request, ch.Skill; {
	case request.ImportSource != ch.Name.ImportSource:
		reason = "the skill now comes from elsewhere"
	case rev.PurgedAt != nil || rev.DeletedAt != nil:
		reason = fmt.Sprintf("revision %d is gone", rev.Number)
	case s.TargetState == skill.Decommissioned:
		reason = "the skill is decommissioned"
	case ch.isDone(rev):
		reason = "it has been done"
	case request.Kind != skill.Restore || request.Rejected:
		return nil
	case rev.Status != skill.Available:
		reason = fmt.Sprintf("revision %d is %s", rev.Number, rev.Status)
	case s.DefaultNumber > request.LastNumber:
		reason = fmt.Sprintf("revision %d overtook it", s.DefaultNumber)
	default:
		return nil
	}
	return ch.DropRequest(ctx, rev, reason)
}

// isDone reports whether the skill is already as the request under a revision would leave it.
func (ch *Change) isDone(rev *skill.Revision) bool {
	request := rev.Request
	if request.Kind == skill.Removal {
		return ch.Name.Pruned
	}
	named := request.NewName == "" || request.NewName == ch.Skill.Name
	return named && (request.Kind == skill.Rename || ch.Skill.DefaultNumber == rev.Number && !ch.Removed())
}
