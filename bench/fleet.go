package main

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"os"
	"time"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// This file sets up the fleet benchmark and prints its tables. fleet_laptop.go times a real
// skillctl, and fleet_daemon.go times the daemon while replay.go stands in for many.

const (
	smallSet, largeSet = 300, 3000
	laptops            = 200
)

// fleetSet is a namespace with the sets staging and prod, which have all of its skills.
type fleetSet struct {
	*daemon
	namespace string
	docs      []document
	// tokens has a reader's token for each laptop.
	tokens []string
	edits  int
}

func (s *fleetSet) scope() string { return s.namespace + ".prod" }

// fleetFigures are the measures of one set.
type fleetFigures struct {
	laptopFigures
	daemonFigures
}

func (b *bench) fleet(ctx context.Context) error {
	skillctl, err := b.compile(ctx, "skillctl")
	if err != nil {
		return err
	}
	d, err := b.fresh(ctx, "fleet")
	if err != nil {
		return err
	}
	var sets [2]*fleetSet
	for i, size := range []int{smallSet, largeSet} {
		if sets[i], err = b.makeFleetSet(ctx, d, size); err != nil {
			return err
		}
	}
	if _, err := d.db.Exec(ctx, `VACUUM ANALYZE`); err != nil {
		return err
	}
	var figures [2]fleetFigures
	machines, err := b.timeLaptops(ctx, skillctl, sets, &figures)
	if err != nil {
		return err
	}
	if err := b.timeDaemon(ctx, machines, &figures); err != nil {
		return err
	}
	d.stop()
	starts, err := b.timeStarts(ctx)
	if err != nil {
		return err
	}
	printFleet(figures[0], figures[1], starts)
	return nil
}

func printFleet(small, large fleetFigures, starts [2]startFigures) {
	row := func(name string, a, b time.Duration) string {
		return fmt.Sprintf("%s\t%s\t%s\t%.1f", name, ms(a), ms(b), ratio(a, b))
	}
	sizes := fmt.Sprintf(", %d against %d", largeSet, smallSet)
	restarts := fmt.Sprintf(" with %d skills, against %d", starts[1].skills, starts[0].skills)
	const storm = "Search p50 while %d laptops sync %s after a promotion of %d, against idle"
	table("A fleet", "Measure\tThis\tAgainst\tRatio",
		row("First sync"+sizes, large.first, small.first),
		row(fmt.Sprintf("First sync of %d, against unpacking the same zips", smallSet), small.first, small.unpacking),
		row(fmt.Sprintf("First sync of %d, against unpacking the same zips", largeSet), large.first, large.unpacking),
		row("A one-skill update"+sizes, large.update, small.update),
		row(fmt.Sprintf("A one-skill update of %d, against an unchanged sync", largeSet), large.update, large.unchanged),
		row("Daemon CPU for an unchanged laptop"+sizes, large.check.daemon, small.check.daemon),
		row("The same with Postgres's", large.check.all, small.check.all),
		row("The same where access is recorded", large.recorded.all, small.recorded.all),
		row(fmt.Sprintf(storm, laptops, "at once", smallSet), small.searchAtOnce, small.idleSearch),
		row(fmt.Sprintf(storm, laptops, "at once", largeSet), large.searchAtOnce, large.idleSearch),
		row(fmt.Sprintf(storm, laptops, "within a second", smallSet), small.searchSpread, small.idleSearch),
		row(fmt.Sprintf(storm, laptops, "within a second", largeSet), large.searchSpread, large.idleSearch),
		row("Restart to ready"+restarts, starts[1].again, starts[0].again),
		row("A start with no saved index"+restarts, starts[1].first, starts[0].first))
	both := func(name string, of func(fleetFigures) string) string {
		return name + "\t" + of(small) + "\t" + of(large)
	}
	table("One replica", fmt.Sprintf("Measure\t%d members\t%d members", smallSet, largeSet),
		both("Written by a first sync", func(f fleetFigures) string { return fmt.Sprintf("%.0f MB", float64(f.written)/1e6) }),
		both("Written by unpacking", func(f fleetFigures) string { return fmt.Sprintf("%.0f MB", float64(f.unpacked)/1e6) }),
		both("CPU for a first sync, with Postgres's", func(f fleetFigures) string { return ms(f.firstCPU) }),
		both("Unchanged laptops a second", func(f fleetFigures) string { return fmt.Sprintf("%.0f", f.check.perSecond) }),
		both("The same where access is recorded", func(f fleetFigures) string { return fmt.Sprintf("%.0f", f.recorded.perSecond) }),
		both("An unchanged laptop's CPU just after a write", func(f fleetFigures) string { return ms(f.afterWrite) }),
		both("Laptops updated a second", func(f fleetFigures) string { return fmt.Sprintf("%.0f", laptops/f.storm.Seconds()) }),
		both("Slowest search meanwhile", func(f fleetFigures) string { return ms(f.worstSearch) }),
		both("Prompts a second", func(f fleetFigures) string { return fmt.Sprintf("%.0f", f.prompts) }))
}

