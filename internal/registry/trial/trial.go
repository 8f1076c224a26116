package trial

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/catalog"
	"github.com/skillreg/skillreg/internal/registry/publish"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/skill"
)

// maxTrialExamples bounds the stored examples that one call searches for.
const maxTrialExamples = 200

// Request asks how a revision would rank. It has a Source or a Ref.
type Request struct {
	Namespace string
	Source    publish.Source
	// Ref is a stored revision, such as one that waits for review.
	Ref skill.Ref
	// Requests should each find it first.
	Requests []string
}

// Report says how a revision would rank as its skill's default.
type Report struct {
	Name string
	// Requests are those sent, and then the skill's examples.
	Requests []Placing
	// Taken are other skills' examples, for which it would newly come first.
	Taken []Placing
	// Checked says how many were tried of the other skills' Examples.
	Checked, Examples int
	// Degraded, unless empty, says why vectors were not used throughout.
	Degraded string
}

// Passed reports whether the revision wins its own requests and takes no other's.
func (t *Report) Passed() bool {
	return len(t.Taken) == 0 && !slices.ContainsFunc(t.Requests, func(p Placing) bool { return !p.Passed() })
}

// Placing is where a skill comes in the results of a request that is meant for it.
//
// An example is searched for as though the skill lacked that one, since it would
// otherwise always win. So its placing says how requests like it will fare.
type Placing struct {
	Request   string
	IsExample bool
	Skill     *skill.Skill
	// Rank counts from 1. It is 0 if the skill is not among the results.
	Rank int
	// Winner is the skill that comes first instead, if one does.
	Winner *skill.Skill
	// Suggested is true if the request, as a prompt, gets the skill suggested. An example
	// always does, so for one it says whether prompts like it will.
	Suggested bool
}

// Passed is true if the skill comes first. An example that finds nothing without
// itself passes too: it was given for that very reason, and has no rival.
func (p Placing) Passed() bool { return p.Rank == 1 || p.IsExample && p.Winner == nil }

// owner returns the ID of the skill that must do without the request as an example, or 0.
func (p Placing) owner() int64 {
	if p.IsExample {
		return p.Skill.ID
	}
	return 0
}

// place searches for a request that is meant for the skill of.
func place(ctx context.Context, v *access.Viewer, trial *finder.Trial, of *skill.Skill, request string, isExample bool) (Placing, error) {
	p := Placing{Request: request, IsExample: isExample, Skill: of}
	hits, err := trial.Results(ctx, request, p.owner())
	if p.Rank = 1 + slices.IndexFunc(hits, func(hit search.Hit) bool { return hit.ID == of.ID }); p.Rank != 1 && len(hits) > 0 {
		p.Winner = v.WithNamespace(hits[0].Listing())
	}
	return p, err
}

// withSuggested completes a placing that is to be reported.
func (p Placing) withSuggested(ctx context.Context, trial *finder.Trial) (Placing, error) {
	hits, err := trial.Suggestions(ctx, p.Request, p.owner())
	p.Suggested = slices.ContainsFunc(hits, func(hit search.Hit) bool { return hit.ID == p.Skill.ID })
	return p, err
}

// TrySkill ranks a revision against a namespace and those it includes, and stores nothing.
func (sv *Service) TrySkill(ctx context.Context, c access.Caller, req Request) (report *Report, err error) {
	v, ns, err := sv.access.Authorize(ctx, c, req.Namespace, skill.Proposer)
	if err != nil {
		return nil, err
	}
	if err := fault.CheckCount("requests", len(req.Requests), skill.MaxExamples); err != nil {
		return nil, err
	}
	for _, request := range req.Requests {
		if err := fault.CheckRequired("a request", request, catalog.MaxQuery); err != nil {
			return nil, err
		}
	}
	err = sv.queues.Trying.Do(ctx, v.ShareKey, func() error {
		draft, err := sv.draftOf(ctx, c.Counted(), v, ns, req)
		if err != nil {
			return err
		}
		today, err := sv.newTrial(ctx, v, ns)
		if err != nil {
			return err
		}
		report, err = tryDraft(ctx, v, today, draft, req.Requests)
		return err
	})
	if err != nil {
		return nil, err
	}
	return report, budget.HoldReply(ctx, v.ShareKey, sizeOfPlacings(report.Requests)+sizeOfPlacings(report.Taken))
}

func (sv *Service) newTrial(ctx context.Context, v *access.Viewer, ns *skill.Namespace) (*finder.Trial, error) {
	sc, err := v.Scope(ns.Name)
	if err != nil {
		return nil, err
	}
	return sv.finder.NewTrial(ctx, v.Head, catalog.ServedIn(sc))
}

