package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/internal/skill"
)

// Subscribe adds a set to those that the next [Installer.Plan] follows, in place of any
// other version of it. Without agents it keeps those that it had, or is for all.
func (in *Installer) Subscribe(scope skill.Scope, agents []string) {
	sub := Subscription{Registry: in.source.URL, Scope: scope.String(), Agents: slices.Compact(slices.Sorted(slices.Values(agents)))}
	i := slices.IndexFunc(in.sets, func(s Subscription) bool { return sameSet(s.Scope, sub.Scope) })
	if i < 0 {
		in.sets = append(in.sets, sub)
		return
	}
	if len(agents) == 0 {
		sub.Agents = in.sets[i].Agents
	}
	in.sets[i] = sub
}

// Unsubscribe has the next [Installer.Plan] remove a set's skills.
func (in *Installer) Unsubscribe(scope skill.Scope) error {
	before := len(in.sets)
	if in.sets = slices.DeleteFunc(in.sets, func(s Subscription) bool { return sameSet(s.Scope, scope.String()) }); len(in.sets) == before {
		return skill.Errorf(skill.ErrNotFound, "%s does not subscribe to %s", in.scope.lockPath, scope)
	}
	return nil
}

// Plan is what it would take to bring the disk and the lock file in line with the registry.
type Plan struct {
	// Sets are the versions that it follows, as scopes.
	Sets []string
	// Steps are one for each skill. Removals come last, so that a run which is cut short
	// has taken away nothing but what was recalled.
	Steps []Step
	// Err, if set, is why the sets could not be read. The steps are then recalls alone.
	Err error
	// subscriptions says that the lock file's differ.
	subscriptions bool
}

// Step is what a plan does with one skill.
type Step struct {
	// Result is what is expected.
	Result
	// Err is why it cannot be done. A recall is done even so.
	Err    error
	recall *recall
	// then is what follows any recall: Installed, Updated, Removed or Unchanged.
	then Outcome
}

// Changes reports whether carrying out the step would write anything.
func (s Step) Changes() bool { return s.recall != nil || s.Err == nil && s.then != Unchanged }

// Changes reports whether carrying out the plan would write anything.
func (p *Plan) Changes() bool { return p.subscriptions || slices.ContainsFunc(p.Steps, Step.Changes) }

// Plan writes nothing. If nothing has changed, it makes one request.
func (in *Installer) Plan(ctx context.Context) (*Plan, error) {
	dropped, err := in.Dropped()
	if err != nil {
		return nil, err
	}
	names := slices.Concat(in.Locked(), dropped)
	report, err := in.check(ctx, in.sets, names)
	if err != nil {
		return nil, err
	}
	if report.refused != nil {
		return in.recallsAlone(report), nil
	}
	names = slices.AppendSeq(names, maps.Keys(report.recalls))
	plan := &Plan{subscriptions: in.lock.merged || !slices.EqualFunc(in.sets, in.lock.Sets, func(a, b Subscription) bool { return reflect.DeepEqual(a, b) })}
	members, notes, err := in.members(report.sets)
	if err != nil {
		return nil, err
	}
	for i, set := range report.sets {
		scope, _ := skill.ParseScope(in.sets[i].Scope) // It was checked as it was read.
		scope.Version = int(set.GetVersion().GetNumber())
		plan.Sets = append(plan.Sets, scope.String())
	}
	var removals []Step
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(members))))) {
		step := in.step(ctx, name, members, report)
		if step.Notes = append(step.Notes, notes[name]...); step.then == Removed && step.recall == nil {
			removals = append(removals, step)
		} else {
			plan.Steps = append(plan.Steps, step)
		}
	}
	// Recalls come first, since they need no more of the registry.
	slices.SortStableFunc(plan.Steps, func(a, b Step) int { return rank(a.recall == nil) - rank(b.recall == nil) })
	plan.Steps = append(plan.Steps, removals...)
	return plan, nil
}

func (in *Installer) recallsAlone(report *report) *Plan {
	plan := &Plan{Err: report.refused}
	if client.Reason(plan.Err) == "SET_NOT_FOUND" && len(in.lock.Sets) > 0 {
		plan.Err = fmt.Errorf("%w; to stop following a set that has been deleted, run skillctl sync --unsubscribe SCOPE", plan.Err)
	}
	for _, name := range slices.Sorted(maps.Keys(report.recalls)) {
		why := report.recalls[name]
		plan.Steps = append(plan.Steps, Step{Result: Result{Name: name, Outcome: Recalled, Entry: in.lock.Skills[name], Notes: []string{why.String()}, Folder: filepath.Join(in.scope.skills(), name)}, recall: why, then: Unchanged})
	}
	return plan
}

func rank(later bool) int {
	if later {
		return 1
	}
	return 0
}

// members returns an entry for each skill that the sets serve, and notes, by name.
func (in *Installer) members(sets []*pb.Set) (members map[string]Entry, notes map[string][]string, err error) {
	members, notes = map[string]Entry{}, map[string][]string{}
	for i, set := range sets {
		sub := in.sets[i]
		for _, m := range set.GetMembers() {
			name := m.GetName()
			if !isFolderName(name) {
				return nil, nil, fmt.Errorf("the registry lists a skill named %.80q, which is no skill's name", name)
			}
			switch first, taken := members[name]; {
			case m.GetLeftOut() != "":
				notes[name] = append(notes[name], fmt.Sprintf("%s leaves it out, because it is %s", sub.Scope, m.GetLeftOut()))
			case !taken:
				members[name] = Entry{
					Registry: sub.Registry, Namespace: sub.Scope, Ref: name, From: m.GetNamespace(), Revision: int(m.GetRevision()), Digest: m.GetDigest(), Agents: sub.Agents,
				}
			case first.Digest != m.GetDigest():
				notes[name] = append(notes[name], fmt.Sprintf("%s has another skill of this name; %s was subscribed to first, and wins", sub.Scope, first.Namespace))
			}
		}
	}
	return members, notes, nil
}

