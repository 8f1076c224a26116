package sets

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// The tables say how a revision stands today. This file learns from the audit log how it stood at other times.

// statusAfter is the status that an action gives a revision. A publish names its own.
var statusAfter = map[string]skill.Status{
	"revision.approve": skill.Available, "revision.release": skill.Available, "revision.restore": skill.Available,
	"revision.yank": skill.Yanked, "revision.quarantine": skill.Quarantined,
	"revision.reject": skill.Rejected, "revision.supersede": skill.Superseded,
}

var storyActions = slices.AppendSeq([]string{
	"skill.publish", "skill.propose", "skill.update", "skill.rename", "skill.delete", "skill.undelete",
	"revision.purge", "revision.delete", "revision.undelete", "revision.describe", "finding.waive", "check.passed", "check.failed",
}, maps.Keys(statusAfter))

// story is all that is stored of a member.
type story struct {
	// skill and revision are nil once they have been erased.
	skill    *skill.Skill
	revision *skill.Revision
	// events are about the revision, or its skill as a whole, under any name. They are oldest first.
	events []skill.AuditEvent
}

// stories returns the story of each member, in order.
func stories(ctx context.Context, q *store.Queries, members []store.PastMember) ([]story, error) {
	all, err := storedParts(ctx, q, members)
	if err != nil {
		return nil, err
	}
	subjects, err := subjectsOf(ctx, q, members, all)
	if err != nil {
		return nil, err
	}
	events, err := q.EventsAbout(ctx, distinct(slices.Concat(subjects...)), storyActions)
	if err != nil {
		return nil, err
	}
	about := map[store.Subject][]skill.AuditEvent{}
	for _, e := range events {
		subject := store.Subject{Address: addressOf(e), Number: e.Revision}
		about[subject] = append(about[subject], e)
	}
	for i, m := range members {
		var nearby []skill.AuditEvent
		for _, subject := range subjects[i] {
			nearby = append(nearby, about[subject]...)
		}
		if s := all[i].skill; s != nil { // A proposal that had its name earlier can have been erased with no event.
			nearby = slices.DeleteFunc(nearby, func(e skill.AuditEvent) bool { return e.Time.Before(s.CreatedAt) })
		}
		slices.SortFunc(nearby, func(a, b skill.AuditEvent) int { return cmp.Compare(a.Position, b.Position) })
		all[i].events = ownEvents(nearby, m.Digest)
	}
	return all, nil
}

// storedParts returns stories without their events.
func storedParts(ctx context.Context, q *store.Queries, members []store.PastMember) ([]story, error) {
	keys := make([]store.SkillRevision, len(members))
	for i, m := range members {
		keys[i] = store.SkillRevision{SkillID: m.SkillID, Number: m.Number}
	}
	matches, err := q.MatchesByKey(ctx, keys)
	all := make([]story, len(matches))
	for i, m := range matches {
		all[i] = story{skill: m.Skill, revision: m.Revision}
	}
	return all, err
}

// subjectsOf returns, for each member, its revision and its skill under every name that it may have had.
func subjectsOf(ctx context.Context, q *store.Queries, members []store.PastMember, stored []story) (all [][]store.Subject, err error) {
	var erased []skill.Address
	for i, m := range members {
		if stored[i].skill == nil {
			erased = append(erased, skill.Address{NamespaceID: m.NamespaceID, Name: m.Name})
		}
	}
	var logged map[skill.Address][]skill.Address
	if len(erased) > 0 {
		if logged, err = q.LoggedNames(ctx, erased); err != nil {
			return nil, err
		}
	}
	for i, m := range members {
		names := []skill.Address{{NamespaceID: m.NamespaceID, Name: m.Name}}
		if s := stored[i].skill; s == nil {
			names = append(names, logged[names[0]]...)
		} else {
			for _, f := range s.FormerNames {
				names = append(names, f.Address, f.Next)
			}
		}
		var subjects []store.Subject
		for _, name := range distinct(names) {
			subjects = append(subjects, store.Subject{Address: name}, store.Subject{Address: name, Number: m.Number})
		}
		all = append(all, subjects)
	}
	return all, nil
}

