package search

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
)

func TestNamesakesAreAdmittedByPrecedence(t *testing.T) {
	rng, ix, docs := rand.New(rand.NewPCG(3, 4)), NewIndex(), map[int64]Document{}
	for range 2000 {
		id := rng.Int64N(40)
		doc := document(id, id/5, fmt.Sprint("s", id%5), fmt.Sprint(rng.IntN(2)))
		doc.State = []skill.State{skill.Active, skill.Disabled}[rng.IntN(2)]
		if docs[id] = doc; rng.IntN(3) == 0 {
			ix.Remove(id)
			delete(docs, id)
		} else if err := ix.Put(doc, Analyze(doc.Name, "", ""), ""); err != nil {
			t.Fatal(err)
		}

		f := Filter{Layered: rng.IntN(2) == 0, States: skill.ServedStates()}
		var want []int64
		for _, namespace := range rng.Perm(8)[:1+rng.IntN(8)] {
			for _, d := range docs {
				hidden := slices.ContainsFunc(f.Namespaces, func(earlier int64) bool {
					twin, has := docs[5*earlier+d.ID%5]
					return has && (f.Layered || twin.State.Served() && twin.Digest == d.Digest)
				})
				if d.NamespaceID == int64(namespace) && d.State.Served() && !hidden {
					want = append(want, d.ID)
				}
			}
			f.Namespaces = append(f.Namespaces, int64(namespace))
		}
		got := ix.IDs(f)
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("%+v admits %v, want %v", f, got, want)
		}
	}
}

func TestWordsFollowChanges(t *testing.T) {
	rng, ix, descriptions := rand.New(rand.NewPCG(5, 6)), NewIndex(), map[int64]string{}
	for round := range 20 {
		for range 2 * wordsStep {
			doc := document(rng.Int64N(3*wordsStep), 1, "", "")
			doc.Name, doc.RevisionDescription = fmt.Sprint("s", doc.ID), " "+randomText(rng, 30, 4)
			if descriptions[doc.ID] = doc.RevisionDescription; ix.Put(doc, Analyze(doc.Name, "", ""), "") != nil {
				t.Fatal("not put")
			}
		}
		found, err := ix.WithWords(t.Context(), in(1), [][]string{{"w1", "w5"}, {"w2*"}})
		if err != nil {
			t.Fatal(err)
		}
		got := map[int64]bool{}
		for d := range found {
			got[d.ID] = true
		}
		for id, text := range descriptions {
			if want := (strings.Contains(text, " w1 ") || strings.Contains(text, " w5 ")) &&
				strings.Contains(text, " w2"); got[id] != want {
				t.Fatalf("round %d: %q found: %v", round, text, got[id])
			}
		}
	}
}

func TestALargeCatalogueComparesBothRankersPicks(t *testing.T) {
	ix, vectors := NewIndex(), similarities{}
	for id := range int64(largeFrom) {
		put(t, ix, id, 1, fmt.Sprint("s", id), "filler")
		vectors[id] = 0.2
	}
	put(t, ix, 1, 1, "by-words", "zebra stripes")
	put(t, ix, 2, 1, "by-meaning", "filler")
	vectors[1], vectors[2] = 0.1, 0.9
	page := find(t, ix, Request{Text: "zebra", Filter: in(1), Vectors: vectors, Limit: 2})
	if got := names(page); page.Unembedded || !slices.Contains(got, "by-words") || !slices.Contains(got, "by-meaning") {
		t.Errorf("found %v; some had no vector: %v", got, page.Unembedded)
	}
}

func TestCommonTermsCountAsMuchFromTexts(t *testing.T) {
	ix, rng := NewIndex(), rand.New(rand.NewPCG(2, 2))
	for id := range int64(200) {
		terms := Analyze(fmt.Sprint("s", id), randomText(rng, 12, 6), "rare "+randomText(rng, 12, 1+rng.IntN(500)))
		if err := ix.Put(document(id, 1+id%2, fmt.Sprint("s", id), ""), terms, ""); err != nil {
			t.Fatal(err)
		}
	}
	ix.read(in(1, 2), func(v *view) {
		w := weighing{0.004, 0.1}
		keywords := []keyword{{"w1", 190, 0.3, 0.2}, {"rare", 100, 2, 1}, {"w7", 180, 0.5, 0.4}, {"absent", 200, 1, 1}}
		rare, common := withinBudget(keywords, 250)
		if len(rare) != 1 || rare[0].stem != "rare" {
			t.Fatalf("the rare terms are %v", rare)
		}
		got, want := v.leadersBy(rare, w, v.admits, 200).recount(common, w, 20), v.leadersBy(keywords, w, v.admits, 20)
		if !slices.Equal(got.list, want.list) {
			t.Errorf("got %v, want %v", got.list, want.list)
		}
	})
}

func TestABulkIndexRanksAsAnyOther(t *testing.T) {
	plain, bulk := NewIndex(), NewBulkIndex()
	for _, ix := range []*Index{plain, bulk} {
		rng := rand.New(rand.NewPCG(3, 3))
		for i := range 4000 {
			id := rng.Int64N(3000)
			name := fmt.Sprint("s", id)
			err := ix.Put(document(id, 1, name, ""), Analyze(name, randomText(rng, 50, 5), randomText(rng, 3*termsPerWorker, 20)), "")
			if err != nil {
				t.Fatal(err)
			}
			if ix.Remove(rng.Int64N(30_000)); i == 3900 {
				ix.Complete()
			}
		}
	}
	for i := range 50 {
		request := Request{Text: fmt.Sprintf("w%d w%d w%d", i, 49-i, 100*i), Filter: in(1), Limit: 20}
		got, want := find(t, bulk, request), find(t, plain, request)
		if len(want.Hits) == 0 || !slices.EqualFunc(got.Hits, want.Hits,
			func(a, b Hit) bool { return a.ID == b.ID && a.Score == b.Score }) {
			t.Fatalf("%q finds %v, want %v", request.Text, names(got), names(want))
		}
	}
}
