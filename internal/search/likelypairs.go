package search

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

const (
	// maxComparedInFull is the most strings of which every pair is compared.
	maxComparedInFull = 1 << 14
	// A longer list is sorted pairRounds times, each time by different bits. Strings are then
	// compared within runs of pairRun, and each run gives its pairsPerRun closest pairs.
	pairRounds, pairRun, pairsPerRun = 12, 512, 100
)

// LikelyPairs is closestPairs at a cost that grows only with the length of a
// long list. Strings that differ little are likely to sort side by side at least
// once, and equal ones nearly certain to, but it can miss a pair.
func LikelyPairs(ctx context.Context, signs [][]byte, n int) ([]Pair, error) {
	if len(signs) <= maxComparedInFull {
		return closestPairs(ctx, signs, n)
	}
	found := map[Pair]bool{}
	order, run := make([]uint64, len(signs)), make([][]byte, pairRun)
	for round := range pairRounds {
		for place, s := range signs { // Four of its bytes go above its place.
			order[place] = uint64(place)
			for i := range 4 {
				order[place] |= uint64(s[(round*len(s)/pairRounds+i)%len(s)]) << (56 - 8*i)
			}
		}
		slices.Sort(order)
		for keys := range slices.Chunk(order, pairRun) {
			place := func(i int) int { return int(uint32(keys[i])) }
			for i := range keys {
				run[i] = signs[place(i)]
			}
			pairs, err := closestPairs(ctx, run[:len(keys)], pairsPerRun)
			if err != nil {
				return nil, err
			}
			for _, p := range pairs {
				a, b := place(p.First), place(p.Second)
				found[Pair{min(a, b), max(a, b), p.differences}] = true
			}
		}
	}
	pairs := slices.SortedFunc(maps.Keys(found), func(a, b Pair) int {
		return cmp.Or(cmp.Compare(a.differences, b.differences), cmp.Compare(a.First, b.First), cmp.Compare(a.Second, b.Second))
	})
	return pairs[:min(n, len(pairs))], nil
}
