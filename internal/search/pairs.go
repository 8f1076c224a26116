package search

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// Pair is two places in a list.
type Pair struct {
	First, Second int
	differences   int
}

// closestPairs returns the n pairs of bit strings, all of one length, that
// differ least. Given the signs of vectors, it finds those with the highest
// cosines some hundred times faster than computing them all would.
func closestPairs(ctx context.Context, signs [][]byte, n int) ([]Pair, error) {
	if len(signs) == 0 {
		return nil, nil
	}
	width := (len(signs[0]) + 7) / 8
	words, padded := make([]uint64, 0, width*len(signs)), make([]byte, 8*width)
	for _, s := range signs {
		copy(padded, s)
		for i := range width {
			words = append(words, binary.LittleEndian.Uint64(padded[8*i:]))
		}
	}
	var pairs []Pair
	bound := math.MaxInt
	trim := func() {
		slices.SortStableFunc(pairs, func(a, b Pair) int { return cmp.Compare(a.differences, b.differences) })
		if len(pairs) >= n {
			pairs, bound = pairs[:n], pairs[n-1].differences
		}
	}
	for i := range signs {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		first := words[i*width : (i+1)*width]
		for j := i + 1; j < len(signs); j++ {
			second, differences := words[j*width:(j+1)*width], 0
			for k := 0; k < len(first) && differences < bound; k++ {
				differences += bits.OnesCount64(first[k] ^ second[k])
			}
			if differences < bound {
				if pairs = append(pairs, Pair{i, j, differences}); len(pairs) >= 2*n {
					trim()
				}
			}
		}
	}
	trim()
	return pairs, nil
}
