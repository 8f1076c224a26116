package registry

import (
	"context"
	"fmt"
	"time"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file has the life of a [skill.Request]: where review is required, an import asks
// for a removal or a restore, and a maintainer decides it or a later change makes it moot.

// requested returns the revision of the change's skill that has a request, or nil.
func (ch *change) requested(ctx context.Context) (*skill.Revision, error) {
	if ch.Skill == nil || ch.Skill.Version == 0 { // A skill that this change made has none.
		return nil, nil
	}
	return ch.q.Requested(ctx, ch.Skill.ID)
}

// ask puts a request in the review queue under a revision, in place of any other of the skill's.
func (ch *change) ask(ctx context.Context, rev *skill.Revision, request skill.Request) error {
	earlier, err := ch.requested(ctx)
	if err != nil {
		return err
	}
	if err := ch.dropRequest(ctx, earlier, "another change took its place"); err != nil {
		return err
	}
	request.Author, request.LastNumber, request.CreatedAt = ch.Principal, ch.name.LastNumber, time.Now().UTC()
	ch.record("skill.propose-"+string(request.Kind), rev.Number, "source", request.Source, "commit", request.Commit)
	return ch.q.SaveRequest(ctx, rev.ID, &request)
}

// dropRequest removes a revision's request without a decision. It does nothing given nil.
func (ch *change) dropRequest(ctx context.Context, rev *skill.Revision, reason string) error {
	if rev == nil {
		return nil
	}
	if rev.Request.Waits() {
		ch.record("change.supersede", rev.Number, "kind", string(rev.Request.Kind), "reason", reason)
	}
	return ch.q.SaveRequest(ctx, rev.ID, nil)
}

// dropMootRequest runs at the end of every change, so that no write has to know of requests.
func (ch *change) dropMootRequest(ctx context.Context) error {
	rev, err := ch.requested(ctx)
	if err != nil || rev == nil {
		return err
	}
	var reason string
	switch request, s := rev.Request, ch.Skill; {
	case request.ImportSource != ch.name.ImportSource:
		reason = "the skill now comes from elsewhere"
	case rev.PurgedAt != nil || rev.DeletedAt != nil:
		reason = fmt.Sprintf("revision %d is gone", rev.Number)
	case s.TargetState == skill.Decommissioned:
		reason = "the skill is decommissioned"
	case request.Kind == skill.Removal && ch.name.Pruned, request.Kind == skill.Restore && s.DefaultNumber == rev.Number && !ch.removed():
		reason = "it has been done"
	case request.Kind == skill.Removal || request.Rejected:
		return nil
	case rev.Status != skill.Available:
		reason = fmt.Sprintf("revision %d is %s", rev.Number, rev.Status)
	case s.DefaultNumber > request.LastNumber:
		reason = fmt.Sprintf("revision %d overtook it", s.DefaultNumber)
	default:
		return nil
	}
	return ch.dropRequest(ctx, rev, reason)
}

// decideRequest approves or rejects the request that waits under a revision.
func (ch *change) decideRequest(ctx context.Context, rev *skill.Revision, approve bool, comment string) error {
	request := rev.Request
	ch.Revision, rev.Request = rev, nil
	if !approve {
		request.Rejected = true
		ch.record("change.reject", rev.Number, "kind", string(request.Kind), "comment", comment)
		ch.warn(skill.CodeChangeDecided, fmt.Sprintf("the %s is rejected", request.Kind))
		return ch.q.SaveRequest(ctx, rev.ID, request)
	}
	ch.record("change.approve", rev.Number, "kind", string(request.Kind), "comment", comment)
	ch.warn(skill.CodeChangeDecided, fmt.Sprintf("the %s is approved", request.Kind))
	if err := ch.q.SaveRequest(ctx, rev.ID, nil); err != nil {
		return err
	}
	if request.Kind == skill.Removal {
		ch.remove(request.ImportSource)
		return nil
	}
	if err := ch.admitFiles(rev.Digest); err != nil {
		return err
	}
	if err := ch.refuseWithdrawn(ctx, rev, nil); err != nil {
		return err
	}
	ch.undoRemoval()
	return ch.rollBackTo(ctx, rev.Number)
}

// attachRequest sets rev.Request, if one waits under the revision and the viewer may see it.
func attachRequest(ctx context.Context, q *store.Queries, v *access.Viewer, s *skill.Skill, rev *skill.Revision) error {
	if !rev.Status.Released() || !v.Has(s.NamespaceID, skill.Proposer) {
		return nil
	}
	requested, err := q.Requested(ctx, s.ID)
	if err != nil || requested == nil {
		return err
	}
	if request := requested.Request; requested.ID == rev.ID && request.Waits() && v.SeesUnreleased(s.NamespaceID, request.Author) {
		rev.Request = request
	}
	return nil
}

// reviseRequest drops the request of an import's own source, if the source no longer stands by it.
func (p *publication) reviseRequest(ctx context.Context) error {
	if !p.tracksSource() {
		return nil
	}
	rev, err := p.requested(ctx)
	switch {
	case err != nil || rev == nil || rev.Request.ImportSource != p.ImportSource:
		return err
	case rev.Request.Digest != p.prepared.revision.Digest:
		return p.dropRequest(ctx, rev, "its source has changed since")
	}
	p.request = rev.Request
	if p.request.Waits() {
		p.warnOfRestore(rev)
	}
	return nil
}

// askToRestore asks that a revision be served, unless the source has already asked with these files.
func (p *publication) askToRestore(ctx context.Context, rev *skill.Revision) error {
	if p.request != nil {
		return nil
	}
	p.request = &skill.Request{
		Kind: skill.Restore, Source: p.incoming().Source, ImportSource: p.ImportSource, Commit: p.Origin.Commit, Digest: p.prepared.revision.Digest,
	}
	p.warnOfRestore(rev)
	return p.ask(ctx, rev, *p.request)
}

func (p *publication) warnOfRestore(rev *skill.Revision) {
	p.warn("pending-review", fmt.Sprintf("the return to revision %d waits for a maintainer's review", rev.Number))
}