func distinct[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

func addressOf(e skill.AuditEvent) skill.Address {
	return skill.Address{NamespaceID: e.NamespaceID, Name: e.Skill}
}

// life is one skill, as far as the log has been read.
type life struct {
	at     skill.Address
	uid    string
	events []skill.AuditEvent
}

// ownEvents picks out the events of the skill whose revision has a digest. The log goes by
// names, and other skills can have had the same ones before or after it.
func ownEvents(events []skill.AuditEvent, digest string) []skill.AuditEvent {
	var own *life
	live, deleted, moving := map[skill.Address]*life{}, map[skill.Address][]*life{}, map[string]*life{}
	take := func(at skill.Address) *life {
		l := cmp.Or(live[at], &life{})
		delete(live, at)
		return l
	}
	for _, e := range events {
		var l *life
		at, uid := addressOf(e), e.Details["uid"]
		switch {
		case e.Revision != 0:
			if own == nil && e.Details["digest"] == digest {
				own = take(at)
				own.at, live[at] = at, own
			}
			// A name gives out each number once, so this holds for a deleted skill too.
			if own != nil && own.at == at {
				own.events = append(own.events, e)
			}
			continue
		case e.Action == "skill.delete":
			l = take(at)
			l.uid, deleted[at] = uid, append(deleted[at], l)
		case e.Action == "skill.undelete" && len(deleted[at]) > 0:
			i := slices.IndexFunc(deleted[at], func(l *life) bool { return uid != "" && l.uid == uid })
			if i < 0 { // Earlier releases logged no uid. The last to be deleted is the default.
				i = len(deleted[at]) - 1
			}
			l = deleted[at][i]
			live[at], deleted[at] = l, slices.Delete(deleted[at], i, i+1)
		case e.Action != "skill.rename":
			l = take(at)
			live[at] = l
		case e.Details["to"] != "": // A move has an event in each namespace.
			l = take(at)
			moving[uid] = l
		default:
			l = cmp.Or(moving[uid], take(skill.Address{NamespaceID: e.NamespaceID, Name: e.Details["from"]}))
			live[at], moving[uid] = l, nil
		}
		l.at, l.events = at, append(l.events, e)
	}
	if own == nil {
		return nil
	}
	return own.events
}

// verdicts returns all that the revision has been given, oldest first. Its row keeps only the latest
// ones, and the log lacks those that came with its files when it was published.
func (st story) verdicts() (all []skill.Verdict) {
	var kept []skill.Verdict
	if st.revision != nil {
		kept = st.revision.Checks
	}
	for _, e := range st.events {
		v := skill.Verdict{Check: e.Details["check"], Passed: e.Action == "check.passed", Reporter: e.Principal, Time: e.Time}
		isKept := func(k skill.Verdict) bool { return k.Check == v.Check && !k.Time.After(v.Time) }
		if (v.Passed || e.Action == "check.failed") && !slices.ContainsFunc(kept, isKept) {
			all = append(all, v)
		}
	}
	all = append(all, kept...)
	slices.SortStableFunc(all, func(a, b skill.Verdict) int { return a.Time.Compare(b.Time) })
	return all
}

// standing is what decides whether a set serves a member.
type standing struct {
	status                                skill.Status
	state                                 skill.State
	purged, revisionDeleted, skillDeleted bool
}

func (s *standing) apply(e skill.AuditEvent) {
	switch e.Action {
	case "skill.publish", "skill.propose":
		s.status = skill.Status(e.Details["status"])
	case "skill.update":
		s.state = skill.State(e.Details["state"])
	case "skill.delete", "skill.undelete":
		s.skillDeleted = e.Action == "skill.delete"
	case "revision.delete", "revision.undelete":
		s.revisionDeleted = e.Action == "revision.delete"
	case "revision.purge":
		s.purged = true
	default:
		s.status = cmp.Or(statusAfter[e.Action], s.status)
	}
}

// leftOut is what [store.Member].LeftOut would have been.
func (s *standing) leftOut() string {
	switch {
	case s.purged:
		return skill.Purged
	case s.status != skill.Available && s.status != skill.Yanked:
		return string(s.status)
	case s.revisionDeleted || s.skillDeleted:
		return "deleted"
	case !s.state.Served():
		return string(s.state)
	}
	return ""
}

// Absence is a time during which a set left a member out.
type Absence struct {
	Period
	// Reason is a word such as "quarantined".
	Reason string
}

// during says whether the member was served at any time of a period, whether it was served
// although yanked, and when it was left out.
func (st story) during(p Period) (served, yanked bool, absences []Absence) {
	now, since := standing{status: skill.Available, state: skill.Active}, p.Start
	stoodUntil := func(end time.Time) {
		switch reason, last := now.leftOut(), len(absences)-1; {
		case reason == "":
			served, yanked = true, yanked || now.status == skill.Yanked
		case last >= 0 && absences[last].Reason == reason && absences[last].End.Equal(since):
			absences[last].End = end
		default:
			absences = append(absences, Absence{Period{since, end}, reason})
		}
		since = end
	}
	for _, e := range st.events {
		if e.Time.After(p.End) {
			break
		}
		if e.Time.After(since) {
			stoodUntil(e.Time)
		}
		now.apply(e)
	}
	stoodUntil(p.End)
	return served, yanked, absences
}
