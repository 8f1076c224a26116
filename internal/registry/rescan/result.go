package rescan

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/registry/admission"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// maxNamed bounds the sets that are named for one revision, and the namespaces that a note names.
const maxNamed = 50

// Result is the last rescan of a namespace, or the sum of those of several, with a page of its list.
type Result struct {
	// StartedAt and StartedBy are those of the oldest, and are zero if there has been none.
	StartedAt time.Time
	StartedBy string
	// Running is true if any has yet to finish. Otherwise FinishedAt is when the last one did.
	Running    bool
	FinishedAt time.Time
	// These are as in [store.RescanProgress].
	Total, Scanned, Changed, Failing, Accepted int
	// Notes say where the result does not speak for today's rules. Only the first page has them.
	Notes []skill.Warning
	page.Listing[Listed]
}

// Listed is a revision that was served, and that the rules would have held.
type Listed struct {
	Namespace, Name string
	Number          int
	// Accepted is true if an approval had accepted all of its findings.
	Accepted bool
	Findings []Finding
	// Default and Sets say where it is served today. MoreSets counts the sets that are not named.
	Default  bool
	Sets     []string
	MoreSets int

	namespaceID int64
}

// Finding is a finding as it stands today. Once it has gone, its message says why.
type Finding struct {
	skill.Finding
	// AcceptedBy is the reviewer who approved the revision with this finding before them, if any.
	AcceptedBy string
}

// Last returns the last rescan of a namespace or, for "-", of each that the caller audits.
func (sv *Service) Last(ctx context.Context, c access.Caller, namespace string, pageReq page.Request) (r Result, err error) {
	v, err := sv.config.Access.Authenticate(ctx, c)
	if err != nil {
		return r, err
	}
	ids, err := v.NamespacesWith(namespace, skill.Auditor)
	if err != nil {
		return r, err
	}
	if len(ids) == 0 { // An empty result would pass for a clean one.
		return r, fault.Errorf(fault.ErrDenied, "to see a rescan's result, you need the role auditor in at least one namespace")
	}
	rescans, err := sv.config.Store.Rescans(ctx, ids...)
	if err != nil {
		return r, err
	}
	var runs int64
	for _, one := range rescans {
		r.add(one)
		runs += one.Run
	}
	if pageReq.Token == "" {
		r.Notes = notesOn(v, ids, rescans)
	}
	r.Listing, err = admission.ReadPage(ctx, sv.config.Queues, v, page.List[Listed]{
		Identity: []any{"rescan", namespace, runs}, // Pages of two rescans must not be joined.
		Fetch: func(after page.Cursor, limit int) ([]Listed, error) {
			name, digits, _ := strings.Cut(after.Name, "@")
			number, _ := strconv.Atoi(digits) // The first page has none.
			last := store.RescanResult{NamespaceID: after.ID, Name: name, Number: number}
			results, err := sv.config.Store.RescanResults(ctx, ids, last, limit)
			if err != nil {
				return nil, err
			}
			return sv.describe(ctx, v, results)
		},
		Key: func(l Listed) page.Cursor {
			return page.Cursor{ID: l.namespaceID, Name: fmt.Sprint(l.Name, "@", l.Number)}
		},
		Size: func(l Listed) int {
			size := 128 * (1 + len(l.Sets))
			for _, f := range l.Findings {
				size += 128 + len(f.File) + len(f.Message) + len(f.Fix)
				if f.Waiver != nil {
					size += len(f.Waiver.Reason)
				}
			}
			return size
		},
	}, pageReq)
	return r, err
}

func (r *Result) add(one store.Rescan) {
	if r.StartedAt.IsZero() || one.StartedAt.Before(r.StartedAt) {
		r.StartedAt, r.StartedBy = one.StartedAt, one.StartedBy
	}
	if r.Running = r.Running || one.FinishedAt == nil; r.Running {
		r.FinishedAt = time.Time{}
	} else if one.FinishedAt.After(r.FinishedAt) {
		r.FinishedAt = *one.FinishedAt
	}
	p := one.Progress
	if one.FinishedAt != nil {
		p.Total = p.Scanned // Revisions can come and go meanwhile.
	}
	r.Total, r.Scanned, r.Changed = r.Total+max(p.Total, p.Scanned), r.Scanned+p.Scanned, r.Changed+p.Changed
	r.Failing, r.Accepted = r.Failing+p.Failing, r.Accepted+p.Accepted
}

