package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// signals are those that explain reports, but for examples, which the corpus lacks.
// The last has a weight set by rule,
// so a fit leaves it alone.
var signals = [...]string{"meaning", "words", "prominence", "phrases", "name"}

// scaling multiplies each signal's points. All ones is the daemon's ranking.
type scaling [len(signals)]float64

var asShipped = scaling{1, 1, 1, 1, 1}

type explained struct {
	name   string
	points scaling
}

func (e explained) total(by scaling) (sum float64) {
	for i, points := range e.points {
		sum += by[i] * points
	}
	return sum
}

// ablations reorders each query's first 40 hits by their explained points.
func (b *bench) ablations(ctx context.Context, d *daemon) error {
	results, err := system{"skillreg, explained", d, func(r *skillregv1.SearchSkillsRequest) {
		r.MinScore, r.Explain, r.PageSize = new(0.0), true, 40
	}}.searchAll(ctx, b.queries)
	if err != nil {
		return err
	}
	hits := make([][]explained, len(results))
	for i, page := range results {
		for _, result := range page {
			e := explained{name: result.GetName()}
			for _, signal := range result.GetSignals() {
				if at := slices.Index(signals[:], signal.GetName()); at >= 0 {
					e.points[at] = signal.GetPoints()
				}
			}
			hits[i] = append(hits[i], e)
		}
	}
	rows := []string{"Ranking\tnDCG@10\t" + strings.Join(b.sets, "\t")}
	add := func(name string, scalingOf func(set int) scaling) {
		rankings := make([][]string, len(hits))
		for i, q := range b.queries {
			by := scalingOf(q.set)
			highestFirst := func(a, b explained) int { return cmp.Compare(b.total(by), a.total(by)) }
			for _, hit := range slices.SortedStableFunc(slices.Values(hits[i]), highestFirst) {
				rankings[i] = append(rankings[i], hit.name)
			}
		}
		sets := b.bySet(ndcg, rankings)
		rows = append(rows, fmt.Sprintf("%s\t%.1f%s", name, mean(sets), cells(sets)))
	}
	add("all signals", func(int) scaling { return asShipped })
	for i, signal := range signals {
		without := asShipped
		without[i] = 0
		add("without "+signal, func(int) scaling { return without })
	}
	if len(b.sets) > 1 {
		var heldOut []scaling
		for set := range b.sets {
			heldOut = append(heldOut, b.fit(hits, set))
		}
		add("weights fitted without the set scored", func(set int) scaling { return heldOut[set] })
	}
	table("Ablations, uncut", rows...)
	return nil
}

// fit finds the scaling that makes relevant hits likeliest under a softmax. It
// sees no query of the set left out, nor any that shares an answer with it.
func (b *bench) fit(hits [][]explained, leftOut int) scaling {
	unseen, sizes := map[string]bool{}, make([]float64, len(b.sets))
	for _, q := range b.queries {
		sizes[q.set]++
		for _, name := range q.relevant {
			unseen[name] = unseen[name] || q.set == leftOut
		}
	}
	by := scaling{0, 0, 0, 0, 1}
	for range 400 {
		var slope scaling
		weights := math.SmallestNonzeroFloat64
		for i, q := range b.queries {
			if slices.ContainsFunc(q.relevant, func(name string) bool { return unseen[name] }) {
				continue
			}
			// Sets count equally, except that a small one is too noisy to.
			weight := 1 / max(sizes[q.set], 100)
			for k, s := range gradient(hits[i], q.relevant, by) {
				slope[k] += weight * s
			}
			weights += weight
		}
		for k := range len(by) - 1 {
			by[k] += 0.3 * slope[k] / weights
		}
	}
	return by
}

func gradient(hits []explained, relevant []string, by scaling) (slope scaling) {
	var wanted, expected scaling
	answers, mass := 0.0, 0.0
	for _, hit := range hits {
		odds, answer := math.Exp(hit.total(by)), 0.0
		if slices.Contains(relevant, hit.name) {
			answer = 1
		}
		answers, mass = answers+answer, mass+odds
		for k, points := range hit.points {
			wanted[k] += answer * points
			expected[k] += odds * points
		}
	}
	if answers > 0 {
		for k := range slope {
			slope[k] = wanted[k]/answers - expected[k]/mass
		}
	}
	return slope
}
