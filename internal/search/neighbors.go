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

// Vectors compares one query with the stored vectors. Probe and Scan return, in no order, the
// n nearest skills and the skills in also. They leave out skills that have no vector.
type Vectors interface {
	// Probe looks among all skills, unless [Request.ProbesFilter] is set. It may miss some, but
	// fewer the wider its beam is.
	Probe(ctx context.Context, n, beam int, also []int64) (nearest, others []Neighbor, err error)
	// Scan looks among the given skills, and misses none.
	Scan(ctx context.Context, among []int64, n int, also []int64) (nearest, others []Neighbor, err error)
	// ProbeExamples and ScanExamples return about the n nearest example requests, by their
	// skills' IDs. If the skill whose ID is without has the query itself as an example, they
	// leave that example out.
	ProbeExamples(ctx context.Context, n int, without int64) ([]Neighbor, error)
	ScanExamples(ctx context.Context, among []int64, n int, without int64) ([]Neighbor, error)
}

const (
	// scanUpTo is about the number of skills whose scan costs what a probe does.
	scanUpTo = 1000
	// maxProbe is the most that pgvector's HNSW returns from one probe.
	maxProbe = 1000
	// nearestExamples is more than one skill is likely to have on one subject.
	nearestExamples = 64
	// Examples lie in tight clusters, between which a probe can miss a lone one. So
	// they are scanned well past the point where that is the faster way.
	scanExamplesUpTo = 5000
)

// Beam returns the width of HNSW search that finds over 97% of the ten nearest
// among so many skills. The curve is fitted to the scale benchmark's two sizes.
func Beam(skills int) int { return min(max(64, int(0.18*math.Pow(float64(skills), 0.62))), maxProbe) }

// compare is neighbors for a search. It compares the query with every skill of a
// small catalogue, whatever the filter, and so learns the query's background too.
func (in *reading) compare(
	ctx context.Context, r *Request, q *query, admit admission, n int, also []int64,
) (nearest, others []Neighbor, err error) {
	var every []int64
	in.do(func(v *view) {
		if v.live <= scanUpTo {
			every = v.ids(func(*entry) bool { return true }, v.live)
		}
	})
	if len(every) == 0 {
		return in.neighbors(ctx, r, admit, n, Beam(in.index.Len()), also)
	}
	all, _, err := r.Vectors.Scan(ctx, every, len(every), nil)
	q.background = backgroundOf(all)
	return in.admitted(admit, slices.Clone(all), n), all, err
}

// neighbors returns the n nearest skills that admit accepts, and the
// similarities of those in also. A probe knows nothing of filters, so it asks
// for enough that n should pass them; when too few do, a scan takes over.
func (in *reading) neighbors(
	ctx context.Context, r *Request, admit admission, n, beam int, also []int64,
) (nearest, others []Neighbor, err error) {
	var width int
	in.do(func(v *view) {
		if v.live > scanUpTo && (!v.selective() || len(v.ids(admit(v), scanUpTo+1)) > scanUpTo) {
			if width = n + n/2; !r.ProbesFilter {
				width = width * len(in.index.entries) / v.live
			}
		}
	})
	for ; 0 < width && width <= maxProbe; width = widen(width) {
		if nearest, others, err = r.Vectors.Probe(ctx, width, max(width, beam), also); err != nil {
			return nil, nil, err
		}
		if nearest = in.admitted(admit, nearest, n); len(nearest) == n {
			return nearest, others, nil
		}
	}
	var among []int64
	if in.do(func(v *view) { among = v.ids(admit(v), v.live) }); len(among) == 0 {
		return nil, nil, nil
	}
	// Asking for a few more than n lets ties be broken here, by name.
	nearest, others, err = r.Vectors.Scan(ctx, among, 2*n, also)
	return in.admitted(admit, nearest, n), others, err
}

// nearExamples returns the skills that have the example requests nearest the query,
// each with the similarity of its nearest one.
func (in *reading) nearExamples(ctx context.Context, r *Request, admit admission) ([]Neighbor, error) {
	var width int
	var among []int64
	in.do(func(v *view) {
		if v.examples == 0 {
			return
		}
		if v.examples > scanExamplesUpTo && !v.selective() {
			if width = nearestExamples * max(in.index.examples, v.examples) / v.examples; width <= maxProbe {
				return
			}
		}
		width, among = 0, v.withExamples(admit(v))
	})
	var found []Neighbor
	var err error
	if width > 0 {
		found, err = r.Vectors.ProbeExamples(ctx, width, r.Without)
	} else if len(among) > 0 {
		found, err = r.Vectors.ScanExamples(ctx, among, nearestExamples, r.Without)
	}
	met := map[int64]bool{}
	return slices.DeleteFunc(in.admitted(admit, found, nearestExamples), func(n Neighbor) bool {
		repeated := met[n.ID]
		met[n.ID] = true
		return repeated
	}), err
}

func widen(width int) int {
	if width == maxProbe {
		return 0
	}
	return min(5*width, maxProbe)
}

func (in *reading) admitted(admit admission, found []Neighbor, n int) []Neighbor {
	in.do(func(v *view) {
		accepts := admit(v)
		found = slices.DeleteFunc(found, func(n Neighbor) bool { return v.entry(n.ID) == nil || !accepts(v.entry(n.ID)) })
		slices.SortFunc(found, func(a, b Neighbor) int {
			if a.Similarity == b.Similarity {
				return cmp.Compare(v.entry(a.ID).Name, v.entry(b.ID).Name)
			}
			return cmp.Compare(b.Similarity, a.Similarity)
		})
	})
	return found[:min(n, len(found))]
}

// NearCopies returns the n skills closest to a vector, closest first, for a caller
// that wants only the very close. A narrow beam finds those as surely as a wide one.
func (ix *Index) NearCopies(ctx context.Context, f Filter, vectors Vectors, n int) ([]Neighbor, error) {
	nearest, _, err := ix.reading(f).neighbors(ctx, &Request{Filter: f, Vectors: vectors}, admitAll, n, Beam(ix.Len())/4, nil)
	return nearest, err
}

// Closest returns the n most similar of some neighbours, closest first. It reuses their slice.
func Closest(found []Neighbor, n int) []Neighbor {
	order := func(a, b Neighbor) int {
		return cmp.Or(cmp.Compare(b.Similarity, a.Similarity), cmp.Compare(a.ID, b.ID))
	}
	n = min(n, len(found))
	best := found[:n]
	slices.SortFunc(best, order)
	for _, next := range found[n:] {
		if n > 0 && order(next, best[n-1]) < 0 {
			at, _ := slices.BinarySearchFunc(best, next, order)
			copy(best[at+1:], best[at:])
			best[at] = next
		}
	}
	return best
}
