package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// step does the ith piece of some work.
type step func(ctx context.Context, i int) error

// inTurns times each step for 0 to n-1. The steps take turns of a few pieces,
// so that all meet the same load on the machine, each with warm caches.
func inTurns(ctx context.Context, n int, steps ...step) ([][]time.Duration, error) {
	const turn = 25
	times := make([][]time.Duration, len(steps))
	for start := 0; start < n; start += turn {
		for s, do := range steps {
			for i := start; i < min(start+turn, n); i++ {
				began := time.Now()
				if err := do(ctx, i); err != nil {
					return nil, err
				}
				times[s] = append(times[s], time.Since(began))
			}
		}
	}
	return times, nil
}

// ratesInTurns returns how many pieces a second each step does for several
// clients at once. The steps take turns, each long enough to keep them all busy.
func ratesInTurns(ctx context.Context, n int, steps ...step) ([]float64, error) {
	const turn = 12 * clients
	took := make([]time.Duration, len(steps))
	for start := 0; start < n; start += turn {
		for s, do := range steps {
			d, err := concurrently(ctx, clients, min(turn, n-start), func(ctx context.Context, i int) error { return do(ctx, start+i) })
			if err != nil {
				return nil, err
			}
			took[s] += d
		}
	}
	rates := make([]float64, len(steps))
	for s := range steps {
		rates[s] = float64(n) / took[s].Seconds()
	}
	return rates, nil
}

func (s system) searching(queries []query) step {
	return func(ctx context.Context, i int) error {
		_, err := s.search(ctx, queries[i].Text)
		return err
	}
}

// workloads deals the queries, in random order, into three lots, so that no
// system is timed on one that it has seen.
func (d *dataset) workloads() (warmUp, single, concurrent []query) {
	queries := shuffled(d.queries, 1)
	n := len(queries)
	return queries[:n/20], queries[n/20 : n/2], queries[n/2:]
}

func (b *bench) speed(ctx context.Context) error {
	d, err := b.corpusDaemon(ctx)
	if err != nil {
		return err
	}
	d.stop()
	if d, err = b.start(ctx, "corpus"); err != nil {
		return err
	}
	systems, err := b.systems(ctx, d)
	if err != nil {
		return err
	}
	warmUp, single, concurrent := b.workloads()
	var steps, concurrentSteps []step
	for _, s := range systems {
		if _, err := concurrently(ctx, clients, len(warmUp), s.searching(warmUp)); err != nil {
			return err
		}
		steps, concurrentSteps = append(steps, s.searching(single)), append(concurrentSteps, s.searching(concurrent))
	}
	floor, err := b.modelFloor(ctx, d, single)
	if err != nil {
		return err
	}
	progress("timing %d queries", len(single))
	times, err := inTurns(ctx, len(single), append(steps, floor)...)
	if err != nil {
		return err
	}
	progress("timing %d queries from %d clients", len(concurrent), clients)
	rates, err := ratesInTurns(ctx, len(concurrent), concurrentSteps...)
	if err != nil {
		return err
	}

	rows := []string{fmt.Sprintf("System\tp50\tp95\tSearches a second, %d clients", clients)}
	p50, rate := map[string]time.Duration{}, map[string]float64{}
	for i, s := range systems {
		p50[s.name], rate[s.name] = median(times[i]), rates[i]
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%.0f", s.name, ms(p50[s.name]), ms(percentile(times[i], 95)), rate[s.name]))
	}
	table(fmt.Sprintf("Search over %d skills", len(b.corpus)), rows...)
	if b.baselines {
		fmt.Printf("\nAgainst the stock hybrid: %.1f times faster at p50, and %.1f times the searches a second.\n",
			ratio(p50[stockHybrid], p50[ours]), rate[ours]/rate[stockHybrid])
	}

	if err := d.byVector(ctx, single, times[0], times[len(systems)]); err != nil {
		return err
	}

	load, again, loadFloor, err := d.loading(ctx)
	if err != nil {
		return err
	}
	table("Loads", "Call\tp50\tIts floor\tRatio",
		fmt.Sprintf("LoadSkill\t%s\t%s\t%.2f", ms(load), ms(loadFloor), ratio(load, loadFloor)),
		fmt.Sprintf("LoadSkill, again\t%s\t%s\t%.2f", ms(again), ms(loadFloor), ratio(again, loadFloor)))
	memory, err := d.peakMemory()
	if err != nil {
		return err
	}
	fmt.Printf("\nPeak memory %.0f MB.\n", memory)
	return b.drawPlot(p50)
}

