package search

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
)

func document(id, namespace int64, name, digest string) Document {
	return Document{Skill: skill.Skill{ID: id, NamespaceID: namespace, Name: name, State: skill.Active}, Digest: digest}
}

func put(t *testing.T, ix *Index, id, namespace int64, name, body string) {
	t.Helper()
	if err := ix.Put(document(id, namespace, name, name+body), Analyze(name, "", body), ""); err != nil {
		t.Fatal(err)
	}
}

func in(namespaces ...int64) Filter {
	return Filter{Namespaces: namespaces, States: skill.ServedStates()}
}

func find(t *testing.T, ix *Index, r Request) Page {
	t.Helper()
	r.Limit = cmp.Or(r.Limit, 10)
	page, err := ix.Search(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func names(page Page) (names []string) {
	for _, hit := range page.Hits {
		names = append(names, hit.Name)
	}
	return names
}

func scored(page Page) (hits []string) {
	for _, hit := range page.Hits {
		hits = append(hits, fmt.Sprint(hit.Name, hit.Score, hit.Signals))
	}
	return hits
}

func randomText(rng *rand.Rand, vocabulary, length int) string {
	var text strings.Builder
	for range length {
		fmt.Fprintf(&text, "w%d ", rng.IntN(vocabulary))
	}
	return text.String()
}

// similarities are exact vectors, by skill ID.
type similarities map[int64]float64

func (s similarities) Probe(ctx context.Context, n, _ int, also []int64) (nearest, others []Neighbor, err error) {
	var all []int64
	for id := range s {
		all = append(all, id)
	}
	return s.Scan(ctx, all, n, also)
}

func (s similarities) Scan(_ context.Context, among []int64, n int, also []int64) (nearest, others []Neighbor, err error) {
	of := func(ids []int64) (found []Neighbor) {
		for _, id := range ids {
			if similarity, ok := s[id]; ok {
				found = append(found, Neighbor{id, similarity})
			}
		}
		return found
	}
	nearest = of(among)
	slices.SortFunc(nearest, func(a, b Neighbor) int { return cmp.Compare(b.Similarity, a.Similarity) })
	return nearest[:min(n, len(nearest))], of(also), nil
}

func (similarities) ProbeExamples(context.Context, int, int64) ([]Neighbor, error) { return nil, nil }

func (similarities) ScanExamples(context.Context, []int64, int, int64) ([]Neighbor, error) {
	return nil, nil
}

func TestEditedIndexRanksAsAFreshOne(t *testing.T) {
	rng, edited, final := rand.New(rand.NewPCG(1, 2)), NewIndex(), map[int64]string{}
	// This skill takes up the short term IDs, so that the others' are wide.
	put(t, edited, 999, 1, "wide", randomText(rng, 1<<20, 2*wideHigh<<lowBits))
	for range 1500 {
		if id := rng.Int64N(120); rng.IntN(4) == 0 {
			edited.Remove(id)
			delete(final, id)
		} else {
			final[id] = randomText(rng, 200, 5+rng.IntN(80))
			put(t, edited, id, 1+id%2, fmt.Sprint("s", id), final[id])
		}
	}
	edited.Remove(999)
	fresh := NewIndex()
	for id, body := range final {
		put(t, fresh, id, 1+id%2, fmt.Sprint("s", id), body)
	}
	for range 30 {
		r := Request{Text: randomText(rng, 200, 4), Filter: in(1, 2), Explain: true}
		if got, want := scored(find(t, edited, r)), scored(find(t, fresh, r)); len(want) == 0 || !slices.Equal(got, want) {
			t.Fatalf("%q finds %v, want %v", r.Text, got, want)
		}
	}
}

func TestOtherNamespacesChangeNothing(t *testing.T) {
	for _, size := range []int64{20, 1500} { // The first is scanned; the second is probed, in vain.
		rng, ix, vectors := rand.New(rand.NewPCG(3, 4)), NewIndex(), similarities{}
		for id := range size {
			put(t, ix, id, 1, fmt.Sprint("s", id), randomText(rng, 50, 20))
			vectors[id] = rng.Float64() / 2
		}
		r := Request{Text: "w1 w2 w3", Filter: in(1), Vectors: vectors, Explain: true}
		alone := scored(find(t, ix, r))
		for id := size; id < size+3000; id++ {
			put(t, ix, id, 2, fmt.Sprint("s", id), "w1 w2 w3")
			vectors[id] = 0.9
		}
		if beside := scored(find(t, ix, r)); len(alone) != 10 || !slices.Equal(beside, alone) {
			t.Errorf("%d skills rank as %v beside others, and as %v alone", size, beside, alone)
		}
	}
}

func TestPagesJoinUp(t *testing.T) {
	rng, ix, vectors := rand.New(rand.NewPCG(5, 6)), NewIndex(), similarities{}
	for id := range int64(200) {
		put(t, ix, id, 1, fmt.Sprint("s", id), randomText(rng, 30, 20))
		vectors[id] = rng.Float64()
	}
	r := Request{Text: "w1 w2", Filter: in(1), Vectors: vectors, Limit: 500}
	whole := find(t, ix, r)
	if len(whole.Hits) != 200 || !slices.IsSortedFunc(whole.Hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) }) {
		t.Fatalf("want 200 hits in order of score, got %v", scored(whole))
	}
	var joined []string
	for r.Limit = 7; ; r.Offset += 7 {
		page := find(t, ix, r)
		if joined = append(joined, scored(page)...); !page.More {
			break
		}
	}
	if !slices.Equal(joined, scored(whole)) {
		t.Errorf("pages give %v, want %v", joined, scored(whole))
	}
}

