package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// followUps are model-written replies that ask for nothing new. The gate was not fitted to them.
//
//go:embed follow-ups.txt
var followUps string

// requestSets are the query sets that read like what people ask of a company's agents.
var requestSets = []string{"marketing-evals", "nvidia-evals", "pm-triggers", "work-cases"}

// noSkill holds the prompts that need no skill.
type noSkill struct{ coding, everyday, followUps []query }

func (b *bench) readNoSkill() (n noSkill, err error) {
	for line := range strings.Lines(followUps) {
		n.followUps = append(n.followUps, query{Text: strings.TrimSpace(line)})
	}
	var everydayErr error
	n.coding, err = readLines[query](filepath.Join(b.data, "no-skill", "coding.jsonl"), nil)
	n.everyday, everydayErr = readLines[query](filepath.Join(b.data, "no-skill", "everyday.jsonl"), nil)
	return n, errors.Join(err, everydayErr)
}

// scenario is one kind of catalogue in which suggestions are counted.
type scenario struct {
	title       string
	size, draws int
	// otherSets draws the answers from the sets that are not [requestSets].
	otherSets bool
	// taught gives some skills example requests.
	taught bool
}

var scenarios = []scenario{
	{title: "300 skills", size: 300, draws: 6},
	{title: "300, some with examples", size: 300, draws: 2, taught: true},
	{title: "300, for the other sets", size: 300, draws: 2, otherSets: true},
	{title: "30 skills", size: 30, draws: 10},
	{title: "3,000 skills", size: 3000, draws: 1},
}

// suggest measures how often a skill is suggested, rightly and wrongly, and what that costs.
func (b *bench) suggest(ctx context.Context) error {
	quiet, err := b.readNoSkill()
	if err != nil {
		return err
	}
	d, err := b.fresh(ctx, "suggest")
	if err != nil {
		return err
	}
	rows := []string{"Catalogue\tPresent, and suggested\tCoding\tEveryday\tFollow-ups\tAbsent, and another suggested\tSkills in an offer"}
	bySet := []string{"Catalogue\tAll\tRequests\t" + strings.Join(b.sets, "\t")}
	for i, s := range scenarios {
		if b.size != 0 && s.size != b.size {
			continue
		}
		var counts suggestionCounts
		for draw := range s.draws {
			namespace := fmt.Sprintf("draw-%d-%d", i, draw)
			progress("%s: %s", s.title, namespace)
			// The seeds are not those of any other benchmark.
			if err := b.tryScenario(ctx, d, s, namespace, uint64(100*(i+1)+draw), quiet, &counts); err != nil {
				return err
			}
		}
		rows, bySet = append(rows, counts.row(s.title)), append(bySet, counts.present.row(s.title, "%.1f%%", len(b.sets)))
	}
	table("Prompts that get a suggestion", rows...)
	table("Present and suggested, by set", bySet...)
	if d.keywordsOnly { // Its searches count as degraded, so there is nothing to time it against.
		return nil
	}
	return b.suggestionCosts(ctx, d, quiet)
}

// suggestionCounts gather, for each kind of prompt, whether each one got a suggestion.
type suggestionCounts struct {
	present tally
	// wrong holds coding prompts, everyday ones, follow-ups and requests whose skill is absent.
	wrong [4][]float64
	// offered holds the number of skills in each reply that had any.
	offered []float64
}

func (c *suggestionCounts) row(title string) string {
	var present []float64
	for _, values := range c.present {
		present = append(present, values...)
	}
	for _, values := range append([][]float64{present}, c.wrong[:]...) {
		title += fmt.Sprintf("\t%.1f%%", 100*mean(values))
	}
	return title + fmt.Sprintf("\t%.1f", mean(c.offered))
}

func (b *bench) tryScenario(
	ctx context.Context, d *daemon, s scenario, namespace string, seed uint64, quiet noSkill, counts *suggestionCounts,
) error {
	data := b.forSuggestions(s.otherSets)
	docs := data.drawCatalogue(s.size, seed)
	if err := d.fill(ctx, namespace, docs); err != nil {
		return err
	}
	if s.taught {
		own := dataset{corpus: docs, queries: data.queries}
		var examples map[string][]string
		examples, data.queries = own.lessons(seed)
		if err := d.teach(ctx, namespace, examples, true); err != nil {
			return err
		}
	}
	present, absent := data.split(docs)
	if counts.present == nil {
		counts.present = tally{}
	}
	for kind, prompts := range [][]query{quiet.coding, quiet.everyday, quiet.followUps, absent, present} {
		offers, err := d.suggestAll(ctx, namespace, prompts)
		if err != nil {
			return err
		}
		for i, names := range offers {
			if len(names) > 0 {
				counts.offered = append(counts.offered, float64(len(names)))
			}
			if kind < len(counts.wrong) {
				counts.wrong[kind] = append(counts.wrong[kind], float64(min(len(names), 1)))
			} else {
				counts.present.count(prompts[i], found(len(names), names, prompts[i].relevant) > 0)
			}
		}
	}
	return nil
}

// forSuggestions returns the dataset with only the queries of [requestSets], or only the others.
// For the former it drops the skills whose text is no more than their description, which are
// plugins' blurbs and not real skills.
func (d *dataset) forSuggestions(otherSets bool) *dataset {
	part := *d
	part.queries = slices.DeleteFunc(slices.Clone(d.queries), func(q query) bool {
		return slices.Contains(requestSets, d.sets[q.set]) == otherSets
	})
	part.corpus = slices.DeleteFunc(slices.Clone(d.corpus), func(doc document) bool {
		return !otherSets && strings.HasSuffix(doc.body(), doc.Description)
	})
	return &part
}

// drawCatalogue draws size skills, of which a third, or at most 100, are picked to answer some query.
func (d *dataset) drawCatalogue(size int, seed uint64) []document {
	return d.sample(size, min(size/3, 100), seed)
}

// suggestAll returns the names that each prompt is offered.
func (d *daemon) suggestAll(ctx context.Context, namespace string, prompts []query) ([][]string, error) {
	offers := make([][]*skillregv1.SearchResult, len(prompts))
	_, err := concurrently(ctx, 2, len(prompts), func(ctx context.Context, i int) error {
		reply, err := d.SuggestSkills(ctx, &skillregv1.SuggestSkillsRequest{Namespace: namespace, Prompt: prompts[i].Text})
		offers[i] = reply.GetSuggestions()
		return err
	})
	return namesOf(offers), err
}
