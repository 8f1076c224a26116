package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

// A short prompt has up to shortLength bytes, and one with something pasted into it has pastedLength.
const shortLength, pastedLength = 160, 16_000

// suggestionCosts times suggestions against searches, and tries requests with long pastes.
func (b *bench) suggestionCosts(ctx context.Context, d *daemon, quiet noSkill) error {
	const namespace = "costs"
	data := b.forSuggestions(false)
	docs := data.drawCatalogue(companySize, 1)
	if err := d.fill(ctx, namespace, docs); err != nil {
		return err
	}
	suggesting := func(prompts []query) step {
		return func(ctx context.Context, i int) error {
			_, err := d.SuggestSkills(ctx, &skillregv1.SuggestSkillsRequest{Namespace: namespace, Prompt: prompts[i].Text})
			return err
		}
	}
	present, _ := data.split(docs)
	idle := shuffled(slices.Concat(quiet.coding, quiet.everyday), 1)
	// Searches that have an answer are the fastest, since they seldom run the model.
	answered := slices.Repeat(shuffled(present, 1), 1+len(idle)/len(present))
	searches := system{ours, d, within(namespace)}
	steps := []step{suggesting(idle), searches.searching(answered), searches.searching(idle)}
	if _, err := ratesInTurns(ctx, len(idle), steps...); err != nil { // The first round warms up.
		return err
	}
	var rates []float64
	ran, err := d.modelRuns(ctx, func() (err error) {
		rates, err = ratesInTurns(ctx, len(idle), steps...)
		return err
	})
	if err != nil {
		return err
	}
	fmt.Printf("\nIn %d skills, %.0f%% of the prompts that need no skill ran the model. %d clients were served %.0f of them a second:\n"+
		"%.2f times the searches that have an answer (%.0f), and %.2f times the same prompts as searches (%.0f).\n", companySize,
		100*ran/float64(len(idle)), clients, rates[0], rates[0]/rates[1], rates[1], rates[0]/rates[2], rates[2])

	rows := []string{"Prompt\tPresent, and suggested\tp50\tAgainst a short request that runs the model"}
	titles, lots := []string{"The request alone"}, [][]query{present}
	for _, paste := range data.pastes() {
		for _, first := range []bool{true, false} {
			titles = append(titles, map[bool]string{true: "Before ", false: "After "}[first]+paste.what)
			lots = append(lots, paste.into(present, first))
		}
	}
	steps = nil
	for _, lot := range lots {
		steps = append(steps, suggesting(lot))
	}
	times, err := inTurns(ctx, len(present), steps...)
	if err != nil {
		return err
	}
	// The requests are asked once more, to learn which of them run the model.
	var short []time.Duration
	for i, q := range present {
		if ran, err := d.modelRuns(ctx, func() error { return steps[0](ctx, i) }); err != nil {
			return err
		} else if ran > 0 && len(q.Text) <= shortLength {
			short = append(short, times[0][i])
		}
	}
	for i, lot := range lots {
		offers, err := d.suggestAll(ctx, namespace, lot)
		if err != nil {
			return err
		}
		var right []float64
		for j, names := range offers {
			right = append(right, min(found(len(names), names, lot[j].relevant), 1))
		}
		p50 := median(times[i])
		rows = append(rows, fmt.Sprintf("%s\t%.1f%%\t%s\t%.2f", titles[i], 100*mean(right), ms(p50), ratio(p50, median(short))))
	}
	table(fmt.Sprintf("Requests in prompts of %d characters; a short one that runs the model takes %s",
		pastedLength, ms(median(short))), rows...)
	return nil
}

// modelRuns returns how many prompts ran the model during some work.
func (d *daemon) modelRuns(ctx context.Context, work func() error) (float64, error) {
	before, beforeErr := d.promptsByModel(ctx)
	workErr := work()
	after, afterErr := d.promptsByModel(ctx)
	return after - before, errors.Join(beforeErr, workErr, afterErr)
}

var byModelMetric = regexp.MustCompile(`(?m)^skillreg_suggest_vectors_total\{vector="model"\} (.+)$`)

// promptsByModel returns how many prompts have run the model.
func (d *daemon) promptsByModel(ctx context.Context) (float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	if match := byModelMetric.FindSubmatch(metrics); match != nil {
		return strconv.ParseFloat(string(match[1]), 64)
	}
	return 0, err
}

// paste is a kind of material that people paste, as a supply of pieces.
type paste struct {
	what   string
	pieces []string
}

// pastes returns made-up log lines, and the code and the paragraphs in some skills' texts.
// The code has no fences, as when it comes from an editor.
func (d *dataset) pastes() []paste {
	var log, code, prose []string
	messages := []string{"INFO request served", "WARN slow query on the orders table", "ERROR connection refused by the cache server"}
	for i := range 1000 {
		message := messages[i%len(messages)]
		log = append(log, fmt.Sprintf("2030-01-31T10:%02d:%02d.%03dZ %s id=%x worker=%d\n", i/60, i%60, i, message, i*7919, i%8))
	}
	for _, doc := range shuffled(d.corpus, 2)[:min(500, len(d.corpus))] {
		for i, part := range strings.Split(doc.body(), "```") {
			language, text, _ := strings.Cut(part, "\n")
			if i%2 == 1 && slices.Contains([]string{"python", "go", "typescript", "javascript", "java", "json"}, language) {
				code = append(code, text+"\n")
			}
			for paragraph := range strings.SplitSeq(text, "\n\n") {
				if i%2 == 0 && len(paragraph) > 200 && !strings.ContainsAny(paragraph, "\n`|") {
					prose = append(prose, paragraph+"\n\n")
				}
			}
		}
	}
	return []paste{{"a log", log}, {"code", code}, {"a document", prose}}
}

// into returns the requests, each with enough pasted after it, or before it, to reach [pastedLength].
func (p paste) into(requests []query, requestFirst bool) []query {
	rng, prompts := rand.New(rand.NewPCG(1, 1)), slices.Clone(requests)
	for i, q := range requests {
		var pasted strings.Builder
		for at := rng.IntN(len(p.pieces)); pasted.Len()+len(q.Text) < pastedLength; at++ {
			pasted.WriteString(p.pieces[at%len(p.pieces)])
		}
		if prompts[i].Text = pasted.String() + q.Text; requestFirst {
			prompts[i].Text = q.Text + "\n" + pasted.String()
		}
	}
	return prompts
}
