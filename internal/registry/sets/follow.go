package sets

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
)

// Every replica looks after every set that follows its members. That needs no queue:
// what is due can be seen from the catalogue, and whoever comes second changes nothing.

const (
	followInterval = time.Second
	// A set waits for a quiet moment, so that an import makes one version and not
	// hundreds. longestWait is for a namespace that is never quiet.
	longestWait = 30 * time.Second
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
		f.sets[id] = &follower{}
	}
	change(f.sets[id])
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
			due = now != f.done && (now == f.seen || time.Since(f.behind) > longestWait)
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
	now, current := markOf(v, index, set), false
	if sv.following.update(set.ID, func(f *follower) { current = f.done == now }); current {
		return false
	}
	t := Target{Namespace: v.Namespace(set.NamespaceID).Name, Name: set.Name}
	itself := access.Delegate("set:"+t.Namespace+"/"+t.Name, set.NamespaceID, skill.Publisher)
	ctx = budget.Unheld(ctx)
	_, err = sv.write(ctx, itself, t, func(d draft) (plan, error) {
		if d.set != nil && !d.set.Follow { // Someone has just stopped it from following.
			return plan{members: d.members, rule: d.rule}, nil
		}
		return sv.refreshed(ctx, d, t, causeFollow, nil)
	})
	if err != nil && ctx.Err() == nil {
		sv.following.complaints.Do(func() {
			sv.config.Log.Warn("a set could not follow its members", "namespace", t.Namespace, "set", t.Name, "error", err)
		})
	} else if err == nil {
		sv.following.update(set.ID, func(f *follower) { f.done = now })
	}
	return err == nil
}
