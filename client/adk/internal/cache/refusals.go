package cache

import (
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/skillreg/skillreg/client"
)

// maxEvents bounds a journal. A refusal is at most two events.
const maxEvents = 2048

// refusalReasons has the codes by which the registry refuses, and what a model is told of each
// during an outage. The registry's own words are not kept: every caller reads the journal, so
// no token can seal it, and whoever could edit it would be writing to the model.
var refusalReasons = map[codes.Code]string{
	codes.Unauthenticated:    "the registry refused the token",
	codes.PermissionDenied:   "the registry denied access",
	codes.NotFound:           "the registry no longer has it",
	codes.FailedPrecondition: "the registry no longer serves it",
	codes.InvalidArgument:    "the registry refused its name",
}

// Refused reports whether the registry answered with a refusal, as opposed to not answering.
func Refused(err error) bool { return refusalReasons[status.Code(err)] != "" }

func refusesToken(err error) bool {
	return status.Code(err) == codes.Unauthenticated || status.Code(err) == codes.PermissionDenied
}

// event is a refusal of the slots in a reach, or with the code OK, the lifting of one.
type event struct {
	Number int
	Reach  reach
	Code   codes.Code
}

func (e event) lifts() bool { return e.Code == codes.OK }

func anyCovers(events []event, s slot) bool {
	return slices.ContainsFunc(events, func(e event) bool { return e.Reach.covers(s) })
}

// reaches says which slots the refusal of one puts in doubt.
//
// A name or a tag is refused both when its revision is recalled and when it has only moved on, so
// that refusal reaches no further. A pin has a reach of its own beside any wider one, which stands
// when another revision's success lifts that.
func reaches(refusal error, asked slot) []reach {
	own, skill := asked.reach(oneAddress), asked.reach(wholeSkill)
	switch reason := client.Reason(refusal); {
	case refusesToken(refusal) && asked.numbered():
		return []reach{own, asked.reach(wholeCaller)}
	case refusesToken(refusal):
		return []reach{asked.reach(wholeCaller)}
	case !asked.numbered():
		return []reach{own}
	case reason == "QUARANTINED" || reason == "PURGED":
		return []reach{own.forEveryCaller()}
	case reason == "NOT_SERVED":
		return []reach{own.forEveryCaller(), skill.forEveryCaller()}
	case reason == "SKILL_NOT_FOUND" || reason == "NAMESPACE_NOT_FOUND": // It may be hidden from this caller alone.
		return []reach{own, skill}
	default:
		return []reach{own}
	}
}

// journal holds the latest events, oldest first.
type journal struct {
	// ID tells a journal on disk from one that was begun in its place.
	ID string
	// Last is the number of the newest event, and Forgotten that of the newest which was lost.
	Last, Forgotten int
	Events          []event
}

func (j *journal) add(e event) {
	j.Last++
	e.Number = j.Last
	j.Events = slices.DeleteFunc(j.Events, func(old event) bool { return old.Reach == e.Reach && old.lifts() == e.lifts() })
	if j.Events = append(j.Events, e); len(j.Events) > maxEvents {
		j.Forgotten, j.Events = max(j.Forgotten, j.Events[0].Number), j.Events[1:]
	}
}

// standing returns the refusals of any of the slots that have not been lifted.
func (j *journal) standing(slots ...slot) []event {
	var found []event
	for _, e := range j.Events {
		if e.lifts() {
			found = slices.DeleteFunc(found, func(old event) bool { return old.Reach == e.Reach })
		} else if slices.ContainsFunc(slots, e.Reach.covers) {
			found = append(found, e)
		}
	}
	return found
}

// refusedSince reports whether any of the slots may have been refused after the event with a number.
func (j *journal) refusedSince(number int, slots ...slot) bool {
	return j.Forgotten > number || slices.ContainsFunc(j.Events, func(e event) bool {
		return e.Number > number && !e.lifts() && slices.ContainsFunc(slots, e.Reach.covers)
	})
}
