package search

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// Neighbor is a skill's similarity to a query, on the scale of [Calibration].
type Neighbor struct {
	ID         int64
	Similarity float64
}

// Vectors compares one query with the skills' vectors. Both methods return, in
// no order, the n nearest skills and the skills in also, but for those that
// have no vector.
type Vectors interface {
	// Probe looks among all skills, and misses fewer the wider its beam is.
	Probe(ctx context.Context, n, beam int, also []int64) (nearest, others []Neighbor, err error)
	// Scan looks among the given skills, and misses none.
	Scan(ctx context.Context, among []int64, n int, also []int64) (nearest, others []Neighbor, err error)
}

const (
	// scanUpTo is about the number of skills whose scan costs what a probe does.
	scanUpTo = 1000
	// maxProbe is the most that pgvector's HNSW returns from one probe.
	maxProbe = 1000
)

// Beam returns the width of HNSW search that finds over 97% of the ten nearest
// among so many skills. The curve is fitted to the scale benchmark's two sizes.
func Beam(skills int) int { return min(max(64, int(0.18*math.Pow(float64(skills), 0.62))), maxProbe) }

// neighbors returns the n nearest skills that admit accepts, and the
// similarities of those in also. A probe knows nothing of filters, so it asks
// for enough that n should pass them; when too few do, a scan takes over.
func (ix *Index) neighbors(ctx context.Context, r *Request, admit admission, n, beam int, also []int64) (nearest, others []Neighbor, err error) {
	var width int
	ix.read(r.Filter, func(v *view) {
		if v.live > scanUpTo && (!v.selective() || len(v.ids(admit(v), scanUpTo+1)) > scanUpTo) {
			width = (n + n/2) * len(ix.entries) / v.live
		}
	})
	for ; 0 < width && width <= maxProbe; width = widen(width) {
		if nearest, others, err = r.Vectors.Probe(ctx, width, max(width, beam), also); err != nil {
			return nil, nil, err
		}
		if nearest = ix.admitted(r.Filter, admit, nearest, n); len(nearest) == n {
			return nearest, others, nil
		}
	}
	var among []int64
	if ix.read(r.Filter, func(v *view) { among = v.ids(admit(v), v.live) }); len(among) == 0 {
		return nil, nil, nil
	}
	// The spare ones let ties be broken here, by name.
	nearest, others, err = r.Vectors.Scan(ctx, among, 2*n, also)
	return ix.admitted(r.Filter, admit, nearest, n), others, err
}

func widen(width int) int {
	if width == maxProbe {
		return 0
	}
	return min(5*width, maxProbe)
}

func (ix *Index) admitted(f Filter, admit admission, found []Neighbor, n int) []Neighbor {
	ix.read(f, func(v *view) {
		accepts := admit(v)
		found = slices.DeleteFunc(found, func(n Neighbor) bool { return ix.entries[n.ID] == nil || !accepts(ix.entries[n.ID]) })
		slices.SortFunc(found, func(a, b Neighbor) int {
			if a.Similarity == b.Similarity {
				return cmp.Compare(ix.entries[a.ID].Name, ix.entries[b.ID].Name)
			}
			return cmp.Compare(b.Similarity, a.Similarity)
		})
	})
	return found[:min(n, len(found))]
}

// NearCopies returns the n skills closest to a vector, closest first, for a caller
// that wants only the very close. A narrow beam finds those as surely as a wide one.
func (ix *Index) NearCopies(ctx context.Context, f Filter, vectors Vectors, n int) ([]Neighbor, error) {
	nearest, _, err := ix.neighbors(ctx, &Request{Filter: f, Vectors: vectors}, admitAll, n, Beam(ix.Len())/4, nil)
	return nearest, err
}
