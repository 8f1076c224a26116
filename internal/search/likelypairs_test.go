package search

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
)

// plantedRecall returns how many of 200 pairs are found among n strings. They
// differ in 68 of 384 bits, as do the signs of vectors with a cosine of 0.85.
func plantedRecall(tb testing.TB, find func(context.Context, [][]byte, int) ([]Pair, error), n int) (found int) {
	const planted = 200
	source := rand.NewChaCha8([32]byte{1})
	signs := make([][]byte, n)
	for i := range signs {
		signs[i] = make([]byte, 48)
		_, _ = source.Read(signs[i])
	}
	for i := range planted {
		signs[n-1-i] = slices.Clone(signs[i])
		for _, bit := range rand.New(source).Perm(384)[:68] {
			signs[n-1-i][bit/8] ^= 1 << (bit % 8)
		}
	}
	pairs, err := find(tb.Context(), signs, planted)
	if err != nil {
		tb.Fatal(err)
	}
	for i, p := range pairs {
		if p.First < planted && p.Second == n-1-p.First && !slices.Contains(pairs[:i], p) {
			found++
		}
	}
	return found
}

func TestLikelyPairsOfALongList(t *testing.T) {
	t.Parallel()
	if found := plantedRecall(t, LikelyPairs, maxComparedInFull+1); found < 190 {
		t.Errorf("found %d of the 200 closest pairs", found)
	}
}

func BenchmarkPairsOf100000(b *testing.B) {
	finders := map[string]func(context.Context, [][]byte, int) ([]Pair, error){"likely": LikelyPairs, "closest": closestPairs}
	for name, find := range finders {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(plantedRecall(b, find, 100_000)), "found/200")
			}
		})
	}
}
