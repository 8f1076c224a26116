package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/internal/platform/fault"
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
	if sub.Scope == in.sets[i].Scope {
		sub.Created = in.sets[i].Created
	}
	in.sets[i] = sub
}

// Unsubscribe has the next [Installer.Plan] remove a set's skills.
func (in *Installer) Unsubscribe(scope skill.Scope) error {
	before := len(in.sets)
	if in.sets = slices.DeleteFunc(in.sets, func(s Subscription) bool { return sameSet(s.Scope, scope.String()) }); len(in.sets) == before {
		return fault.Errorf(fault.ErrNotFound, "%s does not subscribe to %s", in.scope.lockPath, scope)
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
	// Unrecorded says that there is something to write down, such as a recall, even if no skill changes.
	Unrecorded bool
	// subscriptions is true if the lock file subscribes to other sets, and versions if it lacks the time at
	// which a pinned version was made.
	subscriptions, versions bool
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
	// unrecorded says that the skill's receipt is to be written, even if it is unchanged.
	unrecorded bool
}

// Changes reports whether carrying out the step would write anything.
func (s Step) Changes() bool { return s.recall != nil || s.Err == nil && s.then != Unchanged }

// Changes reports whether carrying out the plan would write anything.
func (p *Plan) Changes() bool { return p.subscriptions || slices.ContainsFunc(p.Steps, Step.Changes) }

// Plan works out what a sync would do, and writes nothing. If nothing has changed, it makes one request.
func (in *Installer) Plan(ctx context.Context) (*Plan, error) {
	dropped, err := in.Dropped()
	if err != nil {
		return nil, err
	}
	names := slices.Concat(in.Locked(), dropped)
	report, err := in.check(ctx, names)
	if err != nil {
		return nil, err
	}
	if report.refused != nil {
		return in.recallsAlone(report), nil
	}
	names = slices.AppendSeq(names, maps.Keys(report.recalls))
	joined := in.lock.merged || len(in.scope.extraLocks) > 0
	plan := &Plan{subscriptions: joined || !slices.EqualFunc(in.sets, in.lock.Sets, Subscription.asksAs)}
	members, err := in.members(report.sets)
	if err != nil {
		return nil, err
	}
	for i, set := range report.sets {
		scope, _ := skill.ParseScope(in.sets[i].Scope) // It was checked as it was read.
		scope.Version = int(set.GetVersion().GetNumber())
		plan.Sets = append(plan.Sets, scope.String())
	}
	var removals []Step
	pinsHold := true
	names = slices.AppendSeq(names, maps.Keys(members.served))
	for _, step := range in.steps(ctx, slices.Compact(slices.Sorted(slices.Values(names))), members.served, report) {
		name := step.Name
		if _, refused := errors.AsType[pinnedSetError](step.Err); refused {
			pinsHold = false
		}
		delete(members.withheld, name)
		if step.Notes = append(step.Notes, members.notes[name]...); step.then == Removed && step.recall == nil {
			removals = append(removals, step)
		} else {
			plan.Steps = append(plan.Steps, step)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members.withheld)) {
		result := Result{Name: name, Outcome: Recalled, Entry: members.withheld[name], Notes: members.notes[name]}
		plan.Steps = append(plan.Steps, Step{Result: result, then: Unchanged})
	}
	plan.versions = pinsHold && in.recordVersions(report.sets)
	plan.Unrecorded = plan.versions || in.unrecorded() || slices.ContainsFunc(plan.Steps, func(s Step) bool { return s.unrecorded })
	// Recalls come first, since they need no more of the registry.
	slices.SortStableFunc(plan.Steps, func(a, b Step) int { return rank(a.recall == nil) - rank(b.recall == nil) })
	plan.Steps = append(plan.Steps, removals...)
	return plan, nil
}

// steps works out the step for each name.
func (in *Installer) steps(ctx context.Context, names []string, members map[string]Entry, report *report) []Step {
	steps := make([]Step, len(names))
	decide := func(i int) { steps[i] = in.step(ctx, names[i], members, report) }
	if len(in.recalls.lost()) == 0 {
		inParallel(len(names), decide)
		return steps
	}
	for i := range names { // A step may then learn of a recall, which the next must heed.
		decide(i)
	}
	return steps
}

func (in *Installer) recallsAlone(report *report) *Plan {
	plan := &Plan{Err: report.refused, Unrecorded: in.unrecorded()}
	// A set that is only now being subscribed to is more likely mistyped than deleted.
	if client.Reason(plan.Err) == "SET_NOT_FOUND" && len(in.lock.Sets) > 0 && len(in.sets) <= len(in.lock.Sets) {
		plan.Err = fmt.Errorf("%w; to stop following a set that has been deleted, run skillctl sync --unsubscribe SET", plan.Err)
	}
	for _, name := range slices.Sorted(maps.Keys(report.recalls)) {
		why := report.recalls[name]
		result := Result{
			Name: name, Outcome: Recalled, Entry: in.lock.Skills[name],
			Notes: []string{why.String()}, Folder: filepath.Join(in.scope.skills(), name),
		}
		plan.Steps = append(plan.Steps, Step{Result: result, recall: why, then: Unchanged})
	}
	return plan
}

func rank(later bool) int {
	if later {
		return 1
	}
	return 0
}
