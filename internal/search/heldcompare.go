package search

import (
	"context"
	"math"
	"math/bits"
	"slices"
)

// HeldQuery is a query's vector, to be compared with those that an index holds.
type HeldQuery struct {
	// Namespaces are those that a probe looks in.
	Namespaces  []int64
	Vector      Held
	Calibration Calibration
	// BySigns lets a probe narrow the skills down by the signs of their vectors. That is many times
	// faster than comparing them all, but finds the nearest only for some models.
	BySigns bool
}

// Compare returns the [Vectors] of a query among those that the index holds.
func (ix *Index) Compare(q HeldQuery) Vectors { return heldComparison{ix, q} }

type heldComparison struct {
	index *Index
	HeldQuery
}

// shortlisted is how many skills the signs put forward for each that a probe is to return. Among
// 13,000 skills they include about 97% of the ten nearest to the default model's vector of a query,
// and about 89% of those nearest to its rough one.
const shortlisted = 6

func (c heldComparison) Probe(_ context.Context, n, _ int, also []int64) (nearest, others []Neighbor, err error) {
	c.index.read(Filter{Namespaces: c.Namespaces}, func(v *view) {
		most := math.MaxInt
		if c.BySigns {
			most = shortlisted * n
		}
		nearest, others = Closest(c.passages(v.bySigns(c.Vector.vector, most)), n), c.passages(c.slots(also))
	})
	return nearest, others, nil
}

func (c heldComparison) Scan(_ context.Context, among []int64, n int, also []int64) (nearest, others []Neighbor, err error) {
	c.index.mu.RLock()
	defer c.index.mu.RUnlock()
	if nearest = c.passages(c.slots(among)); n < len(nearest) {
		nearest = Closest(nearest, n)
	}
	return nearest, c.passages(c.slots(also)), nil
}

func (c heldComparison) ProbeExamples(ctx context.Context, n int, without int64) ([]Neighbor, error) {
	var among []int64
	c.index.read(Filter{Namespaces: c.Namespaces}, func(v *view) { among = v.withExamples(func(*entry) bool { return true }) })
	return c.ScanExamples(ctx, among, n, without)
}

func (c heldComparison) ScanExamples(_ context.Context, among []int64, n int, without int64) (found []Neighbor, err error) {
	c.index.mu.RLock()
	defer c.index.mu.RUnlock()
	for _, s := range c.slots(among) {
		var similarities []float64
		for _, example := range s.segment.held.examples[s.at] {
			if s.id() != without || example.hash != c.Vector.hash {
				similarities = append(similarities, c.similarity(example.vector))
			}
		}
		if len(similarities) > 0 {
			found = append(found, Neighbor{s.id(), slices.Max(similarities)})
		}
	}
	return Closest(found, n), nil
}

// slot is the place of a skill that has vectors.
type slot struct {
	segment *segment
	at      uint32
}

func (s slot) id() int64 { return s.segment.entries[s.at].ID }

// slots returns the places of some skills, without those that have no vectors.
func (c heldComparison) slots(ids []int64) []slot {
	found := make([]slot, 0, len(ids))
	for _, id := range ids {
		if e := c.index.entries[id]; e != nil && e.passage() != nil {
			found = append(found, slot{e.segment, e.slot})
		}
	}
	return found
}

func (c heldComparison) passages(among []slot) []Neighbor {
	// The IDs are read in a loop of their own, in which the processor can fetch many at once.
	found := make([]Neighbor, len(among))
	for i, s := range among {
		found[i].ID = s.id()
	}
	for i, s := range among {
		found[i].Similarity = c.similarity(s.segment.held.passages[s.at])
	}
	return found
}

func (c heldComparison) similarity(to fixed) float64 {
	return c.Calibration.Similarity(c.Vector.vector.cosine(to))
}

// bySigns returns at least n skills, if there are so many, whose signs differ least from the
// query's. It compares only the larger half of the query's dimensions, since a sign near zero is
// chance. Skills that tie are all returned, so the order in which they were put does not matter.
func (v *view) bySigns(query fixed, n int) (found []slot) {
	sizes := make([]int16, len(query))
	for i, x := range query {
		sizes[i] = max(x, -x)
	}
	slices.Sort(sizes)
	signs, large := query.signs(), query.where(func(x int16) bool { return max(x, -x) >= sizes[len(sizes)/2] })

	var having [math.MaxUint8 + 1]int32
	distances := make([]uint8, 0, v.live)
	for _, s := range v.segments {
		h, before := &s.held, len(distances)
		distances = appendDistances(distances, h.signs, &signs, &large)
		for at, distance := range distances[before:] {
			if h.count == len(h.passages) || h.passages[at] != nil {
				having[distance]++
			}
		}
	}
	most := 0
	for count := having[0]; int(count) < n && most+1 < len(having); count += having[most] {
		most++
	}
	for _, s := range v.segments {
		for at, distance := range distances[:len(s.held.signs)] {
			if int(distance) <= most && s.held.passages[at] != nil {
				found = append(found, slot{s, uint32(at)})
			}
		}
		distances = distances[len(s.held.signs):]
	}
	return found
}

// appendDistances counts, for each of all, the bits under mask in which it differs from signs.
func appendDistances(distances []uint8, all []signBits, signs, mask *signBits) []uint8 {
	distances = slices.Grow(distances, len(all))
	added := distances[len(distances):][:len(all)]
	for i := range added {
		own := &all[i]
		distance := bits.OnesCount64((own[0]^signs[0])&mask[0]) + bits.OnesCount64((own[1]^signs[1])&mask[1]) +
			bits.OnesCount64((own[2]^signs[2])&mask[2]) + bits.OnesCount64((own[3]^signs[3])&mask[3]) +
			bits.OnesCount64((own[4]^signs[4])&mask[4]) + bits.OnesCount64((own[5]^signs[5])&mask[5])
		added[i] = uint8(min(distance, math.MaxUint8))
	}
	return distances[:len(distances)+len(all)]
}
