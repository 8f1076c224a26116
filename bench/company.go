package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/search/finder"
	"github.com/skillreg/skillreg/internal/skill"
)

// A company's catalogue has companySize skills, of which at least companyAnswers answer some
// query. The rest are drawn at random.
const companySize, companyAnswers, companyDraws = 300, 120, 3

// tally gathers a measure's values, by the set of the query that gave each.
type tally map[int][]float64

func (t tally) add(q query, value float64) { t[q.set] = append(t[q.set], value) }

func (t tally) count(q query, happened bool) {
	if happened {
		t.add(q, 1)
	} else {
		t.add(q, 0)
	}
}

// row gives the mean over all queries, how many there were, and each set's mean.
func (t tally) row(title, format string, sets int) string {
	var all []float64
	var cells string
	for set := range sets {
		if all = append(all, t[set]...); len(t[set]) == 0 {
			cells += "\t"
		} else {
			cells += "\t" + fmt.Sprintf(format, 100*mean(t[set]))
		}
	}
	return fmt.Sprintf("%s\t"+format+"\t%d%s", title, 100*mean(all), len(all), cells)
}

// company measures search at the size that most teams have, and what examples add.
func (b *bench) company(ctx context.Context) error {
	small, err := b.smallCatalogues(ctx)
	if err != nil {
		return err
	}
	taught, err := b.teaching(ctx)
	if err != nil {
		return err
	}
	table(fmt.Sprintf("Catalogues of %d skills, and example requests in the whole corpus, over %d draws", companySize, companyDraws),
		slices.Concat([]string{"Measure\tAll\tQueries\t" + strings.Join(b.sets, "\t")}, small, taught[:2])...)
	fmt.Println("\n" + taught[2])
	return nil
}

func (b *bench) smallCatalogues(ctx context.Context) ([]string, error) {
	d, err := b.fresh(ctx, "company")
	if err != nil {
		return nil, err
	}
	defer d.stop()
	offered, missed, silent := tally{}, tally{}, tally{}
	ranPresent, ranAbsent := tally{}, tally{}
	var mended []float64
	for draw := range uint64(companyDraws) {
		namespace, docs := fmt.Sprint("draw-", draw), b.sample(companySize, companyAnswers, draw)
		progress("searching %s", namespace)
		if err := d.fill(ctx, namespace, docs); err != nil {
			return nil, err
		}
		present, absent := b.split(docs)
		queries := slices.Concat(present, absent, slips(docs, draw))
		explained := func(r *skillregv1.SearchSkillsRequest) { r.Namespace, r.Explain = namespace, true }
		replies, err := system{ours, d, explained}.askAll(ctx, queries)
		if err != nil {
			return nil, err
		}
		for i, q := range queries {
			names := namesOf([][]*skillregv1.SearchResult{replies[i].GetResults(), replies[i].GetNearest()})
			results, nearest, ran := names[0], names[1], replies[i].GetQueryVector() == finder.ByModel
			switch {
			case i < len(present):
				offered.count(q, found(5, slices.Concat(results, nearest), q.relevant) > 0)
				missed.count(q, len(results) == 0)
				ranPresent.count(q, ran)
			case i < len(present)+len(absent):
				silent.count(q, len(results) == 0)
				ranAbsent.count(q, ran)
			default:
				mended = append(mended, found(depth, results, q.relevant))
			}
		}
	}
	return []string{
		offered.row("present, and among the first five offered", "%.1f%%", len(b.sets)),
		missed.row("present, and no results", "%.1f%%", len(b.sets)),
		silent.row("absent, and no results", "%.1f%%", len(b.sets)),
		ranPresent.row("present, and the model ran", "%.1f%%", len(b.sets)),
		ranAbsent.row("absent, and the model ran", "%.1f%%", len(b.sets)),
		fmt.Sprintf("found by a word of its name, two letters swapped\t%.1f%%\t%d%s",
			100*mean(mended), len(mended), strings.Repeat("\t", len(b.sets))),
	}, nil
}