// draftOf reads the revision to try, and adds what its skill already has.
func (sv *Service) draftOf(
	ctx context.Context, c access.Caller, v *access.Viewer, ns *skill.Namespace, req Request,
) (d finder.Draft, err error) {
	d.NamespaceID = ns.ID
	var existing *skill.Skill
	number := 0
	if req.Ref.Name != "" {
		_, m, err := sv.catalog.RevisionFor(ctx, c, catalog.Selector{Namespace: ns.Name, Ref: req.Ref, Inspect: true}, true)
		if err != nil {
			return d, err
		}
		existing, number = m.Skill, m.Revision.Number
		d.Name, d.DisplayName, d.Frontmatter, d.Instructions = m.Skill.Name, m.Revision.DisplayName, m.Revision.Frontmatter, m.Instructions
	} else {
		err := sv.queues.Unpacking.Do(ctx, v.ShareKey, func() error {
			pkg, err := req.Source.Unpack(sv.limits)
			if err == nil {
				d.Name, d.DisplayName, d.Frontmatter = pkg.Name, pkg.DisplayName, pkg.Frontmatter
				d.Instructions, d.Examples = pkg.Instructions, pkg.Examples
			}
			return err
		})
		if err != nil {
			return d, err
		}
		holders, err := sv.store.SkillsEverCalled(ctx, []int64{ns.ID}, d.Name)
		i := slices.IndexFunc(holders, func(s *skill.Skill) bool {
			former := s.Formerly(skill.Address{NamespaceID: ns.ID, Name: d.Name})
			return s.NamespaceID == ns.ID && v.SeesSkill(s) && (s.Name == d.Name || former != nil && former.Leads())
		})
		if err != nil || i < 0 {
			return d, err
		}
		existing = holders[i]
	}
	// Under an old name, the draft would compete with its own skill.
	if now := existing.Present(); now.NamespaceID == ns.ID {
		d.Name = now.Name
	}
	d.Deprecated = existing.TargetState.HasDeprecation()
	stored, err := sv.store.Examples(ctx, existing.ID, number)
	d.CustomDescription, d.Examples = existing.CustomDescription, skill.DistinctRequests(stored.Own, stored.Packaged, d.Examples)
	return d, err
}

func tryDraft(ctx context.Context, v *access.Viewer, today *finder.Trial, draft finder.Draft, requests []string) (*Report, error) {
	published, err := today.With(ctx, draft)
	if err != nil {
		return nil, err
	}
	report := &Report{Name: draft.Name}
	self := v.WithNamespace(&skill.Skill{ID: search.DraftID, NamespaceID: draft.NamespaceID, Name: draft.Name})
	for i, request := range slices.Concat(requests, draft.Examples) {
		p, err := place(ctx, v, published, self, request, i >= len(requests))
		if err == nil {
			p, err = p.withSuggested(ctx, published)
		}
		if err != nil {
			return nil, err
		}
		report.Requests = append(report.Requests, p)
	}
	others, err := published.TaughtNearestFirst(ctx)
	if err != nil {
		return nil, err
	}
	wins := func(p Placing) bool { return p.Winner != nil && p.Winner.Name == draft.Name }
	for _, other := range others {
		report.Examples += len(other.Examples)
		for _, request := range other.Examples[:min(len(other.Examples), maxTrialExamples-report.Checked)] {
			report.Checked++
			after, err := place(ctx, v, published, v.WithNamespace(other.Listing()), request, true)
			if err != nil {
				return nil, err
			}
			if !wins(after) {
				continue
			}
			// What the present revision takes already is not this one's doing.
			if before, err := place(ctx, v, today, after.Skill, request, true); err != nil {
				return nil, err
			} else if wins(before) {
				continue
			}
			if after, err = after.withSuggested(ctx, published); err != nil {
				return nil, err
			}
			report.Taken = append(report.Taken, after)
		}
	}
	report.Degraded = published.Degraded
	return report, nil
}

// TriedExamples is a page of placings.
type TriedExamples struct {
	page.Listing[Placing]
	// Degraded, unless empty, says why vectors were not used throughout.
	Degraded string
}

// TryExamples searches for each example request that a namespace serves, in order
// of skill.
func (sv *Service) TryExamples(
	ctx context.Context, c access.Caller, namespace string, pageReq page.Request,
) (tried TriedExamples, err error) {
	v, ns, err := sv.access.Authorize(ctx, c, namespace, skill.Proposer)
	if err != nil {
		return tried, err
	}
	pageReq.Size = min(pageReq.Size, maxTrialExamples)
	err = sv.queues.Trying.Do(ctx, v.ShareKey, func() error {
		trial, err := sv.newTrial(ctx, v, ns)
		if err != nil {
			return err
		}
		var all []Placing
		for _, d := range trial.Taught() {
			owner := v.WithNamespace(d.Listing())
			for _, request := range d.Examples {
				all = append(all, Placing{Request: request, Skill: owner})
			}
		}
		key := func(p Placing) string { return p.Skill.Name + " " + skill.HashBytes([]byte(p.Request))[:16] }
		slices.SortFunc(all, func(a, b Placing) int {
			if a.Skill != b.Skill {
				return strings.Compare(a.Skill.Name, b.Skill.Name)
			}
			return cmp.Compare(key(a), key(b))
		})
		tried.Listing, err = page.Sorted("examples "+namespace, all, key).Page(sv.pages, pageReq)
		for i := 0; i < len(tried.Items) && err == nil; i++ {
			p := &tried.Items[i]
			if *p, err = place(ctx, v, trial, p.Skill, p.Request, true); err == nil {
				*p, err = p.withSuggested(ctx, trial)
			}
		}
		tried.Degraded = trial.Degraded
		return err
	})
	if err != nil {
		return tried, err
	}
	return tried, budget.HoldReply(ctx, v.ShareKey, sizeOfPlacings(tried.Items))
}

func sizeOfPlacings(placings []Placing) (size int) {
	for _, p := range placings {
		size += len(p.Request) + 4*skill.MaxNameLength
	}
	return size
}
