package search

import (
	"fmt"
	"slices"
	"testing"
)

func TestOnlyACloseCallIsRefined(t *testing.T) {
	ix, vectors := NewIndex(), func(first, rest float64) similarities {
		s := similarities{0: first}
		for id := range int64(59) {
			s[id+1] = rest - float64(id)/1000
		}
		return s
	}
	for id := range int64(60) {
		put(t, ix, id, 1, fmt.Sprint("s", id), "filler")
	}
	better := vectors(0, 0)
	better[7] = 0.9
	for name, c := range map[string]struct {
		rough similarities
		local map[string]bool
		least float64
		first string
	}{
		"a clear leader":               {rough: vectors(0.9, 0.1), first: "s0"},
		"a narrow lead":                {rough: vectors(0.9, 0.8), first: "s7"},
		"a leader that may not fit":    {rough: vectors(0.3, 0), first: "s7"},
		"a leader under minScore":      {rough: vectors(0.6, 0.1), least: 0.95, first: "s7"},
		"a leader that the caller has": {rough: vectors(0.9, 0.1), local: map[string]bool{"s0": true}, first: "s7"},
	} {
		refined := 0
		r := Request{Text: "anything", Filter: in(1), Vectors: c.rough, Local: c.local, MinScore: c.least, Limit: 100}
		r.Refine = func(r *Request) { r.Vectors, refined = better, refined+1 }
		whole := find(t, ix, r)
		if names(whole)[0] != c.first || (refined == 1) != (c.first == "s7") {
			t.Errorf("with %s, %s comes first after %d refinements; want %s", name, names(whole)[0], refined, c.first)
		}
		var joined []string
		for r.Limit = 7; r.Offset < 60; r.Offset += 7 {
			joined = append(joined, scored(find(t, ix, r))...)
		}
		if !slices.Equal(joined, scored(whole)) {
			t.Errorf("with %s, pages give %v, want %v", name, joined, scored(whole))
		}
	}
}

func TestAFailedRefinementRanksByKeywords(t *testing.T) {
	ix, rough := NewIndex(), similarities{}
	for id := range int64(10) {
		put(t, ix, id, 1, fmt.Sprint("s", id), "invoice "+fmt.Sprint("w", id))
		rough[id] = 0.4
	}
	r := Request{Text: "invoice reminder", Filter: in(1), Explain: true}
	want := scored(find(t, ix, r))
	r.Vectors, r.Refine = rough, func(r *Request) { r.Vectors = nil }
	if got := scored(find(t, ix, r)); len(want) != 10 || !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