// slips makes a query for each skill that has a word of four letters or more in its
// name: one such word, with two neighbouring letters swapped.
func slips(docs []document, seed uint64) (queries []query) {
	rng := rand.New(rand.NewPCG(seed, 1))
	for _, doc := range docs {
		var made []string
		words := slices.DeleteFunc(strings.Split(doc.Name, "-"), func(word string) bool {
			return len(word) < 4 || strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' })
		})
		if len(words) == 0 {
			continue
		}
		word := words[rng.IntN(len(words))]
		for i := range len(word) - 1 {
			if word[i] != word[i+1] {
				made = append(made, word[:i]+word[i+1:i+2]+word[i:i+1]+word[i+2:])
			}
		}
		if len(made) > 0 {
			queries = append(queries, query{Text: made[rng.IntN(len(made))], relevant: []string{doc.Name}})
		}
	}
	return queries
}

// lessons picks half of the skills that have three queries or more of their own, and
// makes two of each one's queries its examples. rest are the queries that remain.
func (d *dataset) lessons(seed uint64) (examples map[string][]string, rest []query) {
	queries, own := shuffled(d.queries, seed), map[string][]string{}
	for _, q := range queries {
		if len(q.relevant) == 1 && skill.CheckExamples([]string{q.Text}) == nil {
			own[q.relevant[0]] = append(own[q.relevant[0]], q.Text)
		}
	}
	var eligible []string
	for _, doc := range shuffled(d.corpus, seed) {
		if len(own[doc.Name]) >= 3 {
			eligible = append(eligible, doc.Name)
		}
	}
	examples = map[string][]string{}
	for _, name := range eligible[:len(eligible)/2] {
		examples[name] = own[name][:2]
	}
	return examples, slices.DeleteFunc(queries, func(q query) bool { return slices.Contains(examples[q.relevant[0]], q.Text) })
}

// teaching returns two rows of changes in nDCG, and a line on the cost in time.
func (b *bench) teaching(ctx context.Context) ([]string, error) {
	d, err := b.corpusDaemon(ctx)
	if err != nil {
		return nil, err
	}
	taught, untaught := tally{}, tally{}
	var times [2][]time.Duration
	for draw := range uint64(companyDraws) {
		examples, queries := b.lessons(draw)
		progress("teaching %d skills", len(examples))
		var scores [2][]float64
		for round := range scores {
			if round == 1 {
				err = d.teach(ctx, skill.DefaultNamespace, examples, true)
			}
			for i := 0; i < len(queries) && err == nil; i++ {
				var results []*skillregv1.SearchResult
				began := time.Now()
				results, err = system{ours, d, nil}.search(ctx, queries[i].Text)
				times[round] = append(times[round], time.Since(began))
				scores[round] = append(scores[round], ndcg(namesOf([][]*skillregv1.SearchResult{results})[0], queries[i].relevant))
			}
		}
		// The corpus is kept for other benchmarks, so it must lose its examples whatever happens.
		if err = errors.Join(err, d.teach(context.WithoutCancel(ctx), skill.DefaultNamespace, examples, false)); err != nil {
			return nil, err
		}
		for i, q := range queries {
			group := untaught
			if slices.ContainsFunc(q.relevant, func(name string) bool { return examples[name] != nil }) {
				group = taught
			}
			group.add(q, scores[1][i]-scores[0][i])
		}
	}
	return []string{
		taught.row("nDCG@10 on a skill's other queries, with two examples", "%+.1f", len(b.sets)),
		untaught.row("the same, for skills that have none", "%+.2f", len(b.sets)),
		fmt.Sprintf("With those examples, search p50 is %s: %.2f times that without.",
			ms(median(times[1])), ratio(median(times[1]), median(times[0]))),
	}, nil
}

// teach gives skills their examples, or takes them away again.
func (d *daemon) teach(ctx context.Context, namespace string, examples map[string][]string, give bool) error {
	for name, requests := range examples {
		if !give {
			requests = nil
		}
		request := &skillregv1.SetExamplesRequest{Namespace: namespace, Name: name, Requests: requests}
		if _, err := d.SetExamples(ctx, request); err != nil {
			return err
		}
	}
	return nil
}
