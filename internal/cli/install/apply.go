package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// This file carries out a sync's plan.

// Apply carries out a plan. It returns what it did, in the order of the steps, and all that failed.
func (in *Installer) Apply(ctx context.Context, plan *Plan) (results []Result, err error) {
	// Recalls come first, since they need neither the registry nor room on the disk.
	steps := slices.Clone(plan.Steps)
	done, failures := make([][]Result, len(steps)), make([]error, len(steps))
	var jobs []job
	var stepOf []int
	for i := range steps {
		step := &steps[i]
		done[i], failures[i] = in.begin(step)
		if failures[i] != nil {
			failures[i] = fmt.Errorf("%s: %w", step.Name, failures[i])
		} else if j, needed := in.jobFor(ctx, *step); needed {
			jobs, stepOf = append(jobs, j), append(stepOf, i)
		}
	}
	err = in.endBatch()
	if failure := in.recordSubscriptions(plan); failure != nil {
		return slices.Concat(done...), errors.Join(append(failures, err, failure)...)
	}
	outcomes, failure := in.run(ctx, jobs)
	for i, o := range outcomes {
		if failures[stepOf[i]] = o.err; o.result != nil {
			done[stepOf[i]] = append(done[stepOf[i]], *o.result)
		}
	}
	err = errors.Join(append(firstEnding(failures), err, failure)...)
	return slices.Concat(done...), errors.Join(err, in.dropSubscriptions(err == nil && plan.Err == nil))
}

// firstEnding returns some failures without the repeats of one that ended the run.
func firstEnding(failures []error) []error {
	ended := false
	return slices.DeleteFunc(failures, func(err error) bool {
		repeat := ended && endsRun(err)
		ended = ended || endsRun(err)
		return repeat
	})
}

// begin does a step's recall, and returns the results of all but its job.
func (in *Installer) begin(step *Step) (done []Result, err error) {
	idle := step.Err == nil && step.then == Unchanged && !step.unrecorded
	if step.recall == nil {
		if idle {
			done = []Result{step.Result}
		}
		return done, step.Err
	}
	moved, err := in.moveAside(step.Name, step.recall)
	if err != nil {
		return nil, err
	}
	if step.Notes = step.Notes[1:]; idle {
		moved.Notes = append(moved.Notes, step.Notes...)
	}
	if step.Err == nil && step.then == Removed {
		in.forget(step.Name)
	}
	return []Result{moved}, step.Err
}

// jobFor returns what is left of a step after its recall, or false if nothing is.
func (in *Installer) jobFor(ctx context.Context, step Step) (job, bool) {
	withNotes := func(result Result, err error) (Result, error) {
		result.Notes = append(step.Notes, result.Notes...)
		return result, err
	}
	if step.then == Removed {
		_, wasLocked := in.lock.Skills[step.Name]
		return job{name: step.Name, do: func() (Result, error) {
			if e, locked := in.lock.Skills[step.Name]; locked && !wasLocked { // A renamed skill has just taken the name.
				return Result{Name: step.Name, Outcome: Unchanged, Entry: e, Folder: step.Folder}, nil
			}
			return withNotes(in.remove(ctx, step.Name))
		}}, step.recall == nil
	}
	return job{name: step.Name, ahead: func() (Entry, bool) { return step.Entry, true }, do: func() (Result, error) {
		result, err := in.swap(ctx, step.Name, step.Entry)
		if result.Outcome == Unchanged {
			result.Outcome = step.then // Only its link or its record was behind.
		}
		return withNotes(result, err)
	}}, step.then != Unchanged || step.unrecorded
}

// recordSubscriptions records the sets that a plan adds. Those that it drops stay until
// [Installer.dropSubscriptions], so that a run which is cut short can be run again.
func (in *Installer) recordSubscriptions(plan *Plan) error {
	if !plan.subscriptions && !plan.versions {
		return nil
	}
	leaving := slices.DeleteFunc(slices.Clone(in.lock.Sets), func(old Subscription) bool {
		return slices.ContainsFunc(in.sets, func(s Subscription) bool { return sameSet(s.Scope, old.Scope) })
	})
	in.lock.Sets = slices.Concat(in.sets, leaving)
	return in.lock.write(in.scope.lockPath)
}

// dropSubscriptions records that the sets which a plan drops are gone. whole says that all of its steps
// have been taken.
func (in *Installer) dropSubscriptions(whole bool) error {
	switch {
	case len(in.lock.Sets) <= len(in.sets):
		return nil
	case !whole:
		return conflictf("the set is still subscribed to, and a sync would bring its skills back; mend what failed, and unsubscribe again")
	}
	in.lock.Sets = in.sets
	return in.lock.write(in.scope.lockPath)
}
