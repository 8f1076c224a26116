package sources

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Reviews, rollbacks and withdrawals happen between syncs. This file works out, when a
// source is read, what has become of the skills of its last sync.

const reasonDropped = "the source no longer brings it"

// updateStates brings the source's counts up to date, and its report too if that has been read.
func (s *Source) updateStates(ctx context.Context, q *store.Queries) error {
	followed, err := q.FollowedSkills(ctx, s.ID)
	if err != nil || len(followed) == 0 {
		return err
	}
	states := make([]Reported, len(followed))
	for i, f := range followed {
		switch {
		case f.Moved:
			states[i] = Reported{Path: f.Path, Name: f.Name, Outcome: skill.OutcomeRenamed, Reason: "it has moved to another namespace"}
		case f.Digest == "":
			states[i] = s.stateOfDropped(f)
		default:
			states[i] = s.stateOfBrought(f)
		}
		s.Counts[f.Outcome]--
		s.Counts[states[i].Outcome]++
	}
	maps.DeleteFunc(s.Counts, func(_ string, n int) bool { return n == 0 })
	if !s.Report.Started.IsZero() {
		s.Report.showStates(followed, states)
	}
	return nil
}

// stateOfBrought returns the state of a skill that the source has.
func (s *Source) stateOfBrought(f store.FollowedSkill) Reported {
	is := func(outcome, reason string) Reported {
		return Reported{Path: f.Path, Name: f.Name, Outcome: outcome, Revision: f.Number, Reason: reason}
	}
	// gone is for files that have no revision to show.
	gone := func(outcome, reason string) Reported {
		return Reported{Path: f.Path, Name: f.Name, Outcome: outcome, Reason: reason}
	}
	asked := f.Request != nil && f.Request.Digest == f.Digest
	fromElsewhere := f.DefaultNumber > f.Number && f.DefaultImportSource != s.importSource()
	switch {
	case f.Purged:
		return is(skill.OutcomePurged, served(f))
	case f.Number == 0:
		return gone(skill.OutcomeDeleted, "its revision was deleted or turned down, and has been erased; "+served(f))
	case f.State == "":
		return gone(skill.OutcomeDeleted, "the skill was deleted, and its files have not changed since")
	case !f.OfLiveSkill:
		return gone(skill.OutcomeReplaced, "the skill was deleted, and another has its name; "+served(f))
	case f.Deleted:
		return gone(skill.OutcomeDeleted, fmt.Sprintf("revision %d was deleted; %s", f.Number, served(f)))
	case f.Status == skill.Pending:
		return is(skill.OutcomePending, f.StatusReason)
	case f.Status != skill.Available: // The other statuses are outcomes of the same names.
		return is(string(f.Status), joinReasons(f.StatusReason, served(f)))
	case asked && f.Request.Waits():
		return is(skill.OutcomePending, askedFor(f.Request)+" waits for review")
	case asked:
		return is(skill.OutcomeRejected, askedFor(f.Request)+" was rejected; "+served(f))
	case !f.State.Served():
		return is(string(f.State), served(f))
	case fromElsewhere:
		return is(skill.OutcomeReplaced, served(f)+", by "+f.DefaultAuthor)
	case f.DefaultNumber != f.Number:
		return is(skill.OutcomeRolledBack, served(f))
	case f.Pruned && f.State == skill.Deprecated:
		return is(skill.OutcomeDeprecated, "it was dropped earlier, and has not been brought back")
	case f.Renamed && f.Outcome == skill.OutcomePending:
		return is(skill.OutcomeRenamed, "")
	case f.Returns:
		return is(skill.OutcomeRestored, "")
	case f.Outcome == skill.OutcomePending:
		return is(skill.OutcomePublished, "")
	}
	return is(f.Outcome, "")
}

func askedFor(request *skill.Request) string {
	if request.Kind == skill.Rename {
		return "the rename"
	}
	return "the return to these files"
}

// stateOfDropped returns the state of a skill that the source has lost.
func (s *Source) stateOfDropped(f store.FollowedSkill) Reported {
	state := Reported{Name: f.Name, Reason: reasonDropped}
	asked := f.Request != nil && f.Request.Kind == skill.Removal && f.Request.ImportSource == s.importSource()
	switch {
	case f.State == "":
		state.Outcome = skill.OutcomeDeleted
	case f.OtherOwner != "":
		state.Outcome, state.Reason = skill.OutcomeReplaced, fmt.Sprintf("its name has passed to source %q", f.OtherOwner)
	case asked && f.Request.Waits():
		state.Outcome, state.Revision, state.Reason = skill.OutcomePending, f.RequestNumber, "its removal waits for review"
	case asked:
		state.Outcome, state.Revision, state.Reason = skill.OutcomeRejected, f.RequestNumber, "its removal was rejected; "+served(f)
	case f.State != skill.Active: // The other states are outcomes of the same names.
		state.Outcome = string(f.State)
	case f.DefaultNumber != 0 && f.DefaultImportSource != s.importSource():
		state.Outcome, state.Reason = skill.OutcomeReplaced, served(f)+", by "+f.DefaultAuthor
	default:
		state.Outcome, state.Reason = skill.OutcomeKept, reasonDropped+", but it is active; "+served(f)
	}
	return state
}

// served says what agents get of a skill.
func served(f store.FollowedSkill) string {
	if number := (skill.Serving{State: f.State, Current: f.DefaultNumber}).ByName(); number != 0 {
		return fmt.Sprint("agents get revision ", number)
	}
	return "agents get nothing"
}

// joinReasons joins two reasons, either of which may be empty. It gives the same one once.
func joinReasons(first, second string) string {
	switch {
	case first == "" || first == second:
		return second
	case second == "":
		return first
	}
	return first + "; " + second
}

// showStates puts the present state of each followed skill in the place of the sync's line for it.
func (r *Report) showStates(followed []store.FollowedSkill, states []Reported) {
	type key struct{ name, path, outcome string }
	places := make(map[key]int, len(r.Skills))
	for i, line := range r.Skills {
		places[key{line.Name, line.Path, line.Outcome}] = i
	}
	for i, f := range followed {
		state := states[i]
		at, listed := places[key{f.Name, f.Path, f.Outcome}]
		if listed && r.Skills[at].Reason != reasonDropped {
			state.Reason = joinReasons(state.Reason, r.Skills[at].Reason) // What the sync said of the files still holds.
		}
		state.Reason = text.Brief(state.Reason, maxReason)
		if listed {
			r.Skills[at] = state
			continue
		}
		if f.Outcome != skill.OutcomeUnchanged {
			r.Omitted-- // The sync had no room for its line.
		}
		r.Skills = append(r.Skills, state)
	}
	r.Skills = slices.DeleteFunc(r.Skills, Reported.needsNoWord)
	sortByUrgency(r.Skills)
	if len(r.Skills) > maxReported {
		r.Omitted, r.Skills = r.Omitted+len(r.Skills)-maxReported, r.Skills[:maxReported]
	}
}
