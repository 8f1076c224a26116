package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// metric scores one query's ranking of names, from 0 to 1.
type metric func(ranked, relevant []string) float64

func ndcg(ranked, relevant []string) float64 {
	gain, ideal := 0.0, 0.0
	for i := range depth {
		worth := 1 / math.Log2(float64(i+2))
		if i < len(ranked) && slices.Contains(relevant, ranked[i]) {
			gain += worth
		}
		if i < len(relevant) {
			ideal += worth
		}
	}
	return gain / ideal
}

func found(k int, ranked, relevant []string) (n float64) {
	for _, name := range ranked[:min(k, len(ranked))] {
		if slices.Contains(relevant, name) {
			n++
		}
	}
	return n
}

func recall(ranked, relevant []string) float64 {
	return found(depth, ranked, relevant) / float64(len(relevant))
}

func firstHit(ranked, relevant []string) float64 { return found(1, ranked, relevant) }

// bySet returns a metric's percentage in each set, given a ranking for each query.
func (d *dataset) bySet(m metric, rankings [][]string) []float64 {
	sums, counts := make([]float64, len(d.sets)), make([]float64, len(d.sets))
	for i, q := range d.queries {
		sums[q.set] += m(rankings[i], q.relevant)
		counts[q.set]++
	}
	for i := range sums {
		sums[i] *= 100 / counts[i]
	}
	return sums
}

func namesOf(results [][]*skillregv1.SearchResult) [][]string {
	names := make([][]string, len(results))
	for i, page := range results {
		for _, result := range page {
			names[i] = append(names[i], result.GetName())
		}
	}
	return names
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value / float64(len(values))
	}
	return sum
}

func percentile(times []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)*p/100]
}

func median(times []time.Duration) time.Duration { return percentile(times, 50) }

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func milliseconds(d time.Duration) float64 { return ratio(d, time.Millisecond) }

func ms(d time.Duration) string { return fmt.Sprintf("%.2f ms", milliseconds(d)) }
