package install

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// sidesOf returns the two texts of a file in which git has marked conflicts, and the
// line of the first marker, which is 0 if there is none.
func sidesOf(text string) (ours, theirs string, line int) {
	if !strings.ContainsAny(text, "<|=>") { // The hook reads a lock file for every prompt.
		return text, text, 0
	}
	var sides [2]strings.Builder
	takes := [2]bool{true, true}
	for i, l := range slices.Collect(strings.Lines(text)) {
		marker := map[string][2]bool{"<<<<<<<": {true, false}, "|||||||": {}, "=======": {false, true}, ">>>>>>>": {true, true}}
		if next, isMarker := marker[l[:min(7, len(l))]]; isMarker {
			if takes = next; line == 0 {
				line = i + 1
			}
			continue
		}
		for side := range sides {
			if takes[side] {
				sides[side].WriteString(l)
			}
		}
	}
	if takes != [2]bool{true, true} { // A conflict that never ends has no sides.
		return "", "", line
	}
	return sides[0].String(), sides[1].String(), line
}

// join reads both sides of a conflict as one lock file. Where both have a skill by the
// same ref, the later revision wins. Any other difference is for the user to settle.
func join(path, ours, theirs string, line int) (*lock, error) {
	unsettled := func(what string) error {
		return fault.Errorf(fault.ErrInvalid, "%s:%d: a merge left a conflict, and %s; "+
			"keep one side with git checkout --ours %[1]s (or --theirs), "+
			"then install or sync what the other had", path, line, what)
	}
	l, other := new(lock), new(lock)
	if json.Unmarshal([]byte(ours), l) != nil || json.Unmarshal([]byte(theirs), other) != nil {
		return nil, unsettled("its sides cannot be read")
	}
	if l.Version, l.merged = max(l.Version, other.Version), true; l.Skills == nil {
		l.Skills = map[string]Entry{}
	}
	for name, e := range other.Skills {
		mine, both := l.Skills[name]
		sameSource := mine.Registry == e.Registry && mine.Namespace == e.Namespace && mine.holder() == e.holder()
		if both && (!sameSource || mine.Ref != e.Ref || !slices.Equal(mine.Agents, e.Agents)) {
			return nil, unsettled("its sides ask for " + e.Ref + " in different ways")
		}
		if e.Revision == mine.Revision && e.Digest != mine.Digest {
			return nil, unsettled("its sides have different files for one revision of " + name)
		}
		if e.Revision > mine.Revision {
			l.Skills[name] = e
		}
	}
	for _, sub := range other.Sets {
		if i := slices.IndexFunc(l.Sets, func(s Subscription) bool { return sameSet(s.Scope, sub.Scope) }); i < 0 {
			l.Sets = append(l.Sets, sub)
		} else if mine := l.Sets[i]; !mine.asksAs(sub) || mine.Created != "" && sub.Created != "" && mine.Created != sub.Created {
			return nil, unsettled("its sides subscribe to " + sub.Scope + " in different ways")
		}
	}
	return l, nil
}
