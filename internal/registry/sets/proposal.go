package sets

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	// The review queue shows the oldest maxQueued proposals, each with its first queuedChanges changes.
	maxQueued     = 100
	queuedChanges = 20
	// allChanges is as many as there can be: every member goes, and as many come.
	allChanges = 2 * maxMembers
)

// Proposal is a change to a protected set that waits for a second person, as one caller sees it.
type Proposal struct {
	store.Proposal
	Namespace string
	// Changes are those to members that the caller may read.
	Changes []Change
	// More says that the review queue has left some of them out.
	More bool
	// Rule is the set's new one, or the one that it is to start following. It is nil if it is not for the
	// caller to see, and in the review queue.
	Rule *Rule
	// Obstacle, unless empty, is why the caller could not approve it even as a second person.
	Obstacle string
	// Warnings are what its approver should know. An [Outcome] has them in its own field.
	Warnings []skill.Warning

	set *skill.Set
}

// Name returns the set's name.
func (p *Proposal) Name() string { return p.set.Name }

// Summary says in a few words what approving the proposal does.
func (p *Proposal) Summary() string {
	summary := "change its members"
	switch p.Cause {
	case causeUnprotect:
		return "end its protection"
	case causeDelete:
		return "delete it with all its versions"
	case causePromote:
		summary = "promote from " + p.Copied
	case causeRollback:
		summary = "roll back to " + p.Copied
	}
	switch {
	case p.Follow && !p.set.Follow:
		summary += ", and make it follow its rule, after which new revisions reach it with no approval"
	case !p.Follow && p.set.Follow:
		summary += ", and stop it from following"
	}
	return summary
}

// proposedDiff has the members that a proposal changes, as they are and as they would be.
type proposedDiff struct {
	before, after []Member
	// withdrawn are those of after whose revisions have been withdrawn since they were proposed.
	withdrawn []Member
	more      bool
}

// diffOf reads a proposal's first changes. The proposal must have been read first: if it is
// replaced meanwhile, its ID then approves nothing.
func (sv *Service) diffOf(ctx context.Context, v *access.Viewer, p *store.Proposal, limit int) (diff proposedDiff, err error) {
	err = sv.reading.Do(ctx, v.ShareKey, func() error {
		proposed, err := sv.config.Store.ProposedMembers(ctx, p.SetID, limit+1)
		if err != nil {
			return err
		}
		diff.more = len(proposed) > limit
		var names []string
		for _, m := range proposed[:min(limit, len(proposed))] {
			if names = append(names, m.Name); m.SkillID == 0 {
				continue
			}
			diff.after = append(diff.after, Member{Member: m.Member})
			if m.LeftOut != "" && m.LeftOut != m.WasLeftOut || m.Yanked && !m.WasYanked {
				diff.withdrawn = append(diff.withdrawn, Member{Member: m.Member})
			}
		}
		before, err := sv.config.Store.SomeMembers(ctx, p.SetID, p.Base, names)
		for _, m := range before {
			diff.before = append(diff.before, Member{Member: m})
		}
		return err
	})
	return diff, err
}

// appliedTo returns the members that the proposal makes of those of its base. The diff must be whole.
func (diff proposedDiff) appliedTo(base []Member) []Member {
	members := byName(base)
	for _, m := range diff.before {
		delete(members, m.Name)
	}
	for _, m := range diff.after {
		members[m.Name] = m
	}
	return inOrder(members)
}

// hiddenFrom reports whether the viewer cannot be shown all that the proposal does. That includes
// adding a deleted skill that the viewer may not know of, since it could be restored.
func (diff proposedDiff) hiddenFrom(v *access.Viewer) bool {
	return hasHidden(v, diff.before) || slices.ContainsFunc(diff.after, func(m Member) bool {
		return v.Namespace(m.NamespaceID) != nil && len(readable(v, []Member{m})) == 0
	})
}

// obstacle says why a proposed version can no longer be approved, if it cannot.
func (diff proposedDiff) obstacle(v *access.Viewer, set *skill.Set, p *store.Proposal) string {
	switch withdrawn := readable(v, diff.withdrawn); {
	case makesVersion(p) && p.Base != set.Version:
		return fmt.Sprintf("it changes version %d, and the set is now at version %d", p.Base, set.Version)
	case len(withdrawn) > 0:
		m := withdrawn[0]
		if m.LeftOut == "" {
			m.LeftOut = string(skill.Yanked)
		}
		return fmt.Sprintf("%s@%d has been withdrawn since this was proposed (%s)", m.Name, m.Number, m.LeftOut)
	case len(diff.withdrawn) > 0:
		return "one of its revisions has been withdrawn since this was proposed"
	}
	return ""
}