func (b *bench) makeFleetSet(ctx context.Context, d *daemon, size int) (*fleetSet, error) {
	progress("making a set of %d", size)
	s := &fleetSet{daemon: d, namespace: fmt.Sprint("fleet-", size), docs: b.sample(size, size/3, 1)}
	if _, err := d.CreateNamespace(ctx, &skillregv1.CreateNamespaceRequest{Name: s.namespace}); err != nil {
		return nil, err
	}
	// No finding holds a skill, so that the set has its full size.
	holdNothing := &skillregv1.UpdateNamespaceRequest{Namespace: s.namespace, HoldRules: &skillregv1.Names{}}
	if _, err := d.UpdateNamespace(ctx, holdNothing); err != nil {
		return nil, err
	}
	if _, err := concurrently(ctx, clients, size, s.publishWithFiles); err != nil {
		return nil, err
	}
	for i := range laptops {
		token, err := d.CreateToken(ctx, &skillregv1.CreateTokenRequest{
			Principal: fmt.Sprint("user-", i), Grants: []*skillregv1.Grant{{Namespace: s.namespace, Role: "reader"}},
		})
		if err != nil {
			return nil, err
		}
		s.tokens = append(s.tokens, token.GetSecret())
	}
	if err := d.embedded(ctx, s.namespace); err != nil {
		return nil, err
	}
	return s, s.promote(ctx)
}

// publishWithFiles publishes a skill with two reference files, which are other skills' texts.
func (s *fleetSet) publishWithFiles(ctx context.Context, i int) error {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, text := range map[string]string{
		"SKILL.md":            s.docs[i].SkillMD,
		"references/more.md":  s.docs[(i+1)%len(s.docs)].body(),
		"references/notes.md": fmt.Sprintf("%s\n\nEdit %d.\n", s.docs[(i+2)%len(s.docs)].body(), s.edits),
	} {
		file, err := w.Create(name)
		if err != nil {
			return err
		}
		if _, err := file.Write([]byte(text)); err != nil {
			return err
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	_, err := s.PublishSkill(ctx, &skillregv1.PublishSkillRequest{
		Namespace: s.namespace, Name: s.docs[i].Name, Source: &skillregv1.PublishSkillRequest_Archive{Archive: archive.Bytes()},
	})
	return err
}

// promote brings staging up to date, and promotes it to prod.
func (s *fleetSet) promote(ctx context.Context) error {
	staging := &skillregv1.PutSetRequest{Namespace: s.namespace, Name: "staging", Rule: &skillregv1.SetRule{All: true}}
	if _, err := s.PutSet(ctx, staging); err != nil {
		return err
	}
	_, err := s.PromoteSet(ctx, &skillregv1.PromoteSetRequest{Namespace: s.namespace, Name: "prod", From: "staging"})
	return err
}

// changeOne gives prod a new revision of one skill.
func (s *fleetSet) changeOne(ctx context.Context) error {
	s.edits++
	if err := s.publishWithFiles(ctx, 0); err != nil {
		return err
	}
	return s.promote(ctx)
}

// startFigures say how long a daemon takes to be ready, without a saved index and with one.
type startFigures struct {
	skills       int
	first, again time.Duration
}

// timeStarts starts daemons on the corpus, and on ten times as many skills.
func (b *bench) timeStarts(ctx context.Context) (figures [2]startFigures, err error) {
	b.size = 10 * len(b.corpus)
	names := []string{"corpus", fmt.Sprint("synthetic-", b.size)}
	if err := b.makeSynthetic(ctx, names[1]); err != nil {
		return figures, err
	}
	progress("restarting")
	var times [2][]time.Duration
	for round := range 4 {
		for i, name := range names {
			saved := b.savedIndex(name)
			if round == 0 {
				_ = os.Remove(saved) // An earlier run may have left one.
			}
			d, err := b.start(ctx, name)
			if err != nil {
				return figures, err
			}
			if figures[i].skills, err = d.count(ctx); err != nil {
				return figures, err
			}
			// A small corpus gets no saved index, so the wait has an end.
			for wait := time.Now().Add(5*time.Second + d.startup); time.Now().Before(wait); time.Sleep(100 * time.Millisecond) {
				if _, err := os.Stat(saved); err == nil {
					break
				}
			}
			d.stop()
			times[i] = append(times[i], d.startup)
		}
	}
	for i := range figures {
		figures[i].first, figures[i].again = times[i][0], median(times[i][1:])
	}
	return figures, nil
}