func TestLocalNamesLeaveThePageFull(t *testing.T) {
	ix, local := NewIndex(), map[string]bool{}
	for id := range int64(1510) {
		name, body := fmt.Sprint("s", id), "invoice among other words"
		if id < 1500 {
			local[name], body = true, "invoice invoice"
		}
		put(t, ix, id, 1, name, body)
	}
	page := find(t, ix, Request{Text: "invoice", Filter: in(1), Local: local, MinScore: DefaultMinScore})
	if len(page.Hits) != 10 || slices.ContainsFunc(names(page), func(name string) bool { return local[name] }) {
		t.Errorf("hits = %v, want the 10 that are not local", names(page))
	}
	if len(page.Shadowed) == 0 || !local[page.Shadowed[0]] {
		t.Errorf("shadowed = %v, want local names", page.Shadowed)
	}
}

func TestCopiesAndClashes(t *testing.T) {
	ix := NewIndex()
	put(t, ix, 1, 1, "deploy", "our own way")
	put(t, ix, 2, 2, "deploy", "rollout with helm")
	for namespace := int64(1); namespace <= 60; namespace++ {
		put(t, ix, 100+namespace, namespace, "charts", "helm helm helm")
	}
	renamed := document(3, 3, "renamed", "charts"+"helm helm helm")
	if err := ix.Put(renamed, Analyze("renamed", "", "helm helm helm"), ""); err != nil {
		t.Fatal(err)
	}
	all := in()
	for namespace := range int64(61) {
		all.Namespaces = append(all.Namespaces, namespace)
	}
	if got := names(find(t, ix, Request{Text: "helm", Filter: all})); !slices.Equal(got, []string{"charts", "deploy"}) {
		t.Errorf("every namespace gives %v", got)
	}
	all.Layered = true
	if page := find(t, ix, Request{Text: "helm", Filter: all}); len(page.Hits) != 1 || page.Hits[0].NamespaceID != 1 {
		t.Errorf("layered namespaces give %v, want the first one's charts alone", names(page))
	}
}

func TestNames(t *testing.T) {
	ix := NewIndex()
	for id, name := range []string{"pdf", "pdf-forms", "terraform-modules", "how-to", "数据分析"} {
		put(t, ix, int64(id), 1, name, "")
	}
	put(t, ix, 9, 1, "stuffed", strings.Repeat("pdf forms ", 50))
	for query, want := range map[string]string{
		"pdf": "pdf", "PDF Forms": "pdf-forms", "how to": "how-to", "pdf-froms": "pdf-forms",
		"terrafrm-modules": "terraform-modules", "terr": "terraform-modules", "数据": "数据分析",
	} {
		if got := names(find(t, ix, Request{Text: query, Filter: in(1), MinScore: DefaultMinScore})); len(got) == 0 || got[0] != want {
			t.Errorf("%q finds %v, want %s first", query, got, want)
		}
	}
	for missed, want := range map[string][]string{
		"pdf_form": {"pdf-forms", "pdf"}, "modules": {"terraform-modules"}, "zebra": nil,
	} {
		if got := ix.NearestNames(in(1), missed, 3); !slices.Equal(got, want) {
			t.Errorf("names nearest %q = %v, want %v", missed, got, want)
		}
	}
}

func TestPhraseAndPositionBreakTies(t *testing.T) {
	ix, filler := NewIndex(), strings.Repeat("filler ", 100)
	put(t, ix, 1, 1, "a", filler+"release x y z notes")
	put(t, ix, 2, 1, "b", filler+"release notes x y z")
	put(t, ix, 3, 1, "c", "release notes x y z "+filler)
	page := find(t, ix, Request{Text: "release notes", Filter: in(1), Explain: true})
	if got := names(page); !slices.Equal(got, []string{"c", "b", "a"}) {
		t.Errorf("order = %v, want c, b, a", got)
	}
	total := 0.0
	for _, signal := range page.Hits[0].Signals {
		total += signal.Share
	}
	if last := page.Hits[0].Signals[2]; math.Abs(total-1) > 1e-9 || last.Name != "phrases" || last.Terms[0] != "release notes" {
		t.Errorf("signals = %+v", page.Hits[0].Signals)
	}
}
