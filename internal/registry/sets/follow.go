package sets

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
)

// Every replica looks after every set that follows its rule. That needs no queue:
// what is due can be seen from the catalogue, and whoever comes second changes nothing.

const (
	followInterval = time.Second
	// A set waits for a quiet moment, so that a batch of approvals makes one version and not
	// hundreds. longestWait is for a namespace that is never quiet.
	longestWait = 30 * time.Second
	// maxChangesRead is how many changes are worth reading to learn that a set need not choose again.
	maxChangesRead = 1000
)

// mark identifies the state of a set and of the skills that it chooses among. While the
// mark stays the same, the set needs no new version.
type mark struct {
	skills search.Generation
	set    string
	// includes changes when the set may have another namespace to take in.
	includes string
}

type follower struct {
	// done is the last mark that the set was brought up to, and seen the last that was looked at.
	done, seen mark
	// behind is when the set began to wait for a quiet moment.
	behind time.Time
	// last is nil until the set has tried to catch up.
	last *catchingUp
	// turn is held while the set catches up.
	turn *semaphore.Weighted
}

// catchingUp is what came of trying to bring a set up to date. It does not change once it is stored.
type catchingUp struct {
	// rule is nil if it could not be read.
	rule *Rule
	// lost are the rule's refs and plugins that mean nothing now.
	lost []error
	// awaited are the leases of the imports whose changes were put off.
	awaited []string
	// catalog counts the catalogue's changes, up to one that it is known to have taken into account.
	catalog int64
	// changed is set if it made a version.
	changed bool
	failure error
}

func (f follower) awaited() []string {
	if f.last == nil {
		return nil
	}
	return f.last.awaited
}

type following struct {
	mu   sync.Mutex
	sets map[int64]*follower
	// complaints keeps a set that cannot follow from filling the log.
	complaints rate.Sometimes
}

func (f *following) update(id int64, change func(*follower)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sets[id] == nil {
		f.sets[id] = &follower{turn: semaphore.NewWeighted(1)}
	}
	change(f.sets[id])
}

func (f *following) get(id int64) (state follower) {
	f.update(id, func(f *follower) { state = *f })
	return state
}

func markOf(v *access.Viewer, index *search.Index, set *skill.Set) mark {
	ns := v.Namespace(set.NamespaceID)
	included := v.Included(ns)
	public := slices.DeleteFunc(slices.Clone(included), func(id int64) bool { return !v.Namespace(id).Public })
	return mark{index.Generation(included), set.Stamp, fmt.Sprint(ns.Includes, public)}
}

// Follow keeps the sets that follow their members up to date until ctx ends.
func (sv *Service) Follow(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(followInterval):
			sv.followQuiet(ctx)
		}
	}
}

// followQuiet updates the following sets whose namespaces have changed, and are now quiet.
func (sv *Service) followQuiet(ctx context.Context) {
	v, err := sv.config.Access.Authenticate(ctx, access.System())
	if err != nil {
		return // Requests report an outage.
	}
	for _, set := range v.AllSets() {
		if !set.Follow {
			continue
		}
		index, err := sv.config.Finder.Index(ctx, v.Head)
		if err != nil {
			return
		}
		now, due := markOf(v, index, set), false
		sv.following.update(set.ID, func(f *follower) {
			if f.seen == f.done {
				f.behind = time.Now()
			}
			due = (now != f.done || f.awaited() != nil) && (now == f.seen || time.Since(f.behind) > longestWait)
			if f.seen = now; due {
				f.behind = time.Now()
			}
		})
		if due {
			sv.catchUp(ctx, v, set)
		}
	}
}

// catchUp brings a following set up to date, and reports whether it may have changed.
// After a failure the set stays as it is, and is still served.
func (sv *Service) catchUp(ctx context.Context, v *access.Viewer, set *skill.Set) (changed bool) {
	index, err := sv.config.Finder.Index(ctx, v.Head)
	if err != nil {
		return false
	}
	if last := sv.stillHolds(ctx, v, set, markOf(v, index, set)); last != nil {
		return last.changed
	}
	// A fleet notices a change all at once. One request does the work, and the others then find it done.
	turn := sv.following.get(set.ID).turn
	if turn.Acquire(ctx, 1) != nil {
		return false
	}
	defer turn.Release(1)
	now := markOf(v, index, set)
	if last := sv.stillHolds(ctx, v, set, now); last != nil {
		return last.changed
	}
	t := Target{Namespace: v.Namespace(set.NamespaceID).Name, Name: set.Name}
	a := sv.follow(budget.Unheld(ctx), set.NamespaceID, t)
	if a.catalog = v.Head.Catalog; a.failure != nil && ctx.Err() != nil {
		return false
	}
	if a.failure != nil {
		sv.following.complaints.Do(func() {
			sv.config.Log.Warn("a set could not follow its rule", "namespace", t.Namespace, "set", t.Name, "error", a.failure)
		})
	}
	sv.following.update(set.ID, func(f *follower) {
		// A choice that is over a limit stays so until something changes. Any other failure may pass.
		if f.last, f.done = a, now; a.failure != nil && !errors.Is(a.failure, fault.ErrInvalid) {
			f.done = mark{}
		}
	})
	return a.failure == nil
}

// stillHolds returns a set's last catching up if another would make no version, or else nil. That is so
// if nothing has changed since, or only what imports that are still under way have written.
func (sv *Service) stillHolds(ctx context.Context, v *access.Viewer, set *skill.Set, now mark) *catchingUp {
	f := sv.following.get(set.ID)
	if f.last == nil || f.done.set != now.set || f.done.includes != now.includes {
		return nil
	}
	last := *f.last
	if f.done != now {
		if v.Head.Catalog-last.catalog > maxChangesRead {
			return nil
		}
		leases, err := sv.config.Store.LeasesOfChanges(ctx, last.catalog, set.At(set.Version))
		if err != nil || len(leases) == 0 {
			return nil
		}
		last.catalog, last.awaited = v.Head.Catalog, slices.Compact(slices.Sorted(slices.Values(append(leases, last.awaited...))))
	}
	if last.awaited != nil {
		if live, err := sv.config.Store.CountLiveLeases(ctx, last.awaited); err != nil || live < len(last.awaited) {
			return nil
		}
	}
	sv.following.update(set.ID, func(present *follower) {
		if present.last == f.last && f.done != now {
			present.last, present.done = &last, now
		}
	})
	return &last
}

// follow makes the version that a following set's rule now means, if that differs from its last.
func (sv *Service) follow(ctx context.Context, namespace int64, t Target) *catchingUp {
	// This is read before the catalogue is, so an import that had ended by then is seen whole.
	began, err := sv.config.Store.Now(ctx)
	if err != nil {
		return &catchingUp{failure: err}
	}
	a, itself := &catchingUp{}, access.Delegate("set:"+t.Namespace+"/"+t.Name, namespace, skill.Publisher)
	outcome, err := sv.write(ctx, itself, t, func(d draft) (plan, error) {
		if d.set != nil && !d.set.Follow { // Someone has just stopped it from following.
			return plan{members: d.members, rule: d.rule}, nil
		}
		p, err := sv.refreshed(ctx, d, t, causeFollow, nil)
		if a.rule, a.lost = d.rule, p.lost; err != nil {
			return p, err
		}
		p.members, a.awaited, err = sv.withoutImports(ctx, d, p.members, began)
		if a.awaited != nil && len(compare(d.members, p.members)) == 0 { // The rule's new spelling can wait too.
			p.rule = d.rule
		}
		return p, err
	})
	a.changed, a.failure = err == nil && outcome.Created, err
	return a
}