func notesOn(v *access.Viewer, namespaces []int64, rescans []store.Rescan) (notes []skill.Warning) {
	last := map[int64]store.Rescan{}
	for _, one := range rescans {
		last[one.NamespaceID] = one
	}
	var never, changed []string
	for _, id := range namespaces {
		ns := v.Namespace(id)
		if one, found := last[id]; !found {
			never = append(never, ns.Name)
		} else if one.FinishedAt != nil && one.Progress.Rules != rulesOf(ns) {
			changed = append(changed, ns.Name)
		}
	}
	if never != nil {
		notes = append(notes, skill.Warning{
			Code: "never-rescanned", Message: "there has been no rescan of " + text.FirstFew(never, maxNamed),
		})
	}
	if changed != nil {
		notes = append(notes, skill.Warning{
			Code: "rules-changed", Message: "the rules have changed since the last rescan of " + text.FirstFew(changed, maxNamed),
		})
	}
	return notes
}

// describe adds to some results their findings' words, and the sets that the viewer may read which serve them.
func (sv *Service) describe(ctx context.Context, v *access.Viewer, results []store.RescanResult) ([]Listed, error) {
	keys := make([]store.SkillRevision, len(results))
	for i, r := range results {
		keys[i] = store.SkillRevision{SkillID: r.SkillID, Number: r.Number}
	}
	stored, err := sv.config.Store.MatchesByKey(ctx, keys)
	if err != nil {
		return nil, err
	}
	readable, _ := v.NamespacesWith(skill.AllNamespaces, skill.Reader) // It cannot fail for an auditor.
	memberships, err := sv.config.Store.Memberships(ctx, readable, keys)
	if err != nil {
		return nil, err
	}
	sets := map[store.SkillRevision][]string{}
	for _, m := range memberships {
		sets[m.SkillRevision] = append(sets[m.SkillRevision], v.Namespace(m.SetNamespaceID).Name+"."+m.SetName)
	}
	listed := make([]Listed, len(results))
	for i, r := range results {
		named := slices.Compact(slices.Sorted(slices.Values(sets[keys[i]])))
		l := Listed{
			Namespace: v.Namespace(r.NamespaceID).Name, Name: r.Name, Number: r.Number, Accepted: accepted(r.Holds),
			Sets: named[:min(len(named), maxNamed)], MoreSets: max(0, len(named)-maxNamed), namespaceID: r.NamespaceID,
		}
		var today *skill.Revision
		// What has become of a skill that has moved away is its new namespace's to tell.
		if s, rev := stored[i].Skill, stored[i].Revision; s != nil && s.NamespaceID == r.NamespaceID && rev != nil {
			today, l.Default = rev, s.DefaultNumber == r.Number && s.DeletedAt == nil
		}
		for _, h := range r.Holds {
			l.Findings = append(l.Findings, Finding{findingOf(h, today), h.AcceptedBy})
		}
		listed[i] = l
	}
	return listed, nil
}

// findingOf returns a hold's finding as it stands today, or says what has become of it. The revision is nil if it has gone.
func findingOf(h store.Hold, rev *skill.Revision) skill.Finding {
	gone := skill.Finding{Number: h.Number, Rule: h.Rule, Message: "since this rescan, the revision has been moved, purged or erased"}
	if h.Rule == unreadable.Rule {
		return unreadable
	} else if rev == nil || rev.PurgedAt != nil {
		return gone
	}
	if f := rev.Finding(h.Number); f != nil && f.Rule == h.Rule {
		return *f
	}
	// A check's failure takes the place of its absence, under a new number.
	if i := slices.IndexFunc(rev.Findings, func(f skill.Finding) bool { return f.Rule == h.Rule }); i >= 0 {
		return rev.Findings[i]
	}
	gone.Message = "since this rescan, the revision has met this requirement"
	return gone
}