func (in *Installer) step(ctx context.Context, name string, members map[string]Entry, report *report) Step {
	old, locked := in.lock.Skills[name]
	step := Step{Result: Result{Name: name, Entry: old}, recall: report.recalls[name], then: Unchanged}
	state, wanted := report.states[name], true
	member, isMember := members[name]
	switch {
	case isMember:
		if step.Entry = member.succeeding(old); locked && !in.lock.subscribed(old) {
			step.Notes = []string{fmt.Sprintf("it was installed as %s from %s, and now follows %s", old.Ref, old.Namespace, member.Namespace)}
		}
	case !locked || in.lock.subscribed(old):
		step.then = Removed
	case old.Registry != in.source.URL || state.GetCurrent():
		wanted = state.GetRecalled() == ""
	default:
		step.Entry, step.Notes, step.Err = in.successor(ctx, old, state)
		if wanted = step.Err == nil; !wanted {
			step.Entry = old
		}
		if errors.Is(step.Err, errNoSuccessor) {
			step.Err, step.Notes = nil, []string{fmt.Sprintf("%s is %s, and stays out; install another revision, or uninstall it", old.Ref, state.GetRecalled())}
		}
	}
	s, err := in.survey(name, step.reachesClaude() || locked && old.reachesClaude())
	if err != nil {
		step.Err = err
		return step
	}
	if step.Folder = s.folder; step.recall != nil {
		s.inFolder, s.inLink = nothing, nothing
	}
	switch {
	case !wanted:
	case s.claim() != nil:
		step.Err = in.explain(ctx, name, s, s.claim())
	case step.then == Removed:
	case s.inFolder == nothing:
		step.then = Installed
	case !s.holds(step.Entry) || !reflect.DeepEqual(step.Entry, old) || !s.linkIs(step.reachesClaude(), step.Contents):
		step.then = Updated
	}
	if step.Outcome = step.then; step.then == Unchanged && !wanted && step.Err == nil && step.recall == nil {
		step.Outcome, step.Folder = Recalled, ""
	}
	if step.recall != nil {
		step.Outcome, step.Notes = Recalled, append([]string{step.recall.String()}, step.Notes...)
	}
	return step
}

var errNoSuccessor = errors.New("nothing can take a recalled revision's place")

// successor returns what the ref of a skill that was installed by hand now means.
func (in *Installer) successor(ctx context.Context, old Entry, state *pb.InstallState) (Entry, []string, error) {
	ref, err := skill.ParseRef(old.Ref)
	if recalled := state.GetRecalled() != ""; err == nil && recalled && ref.Number != 0 {
		err = errNoSuccessor
	}
	if err != nil {
		return old, nil, err
	}
	e, notes, err := in.entryFor(ctx, old.Namespace, ref, nil)
	if state.GetRecalled() != "" && (errors.Is(err, skill.ErrPrecondition) || err == nil && e.Digest == old.Digest) {
		err = errNoSuccessor
	}
	return e, notes, err
}

// Begin starts to carry out a plan, by recording the sets that it adds. Those that it
// drops stay until [Installer.Finish], so that a run which is cut short can be run again.
func (in *Installer) Begin(plan *Plan) error {
	if !plan.subscriptions {
		return nil
	}
	leaving := slices.DeleteFunc(slices.Clone(in.lock.Sets), func(old Subscription) bool {
		return slices.ContainsFunc(in.sets, func(s Subscription) bool { return sameSet(s.Scope, old.Scope) })
	})
	in.lock.Sets = slices.Concat(in.sets, leaving)
	return in.lock.write(in.scope.lockPath)
}

// Finish records which sets are subscribed to, if a plan's steps have all been taken.
func (in *Installer) Finish(whole bool) error {
	switch {
	case len(in.lock.Sets) <= len(in.sets):
		return nil
	case !whole:
		return conflictf("the set is still subscribed to, and a sync would bring its skills back; mend what failed, and unsubscribe again")
	}
	in.lock.Sets = in.sets
	return in.lock.write(in.scope.lockPath)
}

// Take carries out a step, and returns what it did before any failure.
func (in *Installer) Take(ctx context.Context, step Step) (done []Result, err error) {
	if step.recall != nil {
		moved, err := in.moveAside(step.Name, step.recall)
		if done, step.Notes = []Result{moved}, step.Notes[1:]; err != nil {
			return nil, err
		}
	}
	result := step.Result
	switch {
	case step.Err != nil:
		return done, step.Err
	case step.then == Removed && step.recall != nil:
		return done, in.forget(step.Name)
	case step.then == Removed:
		result, err = in.Remove(ctx, step.Name)
	case step.then != Unchanged:
		if result, err = in.place(ctx, step.Name, step.Entry); result.Outcome == Unchanged {
			result.Outcome = step.then // Only its link or its record was behind.
		}
	case step.recall != nil:
		done[0].Notes = append(done[0].Notes, step.Notes...)
		return done, nil
	default:
		return []Result{result}, nil
	}
	if err != nil {
		return done, err
	}
	result.Notes = append(step.Notes, result.Notes...)
	return append(done, result), nil
}
