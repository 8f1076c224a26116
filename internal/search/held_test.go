package search

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// vectorNear returns a unit vector whose cosine with another is about closeness.
func vectorNear(rng *rand.Rand, other []float32, closeness float64) []float32 {
	vector := make([]float32, 384)
	for i := range vector {
		vector[i] = float32(rng.NormFloat64() * math.Sqrt((1-closeness*closeness)/384))
		if other != nil {
			vector[i] += float32(closeness) * other[i]
		}
	}
	length := float32(math.Sqrt(cosine(vector, vector)))
	for i := range vector {
		vector[i] /= length
	}
	return vector
}

func TestHeldVectorsFollowEdits(t *testing.T) {
	rng, edited, final := rand.New(rand.NewPCG(7, 8)), NewIndex(), map[int64][]float32{}
	query := vectorNear(rng, nil, 0)
	hold := func(ix *Index) {
		for _, doc := range ix.Unheld([]int64{1, 2}) {
			ix.Hold(doc, NewHeld(0, final[doc.ID]), nil)
		}
	}
	for step := range 6000 { // Enough removals that slots are compacted many times.
		if id := rng.Int64N(2000); rng.IntN(4) == 0 {
			edited.Remove(id)
			delete(final, id)
		} else {
			final[id] = vectorNear(rng, query, math.Pow(rng.Float64(), 20)*0.8)
			put(t, edited, id, 1+id%2, fmt.Sprint("s", id, "-", step), "")
		}
		if step%50 == 0 {
			hold(edited)
		}
	}
	fresh, exact := NewIndex(), []Neighbor{}
	for id, vector := range final {
		put(t, fresh, id, 1+id%2, fmt.Sprint("s", id), "")
		exact = append(exact, Neighbor{id, reference.Compare(query, vector)})
	}
	hold(edited)
	hold(fresh)
	probe := func(ix *Index, n int, bySigns bool) []Neighbor {
		held := ix.Compare(HeldQuery{Namespaces: []int64{1, 2}, Vector: NewHeld(0, query), Calibration: reference, BySigns: bySigns})
		nearest, _, _ := held.Probe(t.Context(), n, 0, nil)
		return nearest
	}
	for _, bySigns := range []bool{false, true} {
		got, want := probe(edited, 10, bySigns), Closest(slices.Clone(exact), 10)
		if !slices.EqualFunc(got, want, func(a, b Neighbor) bool { return a.ID == b.ID && math.Abs(a.Similarity-b.Similarity) < 1e-4 }) {
			t.Errorf("by signs %t: the nearest are %v, want %v", bySigns, got, want)
		}
	}
	// So far down the signs miss some, but the same ones whatever the order of publishing.
	if got, want := probe(edited, 200, true), probe(fresh, 200, true); len(want) != 200 || !slices.Equal(got, want) {
		t.Errorf("an edited index finds %v, and a fresh one %v", got, want)
	}
}

func TestOnlyAChangedTextCostsASkillItsVectors(t *testing.T) {
	ix, doc := NewIndex(), document(1, 1, "notes", "")
	holds := func(change func()) bool {
		t.Helper()
		asked := doc
		change()
		if err := ix.Put(doc, Analyze("notes", "", ""), ""); err != nil {
			t.Fatal(err)
		}
		kept := ix.Holds(&doc)
		if ix.Hold(&asked, NewHeld(0, []float32{1}), nil); ix.Holds(&doc) != kept {
			t.Error("the skill took a vector that was fetched before it changed")
		}
		ix.Hold(&doc, NewHeld(0, []float32{1}), nil)
		return kept
	}
	if holds(func() { doc.RevisionDescription = "Take notes." }) || holds(func() { doc.CustomDescription = "Minutes." }) ||
		holds(func() { doc.Examples = []string{"write this down"} }) {
		t.Error("a skill kept its vectors when a text changed")
	}
	if !holds(func() { doc.Labels, doc.Version = map[string]string{"team": "a"}, 2 }) {
		t.Error("a skill lost its vectors to a new label")
	}
}

func TestHeldProbesIgnoreOtherNamespaces(t *testing.T) {
	rng, ix := rand.New(rand.NewPCG(9, 10)), NewIndex()
	for id := range int64(1500) {
		put(t, ix, id, 1, fmt.Sprint("s", id), "")
	}
	for _, doc := range ix.Unheld([]int64{1}) {
		ix.Hold(doc, NewHeld(0, vectorNear(rng, nil, 0)), nil)
	}
	query := HeldQuery{Namespaces: []int64{1}, Vector: NewHeld(0, vectorNear(rng, nil, 0)), Calibration: reference, BySigns: true}
	r := Request{Text: "anything", Filter: in(1), Vectors: ix.Compare(query), ProbesFilter: true, Limit: 16}
	alone := scored(find(t, ix, r))
	for id := range int64(15_000) {
		put(t, ix, 2000+id, 2, fmt.Sprint("s", id), "")
	}
	if beside := scored(find(t, ix, r)); len(alone) != 16 || !slices.Equal(beside, alone) {
		t.Errorf("the skills rank as %v beside others, and as %v alone", beside, alone)
	}
}
