package main

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestNDCG(t *testing.T) {
	for _, c := range []struct {
		ranked, relevant string
		want             float64
	}{
		{"a b", "a", 1},
		{"x y a", "a", 0.5},
		{"a x", "a b", 0.6131},
		{"1 2 3 4 5 6 7 8 9 10 a", "a", 0},
		{"", "a", 0},
	} {
		if got := ndcg(strings.Fields(c.ranked), strings.Fields(c.relevant)); math.Abs(got-c.want) > 1e-4 {
			t.Errorf("ndcg(%q, %q) = %.4f, want %.4f", c.ranked, c.relevant, got, c.want)
		}
	}
}

func TestReadAndScoreADataset(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write("corpus-00.jsonl", `{"id": "1", "name": "PDF Forms", "description": "Fill forms.", "skill_md": "---\nname: x\n---\nFlatten them."}
{"id": "2", "name": "menus", "description": "Plan meals.", "skill_md": "---\nname: x\n---\nShop once."}`)
	write("ours/queries.jsonl", `{"id": "a", "text": "flattening"} {"id": "b", "text": "dinner"} {"id": "unlabelled", "text": "x"}`)
	write("ours/qrels.tsv", "query-id\tcorpus-id\tscore\r\na\t1\t1\r\na\t2\t0\r\nb\t2\t1\r\n")
	d, err := readDataset(dir)
	if err != nil {
		t.Fatal(err)
	}
	var rankings [][]string
	for _, q := range d.queries {
		results, _ := newBM25(d.corpus).rank(t.Context(), q.Text)
		rankings = append(rankings, nil)
		for _, result := range results {
			rankings[len(rankings)-1] = append(rankings[len(rankings)-1], result.GetName())
		}
	}
	if got := d.bySet(ndcg, rankings); !slices.Equal(got, []float64{50}) {
		t.Errorf("BM25 finds %v and scores %v, want 50", rankings, got)
	}

	write("ours/qrels.tsv", "query-id\tcorpus-id\tscore\na\t3\t1\n")
	if _, err := readDataset(dir); err == nil || !strings.Contains(err.Error(), `qrels.tsv:2: the corpus has no skill with id "3"`) {
		t.Errorf("error = %v", err)
	}
}
