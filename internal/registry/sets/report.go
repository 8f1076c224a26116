package sets

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// This file answers an auditor: what did a set serve at some time, and who allowed it?

const (
	maxReportedVersions = 500
	// clockSkew is how far ahead of the database's clock a caller's "now" may be.
	clockSkew = time.Minute
)

// Period is a stretch of time with both its ends. They are equal for a moment.
type Period struct{ Start, End time.Time }

// IsMoment reports whether the period has no length.
func (p Period) IsMoment() bool { return p.Start.Equal(p.End) }

// within returns the part of p from start until just before end, which may be nil.
func (p Period) within(start time.Time, end *time.Time) Period {
	if start.After(p.Start) {
		p.Start = start
	}
	if end != nil && !end.After(p.End) {
		p.End = end.Add(-time.Microsecond)
	}
	return p
}

// PastVersion is a version, with the time during which it was the current one.
type PastVersion = store.PastVersion

// Report is one page of what a set served during a period. Only the first page has Versions and Notes.
type Report struct {
	Namespace, Name string
	Period
	// Versions were current at some time of the period. They are newest first.
	Versions []PastVersion
	// Notes say what the report lacks.
	Notes []skill.Warning
	page.Listing[ReportedMember]
}

func (r *Report) note(code, format string, args ...any) {
	r.Notes = append(r.Notes, skill.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}

// inquiry is a report that is being made.
type inquiry struct {
	*access.Viewer
	Report
	q     *store.Queries
	setID int64
	// first and last are the versions that were current during the period. If none was, first is the greater.
	first, last int
}

// Report says what a set served at a time, and who allowed it. at is an RFC 3339 time, or a date,
// which means all of that UTC day. Without it, the time is now or, for a ref such as "prod@3",
// all the while that version was current. The set may have been deleted since.
func (sv *Service) Report(ctx context.Context, c access.Caller, namespace, ref, at string, pageReq page.Request) (*Report, error) {
	v, ns, err := sv.config.Access.Authorize(ctx, c, namespace, skill.Auditor)
	if err != nil {
		return nil, err
	}
	scope, err := skill.ParseScope(namespace + "." + ref)
	if err != nil {
		return nil, err
	}
	identity := []any{"set report", ns.ID, scope, at}
	// Each page's token has the time of the first page, so that all of them describe one period.
	after, err := sv.config.Pages.Open(pageReq.Token, fmt.Sprintln(identity...))
	if err != nil {
		return nil, err
	}
	now := time.UnixMicro(after.ID)
	if pageReq.Token == "" {
		if now, err = sv.config.Store.Now(ctx); err != nil {
			return nil, err
		}
	}
	in := &inquiry{Viewer: v, Report: Report{Namespace: ns.Name, Name: scope.Set}}
	list := page.List[ReportedMember]{
		Identity: identity,
		Fetch:    func(after page.Cursor, limit int) ([]ReportedMember, error) { return in.members(ctx, after, limit) },
		Key: func(m ReportedMember) page.Cursor {
			return page.Cursor{ID: now.UnixMicro(), Name: m.Name + " " + strconv.Itoa(m.since)}
		},
		Keep: func(m ReportedMember) bool { return !m.hidden },
		Size: ReportedMember.size,
	}
	err = sv.reading.Do(ctx, v.ShareKey, func() error {
		return sv.config.Store.InSnapshot(ctx, func(q *store.Queries) (err error) {
			if in.q = q; pageReq.Token == "" {
				err = in.open(ctx, ns, scope, at, now)
			} else {
				err = in.locate(ctx, ns, scope, at, now)
			}
			if err == nil {
				in.Listing, err = list.Page(sv.config.Pages, pageReq)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	size := list.SizeOf(in.Items)
	for _, version := range in.Versions {
		size += MemberBytes + len(version.Message)
	}
	return &in.Report, budget.HoldReply(ctx, v.ShareKey, size)
}

// periodOf parses the time that a report is asked for.
func periodOf(at string, now time.Time) (p Period, err error) {
	if at == "" {
		return Period{now, now}, nil
	}
	if p.Start, err = time.Parse(time.DateOnly, at); err == nil {
		p.End = p.Start.AddDate(0, 0, 1).Add(-time.Microsecond)
	} else if p.Start, err = time.Parse(time.RFC3339, at); err == nil {
		p.Start = p.Start.Truncate(time.Microsecond) // The database keeps no more.
		p.End = p.Start
	}
	switch {
	case err != nil || p.Start.Year() < 1970:
		return p, fault.Errorf(fault.ErrInvalid,
			"%.40q is neither a UTC date such as 2030-01-31, nor a time such as 2030-01-31T09:00:00Z", at)
	case p.Start.After(now.Add(clockSkew)):
		return p, fault.Errorf(fault.ErrInvalid, "%s is still to come; it is now %s", at, stamp(now))
	case p.Start.After(now):
		return Period{now, now}, nil
	case p.End.After(now):
		p.End = now
	}
	return p, nil
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// locate finds the set, the period and its versions.
func (in *inquiry) locate(ctx context.Context, ns *skill.Namespace, scope skill.Scope, at string, now time.Time) (err error) {
	if in.setID, err = in.q.SetID(ctx, ns.ID, scope.Set); errors.Is(err, store.ErrNoRow) {
		return skill.ErrNoSet(ns.Name, scope.Set)
	} else if err != nil {
		return err
	}
	if scope.Version != 0 {
		if at != "" {
			return fault.InField("at", fault.Errorf(fault.ErrInvalid, "give a version or a time, not both"))
		}
		v, err := in.version(ctx, scope.Version)
		if v != nil {
			in.first, in.last, in.Period = v.Number, v.Number, Period{End: now}.within(v.CreatedAt, v.EndedAt)
		} else if err == nil {
			err = fault.Errorf(fault.ErrNotFound, "set %s has no version %d", scope.Current(), scope.Version).Because("SET_NOT_FOUND")
		}
		return err
	}
	if in.Period, err = periodOf(at, now); err != nil {
		return fault.InField("at", err)
	}
	if in.first, err = in.q.LastVersionBy(ctx, in.setID, in.Start); err != nil {
		return err
	}
	if in.last, err = in.q.LastVersionBy(ctx, in.setID, in.End); err != nil {
		return err
	}
	v, err := in.version(ctx, in.first)
	if v == nil || v.EndedAt != nil && !v.EndedAt.After(in.Start) { // There was no such set when the period began.
		in.first++
	}
	return err
}

// version returns nil if the set has had no version of that number.
func (in *inquiry) version(ctx context.Context, number int) (*PastVersion, error) {
	found, err := in.q.PastVersions(ctx, in.setID, number, number, 1)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// open is locate for the first page, which also has the versions and the notes.
func (in *inquiry) open(ctx context.Context, ns *skill.Namespace, scope skill.Scope, at string, now time.Time) (err error) {
	if err := in.locate(ctx, ns, scope, at, now); err != nil {
		return err
	}
	if in.first > in.last {
		return in.noteNoSet(ctx)
	}
	if in.Versions, err = in.q.PastVersions(ctx, in.setID, in.first, in.last, maxReportedVersions); err != nil {
		return err
	}
	if earlier := in.last - in.first + 1 - maxReportedVersions; earlier > 0 {
		in.note("more-versions", "versions %d to %d were also current in this time; their members are listed, "+
			"and a report on an earlier time describes them", in.first, in.first+earlier-1)
	}
	in.noteDeletions()
	kinds, err := in.q.MemberKinds(ctx, in.setID, in.first, in.last)
	for _, m := range kinds {
		if in.hides(m) {
			in.note("hidden-members", "this report is not whole: some members are of other namespaces, "+
				"in which the token may not read them; ask someone who may audit every namespace that the set draws on")
			break
		}
	}
	return err
}

func (in *inquiry) noteNoSet(ctx context.Context) error {
	before, err := in.version(ctx, in.last)
	if before != nil && before.DeletedAt != nil {
		in.note("no-set", "there was no such set then: it had been deleted at %s, and a report on an earlier time has its members",
			stamp(*before.DeletedAt))
		return nil
	}
	if err != nil {
		return err
	}
	next, err := in.version(ctx, in.last+1)
	if next != nil {
		in.note("no-set", "there was no such set then: it was made at %s", stamp(next.CreatedAt))
	} else {
		in.note("no-set", "nothing is stored of what the set was then")
	}
	return err
}

func (in *inquiry) noteDeletions() {
	var noted time.Time
	for _, v := range in.Versions {
		if v.DeletedAt == nil || v.DeletedAt.Equal(noted) {
			continue
		}
		if noted = *v.DeletedAt; v.HasMembers {
			in.note("set-deleted", "the set that had version %d was deleted at %s", v.Number, stamp(noted))
		} else {
			in.note("members-unknown", "the set that had version %d was deleted at %s, by a release that kept no members, "+
				"so they are no longer known; the audit log's set events name some of them", v.Number, stamp(noted))
		}
	}
}

// hides is the rule of [readable], with a deleted member shown to auditors too.
func (in *inquiry) hides(m store.PastMember) bool {
	// Whoever audits everywhere also sees the members of a namespace that has been deleted.
	return !in.HasEverywhere(skill.Auditor) && (!in.ReadsMembersOf(m.NamespaceID) || m.Deleted && !in.Has(m.NamespaceID, skill.Auditor))
}

func (in *inquiry) members(ctx context.Context, after page.Cursor, limit int) ([]ReportedMember, error) {
	if in.first > in.last {
		return nil, nil
	}
	name, digits, _ := strings.Cut(after.Name, " ")
	since, _ := strconv.Atoi(digits) // The first page has none.
	members, err := in.q.PastMembers(ctx, in.setID, in.first, in.last, store.PastMember{Name: name, Since: since}, limit)
	if err != nil {
		return nil, err
	}
	namespaces := make([]int64, len(members))
	for i, m := range members {
		namespaces[i] = m.NamespaceID
	}
	signers, err := in.q.SignersBetween(ctx, namespaces, in.Start, in.End)
	if err != nil {
		return nil, err
	}
	all, err := stories(ctx, in.q, members)
	reported := make([]ReportedMember, len(all))
	for i, st := range all {
		reported[i] = in.describe(members[i], st, signers)
	}
	return reported, err
}
