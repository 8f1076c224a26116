package skill

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/text"
)

// This file has the one answer to "what do agents get?", and its wording. The console's pages,
// notices and previews and skillctl all show it. "Agents" are callers with the role reader.

// Serving says what agents get of a skill by each way of asking: by its name alone, by
// one of its tags, and through each set that has it.
type Serving struct {
	// Name is the skill's.
	Name string
	// Through is the set that the skill was asked for through, if any. Current is then its member.
	Through string
	// State is the state that was asked for, and so is active even where there is nothing to serve.
	State State
	// Current is the number of the revision that the name alone means, or 0.
	Current int
	// Withdrawn is, where there is none, its newest revision that is yanked or quarantined, if any.
	Withdrawn Way
	// Unreleased is true if none of its revisions has got past review.
	Unreleased bool
	// Included is then the included namespace, if any, whose skill of the same name agents still get.
	Included string
	// Tags and Sets are in order of name. MoreSets counts the sets that did not fit.
	Tags, Sets []Way
	MoreSets   int
}

// Way is a tag or a set, with the revision that it has.
type Way struct {
	// Name is "refunds@stable" for a tag, and "payments.prod" for a set.
	Name     string
	Revision int
	// Standing is that revision's.
	Standing Status
	// OldName is set where a set has the skill under a name that it has since left, by which agents must ask.
	OldName string
	// Follows is true for a set that chooses its members again after each change.
	Follows bool
}

// WithdrawnFirst puts first the ways whose revision is withdrawn, so that a list which is cut short keeps them.
func WithdrawnFirst(ways []Way) []Way {
	withdrawn := slices.DeleteFunc(slices.Clone(ways), func(w Way) bool { return w.Standing == Available })
	return append(withdrawn, slices.DeleteFunc(slices.Clone(ways), func(w Way) bool { return w.Standing != Available })...)
}

// Loads reports whether agents can load a revision that has this standing, of a skill in this state.
func Loads(state State, standing Status) bool {
	return state.Served() && (standing == Available || standing == Yanked)
}

// ByName returns the revision that agents get when they ask by name alone, or 0 for none.
func (s Serving) ByName() int { return s.By(Way{Revision: s.Current, Standing: Available}) }

// By returns the revision that agents get by a tag or through a set, or 0 for none.
func (s Serving) By(w Way) int {
	if !Loads(s.State, w.Standing) {
		return 0
	}
	return w.Revision
}

// Alone returns the answer for the skill's name alone, without its tags and sets.
func (s Serving) Alone() Serving {
	s.Tags, s.Sets, s.MoreSets = nil, nil, 0
	return s
}

// Now says in a few sentences what agents get.
func (s Serving) Now() string { return s.describe(present) }

// Would is [Serving.Now] for a preview of a change.
func (s Serving) Would() string { return s.describe(conditional) }

// DescribeTagging says that a tag now has a revision. was is the one that it had, or 0.
func DescribeTagging(tag Ref, was, now int) string {
	switch was {
	case 0:
		return fmt.Sprintf("The new tag %s is revision %d.", tag, now)
	case now:
		return fmt.Sprintf("The tag %s was revision %d already.", tag, now)
	}
	return fmt.Sprintf("The tag %s has moved from revision %d to revision %d.", tag, was, now)
}

// DescribeReturn says that a publish of an earlier revision's files has made it current, or in a preview
// that it would. was is the revision that was current, or 0.
func DescribeReturn(was, now int, preview bool) string {
	switch {
	case now < was && preview:
		return fmt.Sprintf("Publishing them rolls the skill back from revision %d to revision %d.", was, now)
	case now < was:
		return fmt.Sprintf("The skill is rolled back from revision %d to revision %d.", was, now)
	case preview:
		return fmt.Sprintf("Publishing them makes revision %d current.", now)
	}
	return fmt.Sprintf("Revision %d is now current.", now)
}

// tense has the forms of the verbs for what agents get. The reasons stay in the present
// tense, since a change leaves most of them as they are.
type tense struct{ get, gives, give string }

var (
	present     = tense{"get", "gives", "give"}
	conditional = tense{"would get", "would give", "would give"}
)

// A description has at most so many sentences on tags and on sets, and so many names in each.
const maxSentences, maxNamedWays = 4, 5