// byVector splits the times of some searches, and of [bench.modelFloor] for the same queries, by
// the vector that ranked each.
func (d *daemon) byVector(ctx context.Context, queries []query, took, floor []time.Duration) error {
	replies, err := system{ours, d, func(r *skillregv1.SearchSkillsRequest) { r.Explain = true }}.askAll(ctx, queries)
	if err != nil {
		return err
	}
	times, floors := map[string][]time.Duration{}, map[string][]time.Duration{}
	for i, reply := range replies {
		by := reply.GetQueryVector()
		times[by], floors[by] = append(times[by], took[i]), append(floors[by], floor[i])
	}
	rows := []string{"Vector\tShare of searches\tp50\tp95\tA model run, a probe and an empty RPC\tp50 against that"}
	for _, by := range slices.Sorted(maps.Keys(times)) {
		p50, floor := median(times[by]), median(floors[by])
		rows = append(rows, fmt.Sprintf("%s\t%.1f%%\t%s\t%s\t%s\t%.2f", by, 100*float64(len(times[by]))/float64(len(queries)),
			ms(p50), ms(percentile(times[by], 95)), ms(floor), ratio(p50, floor)))
	}
	table("The same searches, by the query's vector", rows...)
	return nil
}

// emptyRPC calls a method that the daemon has but leaves unimplemented. A health
// check would not do, as it reads the database.
func (d *daemon) emptyRPC(ctx context.Context) error {
	_, err := grpc_health_v1.NewHealthClient(d.conn).List(ctx, &grpc_health_v1.HealthListRequest{})
	if status.Code(err) != codes.Unimplemented {
		return errors.Join(errors.New("the health List RPC is no longer empty"), err)
	}
	return nil
}

// vectors opens the daemon's store, to make the probes that the daemon makes.
func (b *bench) vectors(ctx context.Context, d *daemon) (*store.Store, store.VectorSpace, error) {
	var space store.VectorSpace
	if err := d.db.QueryRow(ctx, `SELECT id, dimensions FROM embedding_models ORDER BY id`).Scan(&space.ID, &space.Dimensions); err != nil {
		return nil, space, err
	}
	s, err := store.Open(ctx, d.db.Config().ConnString())
	if err == nil {
		b.later(s.Close)
	}
	return s, space, err
}

// probeWidth is how many neighbours a search of every skill asks for.
const probeWidth = 24

// modelFloor is what a search that runs the model cannot do without: an embedding, a probe and an RPC.
func (b *bench) modelFloor(ctx context.Context, d *daemon, queries []query) (step, error) {
	embedder, err := b.embedder(ctx)
	if err != nil {
		return nil, err
	}
	s, space, err := b.vectors(ctx, d)
	return func(ctx context.Context, i int) error {
		vectors, err := embedder.Queries(ctx, []string{search.QueryPassage(queries[i].Text)})
		if err != nil {
			return err
		}
		if _, err := s.ProbeVectors(ctx, space, vectors[0], probeWidth, search.Beam(len(b.corpus)), nil); err != nil {
			return err
		}
		return d.emptyRPC(ctx)
	}, err
}

// loading returns the medians of a skill's first LoadSkill, of its second, and of
// reading the same instructions by primary key and making an empty RPC.
func (d *daemon) loading(ctx context.Context) (load, again, floor time.Duration, err error) {
	type target struct {
		Name     string
		Revision int64
	}
	rows, _ := d.db.Query(ctx, `SELECT s.name, r.id FROM skills s JOIN revisions r ON r.skill_id = s.id AND r.number = s.default_number
		WHERE s.deleted_at IS NULL ORDER BY md5(r.instructions) LIMIT 4000`) // The hash shuffles them, and has Postgres read each.
	targets, err := pgx.CollectRows(rows, pgx.RowToStructByPos[target])
	if err != nil {
		return 0, 0, 0, err
	}
	loadSkill := func(ctx context.Context, i int) error {
		_, err := d.LoadSkill(ctx, &skillregv1.LoadSkillRequest{Namespace: skill.DefaultNamespace, Ref: targets[i].Name})
		return err
	}
	times, err := inTurns(ctx, len(targets), loadSkill, loadSkill,
		func(ctx context.Context, i int) error {
			var instructions string
			row := d.db.QueryRow(ctx, `SELECT instructions FROM revisions WHERE id = $1`, targets[i].Revision)
			if err := row.Scan(&instructions); err != nil {
				return err
			}
			return d.emptyRPC(ctx)
		})
	if err != nil {
		return 0, 0, 0, err
	}
	return median(times[0]), median(times[1]), median(times[2]), nil
}
