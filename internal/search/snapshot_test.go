package search

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
)

func written(t *testing.T, snapshot *Snapshot) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := snapshot.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func readBack(t *testing.T, saved []byte) *Index {
	t.Helper()
	ix, err := ReadSnapshot(bufio.NewReader(bytes.NewReader(saved)))
	if err != nil {
		t.Fatal(err)
	}
	return ix
}

// churn makes the same random puts and removals in each index, enough for several compactions.
func churn(t *testing.T, seed uint64, indexes ...*Index) {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 1))
	for range 1500 {
		id := 1 + rng.Int64N(400)
		doc := document(id, 1+id%2, fmt.Sprint("skill-", id/2), fmt.Sprint(rng.Int()))
		if rng.IntN(4) == 0 {
			doc.Examples, doc.Labels = []string{randomText(rng, 300, 4)}, map[string]string{"team": "a"}
			doc.FormerNames = []skill.FormerName{{Address: skill.Address{NamespaceID: doc.NamespaceID, Name: fmt.Sprint("old-", id)}}}
		}
		terms := Analyze(doc.Name, randomText(rng, 300, 8), randomText(rng, 3000, 60)+fmt.Sprint("averylongword", id))
		gone := rng.IntN(4) == 0
		for _, ix := range indexes {
			if gone {
				ix.Remove(id)
			} else if err := ix.Put(doc, terms, ""); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func wantSameAnswers(t *testing.T, got, want *Index) {
	t.Helper()
	rng, found := rand.New(rand.NewPCG(2, 2)), 0
	for id := range int64(400) {
		if g, w := got.Get(in(1, 2), id), want.Get(in(1, 2), id); !reflect.DeepEqual(g, w) {
			t.Fatalf("skill %d is %+v, want %+v", id, g, w)
		}
		old := fmt.Sprint("old-", id)
		if g, w := got.Named([]int64{1, 2}, old), want.Named([]int64{1, 2}, old); !reflect.DeepEqual(g, w) {
			t.Fatalf("%s means %+v, want %+v", old, g, w)
		}
		for _, text := range []string{randomText(rng, 300, 3), fmt.Sprint("averylongword", id), fmt.Sprint("skill-", id)} {
			r := Request{Text: text, Filter: in(1, 2)}
			g, w := scored(find(t, got, r)), scored(find(t, want, r))
			if found += len(w); !slices.Equal(g, w) {
				t.Fatalf("%q finds %v, want %v", text, g, w)
			}
		}
	}
	if found == 0 {
		t.Fatal("no search found anything")
	}
}

func TestASnapshotAnswersAndChangesAsItsIndexDoes(t *testing.T) {
	original := NewIndex()
	churn(t, 1, original)
	copied := readBack(t, written(t, original.Snapshot()))
	wantSameAnswers(t, copied, original)
	churn(t, 2, original, copied)
	wantSameAnswers(t, readBack(t, written(t, copied.Snapshot())), original)
}

func TestASnapshotIsOfOneMoment(t *testing.T) {
	changing, still := NewIndex(), NewIndex()
	churn(t, 1, changing, still)
	snapshot := changing.Snapshot()
	churn(t, 2, changing)
	wantSameAnswers(t, readBack(t, written(t, snapshot)), still)
}

func TestASnapshotHasNoWordOfARemovedSkill(t *testing.T) {
	ix := NewIndex()
	put(t, ix, 1, 1, "kept", "harmlesskeptword")
	put(t, ix, 2, 1, "leak", "zq8secretpassword")
	ix.Remove(2)
	saved := written(t, ix.Snapshot())
	if !bytes.Contains(saved, []byte("harmlesskeptword")) || bytes.Contains(saved, []byte("secretpassword")) {
		t.Errorf("the snapshot is %q", saved)
	}
}

func TestACloneAndItsIndexChangeApart(t *testing.T) {
	original, twin, other := NewIndex(), NewIndex(), NewIndex()
	churn(t, 1, original, twin, other)
	clone := original.Clone()
	churn(t, 2, original, twin)
	churn(t, 3, clone, other)
	wantSameAnswers(t, original, twin)
	wantSameAnswers(t, clone, other)
}