func (sv *Service) proposedRule(ctx context.Context, p *store.Proposal) (*Rule, error) {
	encoded, err := sv.config.Store.ProposedRule(ctx, p.SetID)
	if err != nil || encoded == nil {
		return nil, err
	}
	rule := new(Rule)
	return rule, json.Unmarshal(encoded, rule)
}

const hiddenObstacle = "it draws on skills that you may not read, so it is not all shown"

// shown returns a proposal with its first changes, and about how many bytes it adds to a reply.
func (sv *Service) shown(ctx context.Context, v *access.Viewer, set *skill.Set, stored *store.Proposal, limit int) (*Proposal, int, error) {
	diff, err := sv.diffOf(ctx, v, stored, limit)
	if err != nil {
		return nil, 0, err
	}
	p := &Proposal{
		Proposal: *stored, Namespace: v.Namespace(set.NamespaceID).Name, set: set, More: diff.more,
		Changes: compare(readable(v, diff.before), readable(v, diff.after)), Obstacle: diff.obstacle(v, set, stored),
	}
	if diff.hiddenFrom(v) {
		p.Obstacle = hiddenObstacle
	}
	size := len(p.Message)
	for _, m := range diff.after {
		size += len(m.DisplayName) + len(m.Description)
	}
	return p, size + MemberBytes*(len(diff.before)+len(diff.after)), nil
}

// waitingFor returns all of the change that waits for a set, or nil. Only those who could
// replace it may know of it.
func (sv *Service) waitingFor(ctx context.Context, v *access.Viewer, set *skill.Set) (*Proposal, error) {
	if !set.Protected || !v.Has(set.NamespaceID, skill.Publisher) {
		return nil, nil
	}
	stored, err := sv.config.Store.Proposal(ctx, set.ID)
	if err != nil || stored == nil {
		return nil, err
	}
	p, size, err := sv.shown(ctx, v, set, stored, allChanges)
	if err != nil {
		return nil, err
	}
	size += sv.addWarnings(ctx, v, p)
	rule, err := sv.proposedRule(ctx, stored)
	if err == nil && rule == nil && p.Follow && !set.Follow {
		rule, err = sv.ruleOf(ctx, set.At(set.Version))
	}
	switch {
	case err != nil:
		return nil, err
	case rule == nil:
	case rule.seenBy(v):
		p.Rule = rule
	case p.Follow:
		p.Obstacle = hiddenObstacle
	}
	return p, budget.HoldReply(ctx, v.ShareKey, size)
}

// Queue is the part of the review queue that concerns sets.
type Queue struct {
	// Proposals are oldest first.
	Proposals []*Proposal
	// More says that later ones wait too.
	More bool
}

// Queue lists the proposals that the caller made or may review, in a namespace or in all.
// They come from no source or commit, and have no findings.
func (sv *Service) Queue(ctx context.Context, c access.Caller, namespace string, filter store.ReviewFilter) (queue Queue, err error) {
	v, err := sv.config.Access.Authenticate(ctx, c)
	if err != nil {
		return queue, err
	}
	ids, err := v.NamespacesWith(namespace, skill.Proposer)
	if err != nil || filter.Source != "" || filter.Commit != "" || filter.Finding != "" && filter.Finding != "none" {
		return queue, err
	}
	if err := fault.CheckText("author", filter.Author, fault.MaxLongText); err != nil {
		return queue, err
	}
	wanted := store.ProposalFilter{Principal: v.Principal, Author: filter.Author}
	for _, id := range ids {
		if v.Has(id, skill.Maintainer) {
			wanted.AllOf = append(wanted.AllOf, id)
		} else if v.Has(id, skill.Publisher) {
			wanted.OwnOf = append(wanted.OwnOf, id)
		}
	}
	all, err := sv.config.Store.Proposals(ctx, wanted, maxQueued+1)
	if err != nil || len(all) == 0 {
		return queue, err
	}
	sets := map[int64]*skill.Set{}
	for _, set := range v.AllSets() {
		sets[set.ID] = set
	}
	queue.More = len(all) > maxQueued
	total := 0
	for _, stored := range all[:min(maxQueued, len(all))] {
		if sets[stored.SetID] == nil { // It was made after this request began.
			continue
		}
		p, size, err := sv.shown(ctx, v, sets[stored.SetID], stored, queuedChanges)
		if err != nil {
			return queue, err
		}
		queue.Proposals, total = append(queue.Proposals, p), total+size
	}
	total += sv.addWarnings(ctx, v, queue.Proposals...)
	return queue, budget.HoldReply(ctx, v.ShareKey, total)
}
