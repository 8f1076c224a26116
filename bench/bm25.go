package main

import (
	"context"
	"math"
	"slices"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/search"
)

// bm25 is the strongest plain BM25 that we know for skills: half the score of
// name and description plus that of the whole text, with k1 1.2 and b 0.75.
type bm25 struct {
	corpus   []document
	postings map[string][]impact
}

type impact struct {
	doc   int32
	score float32
}

func newBM25(corpus []document) *bm25 {
	b := &bm25{corpus: corpus, postings: map[string][]impact{}}
	b.add(0.5, func(d document) string { return d.Name + "\n" + d.Description })
	b.add(1, func(d document) string { return d.Name + "\n" + d.Description + "\n" + d.body() })
	return b
}

func (b *bm25) add(weight float64, field func(document) string) {
	counts, lengths, total := map[string][]impact{}, make([]float64, len(b.corpus)), 0.0
	for i, doc := range b.corpus {
		for _, term := range search.Terms(field(doc)) {
			list := counts[term]
			if len(list) == 0 || list[len(list)-1].doc != int32(i) {
				list = append(list, impact{doc: int32(i)})
				counts[term] = list
			}
			list[len(list)-1].score++
			lengths[i]++
		}
		total += lengths[i]
	}
	n := float64(len(b.corpus))
	for term, list := range counts {
		idf := math.Log((n + 1) / (float64(len(list)) + 0.5))
		for _, p := range list {
			count := float64(p.score)
			p.score = float32(weight * idf * count * 2.2 / (count + 1.2*(0.25+0.75*lengths[p.doc]*n/total)))
			b.postings[term] = append(b.postings[term], p)
		}
	}
}

func (b *bm25) rank(_ context.Context, text string) (results []*skillregv1.SearchResult, _ error) {
	scores := make([]float32, len(b.corpus))
	for _, term := range search.Terms(text) {
		for _, p := range b.postings[term] {
			scores[p.doc] += p.score
		}
	}
	var best []int
	for doc, score := range scores {
		at := len(best)
		for at > 0 && scores[best[at-1]] < score {
			at--
		}
		if at < depth && score > 0 {
			best = slices.Insert(best, at, doc)[:min(len(best)+1, depth)]
		}
	}
	for _, doc := range best {
		results = append(results, &skillregv1.SearchResult{Name: b.corpus[doc].Name, Description: b.corpus[doc].Description})
	}
	return results, nil
}
