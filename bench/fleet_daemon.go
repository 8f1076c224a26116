package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/registry/insight"
)

// This file measures what many laptops cost a daemon.

// daemonFigures are what a fleet costs the daemon.
type daemonFigures struct {
	// check is for an unchanged laptop, and recorded for one whose namespace records access.
	check, recorded checkCost
	// afterWrite is the CPU time of the first such check after a write, with Postgres's.
	afterWrite time.Duration
	// storm is how long all the laptops take to update at once.
	storm time.Duration
	// These are the median search with no laptops, while all start at once, and while they start over a second.
	idleSearch, searchAtOnce, searchSpread, worstSearch time.Duration
	prompts                                             float64
}

type checkCost struct {
	cpuTime
	perSecond float64
}

func (b *bench) timeDaemon(ctx context.Context, machines [2]laptop, figures *[2]fleetFigures) error {
	proxy, err := newRecorder(machines[0].url)
	if err != nil {
		return err
	}
	defer proxy.Close()
	for i, l := range machines {
		progress("a fleet on %s", l.scope())
		// A lock file names its registry, so the proxy needs a laptop of its own.
		l.home += "-proxied"
		if err := os.Mkdir(l.home, 0o755); err != nil {
			return err
		}
		if _, _, err := l.sync(ctx, proxy.URL, l.scope()); err != nil {
			return err
		}
		proxy.take()
		f := &figures[i].daemonFigures
		if err := errors.Join(b.timeStorms(ctx, l, proxy, f), b.timePrompts(ctx, l.fleetSet, f), l.timeChecks(ctx, proxy, f)); err != nil {
			return err
		}
	}
	return nil
}

func (l laptop) timeChecks(ctx context.Context, proxy *recorder, f *daemonFigures) error {
	requests, err := l.recordSync(ctx, proxy)
	if err != nil {
		return err
	}
	check := l.replayOf(requests).sync
	if f.check, err = l.costOf(ctx, check); err != nil {
		return err
	}
	var afterWrites []time.Duration
	for i := range 21 {
		if _, err := l.UpdateSkill(ctx, &skillregv1.UpdateSkillRequest{
			Namespace: l.namespace, Name: l.docs[1].Name, Labels: map[string]string{"round": fmt.Sprint(i)},
		}); err != nil {
			return err
		}
		spent, err := l.spending(func() error { return check(ctx, i) })
		if afterWrites = append(afterWrites, spent.all); err != nil {
			return err
		}
	}
	f.afterWrite = median(afterWrites)
	if _, err := l.UpdateNamespace(ctx, &skillregv1.UpdateNamespaceRequest{Namespace: l.namespace, RecordAccess: new(true)}); err != nil {
		return err
	}
	f.recorded, err = l.costOf(ctx, check)
	return err
}

// costOf returns what a check costs once each laptop has made one, the storing of its record included.
func (s *fleetSet) costOf(ctx context.Context, check step) (cost checkCost, err error) {
	const rounds = 10
	var took time.Duration
	for i := range rounds + 1 {
		var round time.Duration
		spent, err := s.spending(func() (err error) {
			if round, err = concurrently(ctx, clients, laptops, check); err != nil {
				return err
			}
			// A report makes the daemon store what it has counted, as it would within seconds. This one is of an empty namespace.
			_, err = s.GetUsage(ctx, &skillregv1.GetUsageRequest{Namespace: "default"})
			return err
		})
		if err != nil {
			return cost, err
		}
		if i == 0 { // The first round is left out.
			continue
		}
		took, cost.daemon, cost.all = took+round, cost.daemon+spent.daemon/(rounds*laptops), cost.all+spent.all/(rounds*laptops)
	}
	cost.perSecond = rounds * laptops / took.Seconds()
	return cost, nil
}

// timeStorms has all the laptops update, several times, while the set is searched.
func (b *bench) timeStorms(ctx context.Context, l laptop, proxy *recorder, f *daemonFigures) error {
	if err := l.changeOne(ctx); err != nil {
		return err
	}
	requests, err := l.recordSync(ctx, proxy)
	if err != nil {
		return err
	}
	// Only the first laptop of a fleet finds that its new list of members is unknown, and sends it whole.
	requests = slices.DeleteFunc(requests, func(r sentRequest) bool { return bytes.Contains(r.Body, []byte(`"list"`)) })
	syncAll, err := b.apart(ctx, l.replayOf(requests))
	if err != nil {
		return err
	}
	queries, _ := b.split(l.docs)
	searches := &steadySearches{search: system{ours, l.daemon, within(l.scope())}.searching(shuffled(queries, 1)), queries: len(queries)}
	var idle, atOnce, spread, storms []time.Duration
	for range 9 {
		if err := searches.during(ctx, &idle, func() error { time.Sleep(time.Second); return nil }); err != nil {
			return err
		}
		for over, times := range map[time.Duration]*[]time.Duration{0: &atOnce, time.Second: &spread} {
			// The same promotion is made anew, so that the daemon has nothing ready for it.
			_, err := l.RollbackSet(ctx, &skillregv1.RollbackSetRequest{Namespace: l.namespace, Name: "prod"})
			if err := errors.Join(err, l.promote(ctx)); err != nil {
				return err
			}
			began := time.Now()
			if err := searches.during(ctx, times, func() error { return syncAll(over) }); err != nil {
				return err
			}
			if over == 0 {
				storms = append(storms, time.Since(began))
			}
			time.Sleep(insight.FlushInterval)
		}
	}
	f.storm, f.idleSearch, f.worstSearch = median(storms), median(idle), slices.Max(slices.Concat(atOnce, spread))
	f.searchAtOnce, f.searchSpread = median(atOnce), median(spread)
	return nil
}

// steadySearches begins a search every 10 ms, however slow the last is, as separate agents would.
type steadySearches struct {
	search         step
	queries, asked int
}

// during adds the times of the searches that begin during some work.
func (s *steadySearches) during(ctx context.Context, times *[]time.Duration, work func() error) error {
	var group errgroup.Group
	var mu sync.Mutex
	done, tick := make(chan struct{}), time.NewTicker(10*time.Millisecond)
	defer tick.Stop()
	group.Go(func() error { defer close(done); return work() })
	for {
		select {
		case <-done:
			return group.Wait()
		case <-tick.C:
		}
		began, i := time.Now(), s.asked%s.queries
		s.asked++
		group.Go(func() error {
			err := s.search(ctx, i)
			mu.Lock()
			defer mu.Unlock()
			*times = append(*times, time.Since(began))
			return err
		})
	}
}

// timePrompts sends the corpus's requests as prompts, whether or not the set has a skill for them.
func (b *bench) timePrompts(ctx context.Context, s *fleetSet, f *daemonFigures) error {
	prompts := shuffled(b.queries, 2)
	prompts = prompts[:min(len(prompts), 1000)]
	took, err := concurrently(ctx, clients, len(prompts), func(ctx context.Context, i int) error {
		_, err := s.SuggestSkills(ctx, &skillregv1.SuggestSkillsRequest{Namespace: s.scope(), Prompt: prompts[i].Text})
		return err
	})
	f.prompts = float64(len(prompts)) / took.Seconds()
	return err
}
