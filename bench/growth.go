package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// sizes are two registries, of which the second has ten times as much of something.
type sizes [2]*daemon

// growthReport gathers the rows of two tables: calls at both sizes, and calls
// against what they should cost no more than.
type growthReport struct{ tenfold, against []string }

// growth measures what a large company has many of, besides skills.
func (b *bench) growth(ctx context.Context) (err error) {
	var g growthReport
	var byNamespaces, bySkills sizes
	for i := range byNamespaces {
		if byNamespaces[i], err = b.fresh(ctx, fmt.Sprint("teams-", i)); err != nil {
			return err
		}
	}
	if err := b.manyNamespaces(ctx, &g, byNamespaces); err != nil {
		return err
	}
	byNamespaces[0].stop()
	byNamespaces[1].stop()

	b.later(func() { _ = os.RemoveAll(filepath.Join(b.work, "grown")) })
	if err := b.copyCorpus(ctx, "grown"); err != nil {
		return err
	}
	if bySkills[0], err = b.fresh(ctx, "tenth"); err != nil {
		return err
	}
	if bySkills[1], err = b.start(ctx, "grown"); err != nil {
		return err
	}
	for _, part := range []func(context.Context, *growthReport, sizes) error{
		b.importAgain, b.manySkills, b.installIndex, b.throughSet, b.manyTokens, b.manyEvents,
	} {
		if err := part(ctx, &g, bySkills); err != nil {
			return err
		}
	}
	table("Ten times as many", append([]string{"Call\tBefore\tAfter\tRatio"}, g.tenfold...)...)
	table("Beside other work", append([]string{"Call\tAgainst\tMeasured\tRatio"}, g.against...)...)
	return nil
}

func timesRow(name string, base, measured time.Duration) string {
	row := fmt.Sprintf("%s\t%s\t%s\t%.2f", name, ms(base), ms(measured), ratio(measured, base))
	progress("%s", row)
	return row
}

// compare adds a row for the median of n calls at each size.
func (g *growthReport) compare(
	ctx context.Context, name string, s sizes, n int, call func(ctx context.Context, d *daemon, i int) error,
) error {
	at := func(d *daemon) step { return func(ctx context.Context, i int) error { return call(ctx, d, i) } }
	times, err := inTurns(ctx, n, at(s[0]), at(s[1]))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	g.tenfold = append(g.tenfold, timesRow(name, median(times[0]), median(times[1])))
	return nil
}

// analyze does now what Postgres would otherwise do in the middle of a measurement.
func (s sizes) analyze(ctx context.Context) error {
	for _, d := range s {
		if _, err := d.db.Exec(ctx, `VACUUM ANALYZE`); err != nil {
			return err
		}
	}
	return nil
}

// expect keeps a call that returns the wrong thing from passing for a fast one.
func expect(got, want int, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("got %d, want %d", got, want)
	}
	return err
}