func (s Serving) describe(t tense) string {
	if s.Included != "" {
		return fmt.Sprintf("Agents that ask for %s %s the skill of the included namespace %s, "+
			"because no revision of this one has been approved.", s.Name, t.get, s.Included)
	}
	if !s.State.Served() {
		said := fmt.Sprintf("Agents %s nothing while the skill %s is %s.", t.get, s.Name, s.State.Predicate())
		if s.State == Decommissioned {
			said = fmt.Sprintf("Agents %s nothing once the skill %s is decommissioned.", t.get, s.Name)
		}
		if len(s.Sets) > 0 {
			said += fmt.Sprintf(" %s %s nothing.", named("set", s.Sets, s.MoreSets), agreeing(t, len(s.Sets)))
		}
		return said
	}
	said := []string{s.describeName(t)}
	said = append(said, s.describeWays(t, s.Tags, "tag")...)
	said = append(said, s.describeWays(t, s.Sets, "set")...)
	if s.MoreSets > 0 {
		said = append(said, fmt.Sprintf("It is in %d more sets.", s.MoreSets))
	}
	if following := slices.DeleteFunc(slices.Clone(s.Sets), func(w Way) bool { return !w.Follows }); len(following) > 0 {
		said = append(said, fmt.Sprintf("%s may move within seconds, by following a rule.", named("set", following, 0)))
	}
	return strings.Join(said, " ")
}

func (s Serving) describeName(t tense) string {
	agents := "Agents that ask for " + s.Name
	if s.Through != "" {
		agents += " through the set " + s.Through
	}
	switch {
	case s.ByName() != 0:
		return fmt.Sprintf("%s %s revision %d.", agents, t.get, s.ByName())
	case s.Through != "":
		return fmt.Sprintf("%s %s nothing.", agents, t.get)
	case s.Unreleased:
		return fmt.Sprintf("%s %s nothing, because no revision has been approved.", agents, t.get)
	case s.Withdrawn.Revision != 0:
		return fmt.Sprintf("%s %s nothing, because revision %d is %s, which leaves no current revision.",
			agents, t.get, s.Withdrawn.Revision, s.Withdrawn.Standing)
	}
	return fmt.Sprintf("%s %s nothing, because it has no current revision.", agents, t.get)
}

// describeWays gives one sentence to each revision that some tags, or some sets, have.
func (s Serving) describeWays(t tense, ways []Way, kind string) (said []string) {
	var groups [][]Way
	for _, w := range WithdrawnFirst(ways) {
		i := slices.IndexFunc(groups, func(group []Way) bool { return group[0].Revision == w.Revision && group[0].OldName == w.OldName })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], w)
	}
	for i, group := range groups {
		if i == maxSentences {
			return append(said, fmt.Sprintf("Other %ss have other revisions.", kind))
		}
		said = append(said, named(kind, group, 0)+" "+s.gives(t, group[0], len(group)))
	}
	return said
}

// Gives ends a sentence that starts with a tag or a set, as in "gives revision 2."
func (s Serving) Gives(w Way) string { return s.gives(present, w, 1) }

func (s Serving) gives(t tense, w Way, subjects int) string {
	revision := fmt.Sprint("revision ", w.Revision)
	if w.OldName != "" {
		revision += " under the old name " + w.OldName
	}
	switch verb := agreeing(t, subjects); {
	case !s.State.Served():
		return verb + " nothing."
	case s.By(w) == 0:
		return fmt.Sprintf("%s nothing, because revision %d is %s.", verb, w.Revision, w.Standing)
	case w.Standing == Yanked:
		return verb + " " + revision + ", though it is yanked."
	default:
		return verb + " " + revision + "."
	}
}

func agreeing(t tense, subjects int) string {
	if subjects == 1 {
		return t.gives
	}
	return t.give
}

// named words some tags or sets as the subject of a sentence. more counts others that are not among them.
func named(kind string, ways []Way, more int) string {
	names := make([]string, len(ways)+more)
	for i, w := range ways {
		names[i] = w.Name
	}
	if len(names) > 1 {
		kind += "s"
	}
	if last := len(names) - 1; last > 0 && more == 0 && last < maxNamedWays {
		return "The " + kind + " " + strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return "The " + kind + " " + text.FirstFew(names, min(maxNamedWays, len(ways)))
}
