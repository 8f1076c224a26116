package install

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file decides what a sync does with each skill.

// membership is what the subscribed sets hold, by name.
type membership struct {
	// served are to be installed. withheld are served too, but a known recall keeps them out.
	served, withheld map[string]Entry
	notes            map[string][]string
}

func (in *Installer) members(sets []*pb.Set) (membership, error) {
	members := membership{served: map[string]Entry{}, withheld: map[string]Entry{}, notes: map[string][]string{}}
	for i, set := range sets {
		sub := in.sets[i]
		for _, m := range set.GetMembers() {
			name := m.GetName()
			if !isFolderName(name) {
				return members, fmt.Errorf("the registry lists a skill named %.80q, which is not a valid name for a skill", name)
			}
			notef := func(format string, args ...any) {
				members.notes[name] = append(members.notes[name], fmt.Sprintf(format, args...))
			}
			e := Entry{
				Registry: sub.Registry, Namespace: sub.Scope, Ref: name, From: m.GetNamespace(), Revision: int(m.GetRevision()),
				Digest: m.GetDigest(), Agents: sub.Agents,
			}
			switch first, taken := members.served[name]; {
			case m.GetLeftOut() != "":
				notef("%s leaves it out, because it is %s", sub.Scope, m.GetLeftOut())
			case in.recalls.of(e) != nil:
				members.withheld[name] = e
				notef("revision %d of %s is not installed, because %s", e.Revision, sub.Scope, in.recalls.of(e))
			case !taken:
				members.served[name] = e
			case first.Digest != e.Digest:
				notef("%s has another skill of this name; %s was subscribed to first, and wins", sub.Scope, first.Namespace)
			}
		}
	}
	return members, nil
}

// precedence returns the place among the subscriptions of the set that a scope is of, or -1.
func (in *Installer) precedence(scope string) int {
	return slices.IndexFunc(in.sets, func(s Subscription) bool { return sameSet(s.Scope, scope) })
}

// isHidden reports whether a project's locked skill follows a set, and lies in a namespace that the user cannot
// read. The set does not list it for this user, but the lock file is shared with others, for whom it does.
func (in *Installer) isHidden(name string, r *report) bool {
	e := in.lock.Skills[name]
	return in.scope.project != "" && r.state(name, e).GetHidden() && in.precedence(e.Namespace) >= 0 && in.recalls.of(e) == nil
}

func hiddenNotes(e Entry) []string {
	return []string{fmt.Sprintf("you cannot read namespace %s, so it is neither installed, updated nor removed", e.holder())}
}

func (in *Installer) step(ctx context.Context, name string, members map[string]Entry, report *report) Step {
	old, locked := in.lock.Skills[name]
	step := Step{Result: Result{Name: name, Entry: old}, recall: report.recalls[name], then: Unchanged}
	member, isMember := members[name]
	hidden := in.isHidden(name, report) && (!isMember || in.precedence(member.Namespace) > in.precedence(old.Namespace))
	switch {
	case hidden:
		step.Notes = hiddenNotes(old)
	case isMember || !locked || in.lock.subscribed(old):
		in.followSets(&step, member, report)
	case old.Registry != in.source.URL:
	case report.state(name, old).GetCurrent() && report.present[subject{old.holder(), name, old.Digest}] && in.recalls.of(old) == nil:
	default: // Even current files are looked up before they are fetched, since they may have another number by now.
		in.followRef(ctx, &step)
	}
	recalled := step.then != Removed && in.recalls.of(step.Entry) != nil
	if d := report.state(name, step.Entry).GetDeprecation(); d != nil && !slices.Contains(step.Notes, deprecationNote(d)) {
		step.Notes = append(step.Notes, deprecationNote(d))
	}
	s, err := in.recentSurvey(name, in.touchesLink(name, step.Entry))
	if err != nil {
		step.Err = err
		return step
	}
	if step.Folder = s.folder; step.recall != nil {
		s.inFolder, s.inLink = nothing, nothing
	}
	if step.Err == nil && !hidden && !recalled {
		step.Err = in.claim(ctx, name, s)
	}
	switch {
	case step.Err != nil || hidden || recalled || step.then == Removed:
	case s.inFolder == nothing:
		step.then = Installed
	case !s.holds(step.Entry) || !reflect.DeepEqual(step.Entry, old) || !s.linkIs(step.reachesClaude(), step.Contents):
		step.then = Updated
	default:
		bits := in.checkModes(ctx, name, s, step.Entry)
		restores, unsigned := in.restoresSigned(ctx, name, s, step.Entry)
		if step.unrecorded = bits.unrecorded; len(bits.lost) > 0 || restores {
			step.then = Updated
		} else {
			step.Notes = append(step.Notes, unsigned...)
		}
	}
	var renamed *recall
	if (step.then == Installed || step.then == Updated) && !s.holds(step.Entry) {
		renamed, step.Err = in.renamedRecall(ctx, name, step.Entry)
	}
	if renamed != nil {
		step.then, step.Notes = Unchanged, []string{renamedNote(renamed)}
	}
	step.Outcome = step.then
	switch {
	case step.recall != nil:
		step.Outcome, step.Notes = Recalled, append([]string{step.recall.String()}, step.Notes...)
	case recalled && step.Err == nil:
		step.Outcome, step.Folder = Recalled, ""
		step.Notes = append([]string{in.recalls.of(step.Entry).String()}, step.Notes...)
	case renamed != nil && s.inFolder == nothing:
		step.Outcome, step.Folder = Recalled, ""
	case renamed != nil:
		step.Entry = old
	}
	return step
}

// followSets has a step install a set's member or, if member is empty, remove the skill.
func (in *Installer) followSets(step *Step, member Entry, report *report) {
	old := step.Entry
	step.Err = in.checkSetPin(old, member, report)
	switch {
	case step.Err != nil:
	case member.Digest == "":
		step.then = Removed
	default:
		step.Entry, step.Notes = member.succeeding(old), renumberedNotes(old, member)
		if old.Digest != "" && !in.lock.subscribed(old) {
			note := fmt.Sprintf("it was installed as %s from %s, and now follows %s", old.Ref, old.Namespace, member.Namespace)
			step.Notes = append(step.Notes, note)
		}
	}
}

// followRef has a step install what the ref of a skill that was installed by hand now means, unless that is recalled.
func (in *Installer) followRef(ctx context.Context, step *Step) {
	old := step.Entry
	ref, err := skill.ParseRef(old.Ref)
	if err != nil {
		step.Err = err
		return
	}
	recalled := in.recalls.of(old) != nil
	unreplaced := []string{"no other revision takes its place; install one, or uninstall the skill"}
	if recalled && ref.Number != 0 {
		step.Notes = unreplaced
		return
	}
	e, notes, err := in.entryFor(ctx, old.Namespace, ref, nil)
	switch refusal := in.recalls.refuse(e); {
	case err == nil && refusal == nil:
		step.Entry, step.Notes = e, notes
	case recalled && (err == nil || errors.Is(err, fault.ErrPrecondition) || status.Code(err) == codes.NotFound):
		step.Notes = unreplaced
	case err == nil:
		step.Notes = []string{refusal.Error()}
	default:
		step.Err = err
	}
}
