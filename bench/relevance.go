package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// qualityFile keeps each system's nDCG for the plot that speed draws.
const qualityFile = "quality.json"

func (b *bench) relevance(ctx context.Context) error {
	d, err := b.corpusDaemon(ctx)
	if err != nil {
		return err
	}
	systems, err := b.systems(ctx, d)
	if err != nil {
		return err
	}
	const notCut = "skillreg, uncut"
	rows := []string{"System\tnDCG@10\tRecall@10\tHit@1\t" + strings.Join(b.sets, "\t")}
	quality := map[string]float64{}
	for _, s := range append(systems, system{notCut, d, uncut("")}) {
		progress("%d queries to %s", len(b.queries), s.name)
		results, err := s.searchAll(ctx, b.queries)
		if err != nil {
			return err
		}
		rankings := namesOf(results)
		sets := b.bySet(ndcg, rankings)
		quality[s.name] = mean(sets)
		rows = append(rows, fmt.Sprintf("%s\t%.1f\t%.1f\t%.1f%s",
			s.name, mean(sets), mean(b.bySet(recall, rankings)), mean(b.bySet(firstHit, rankings)), cells(sets)))
	}
	table(fmt.Sprintf("Relevance over %d skills: means of the sets, then nDCG@10 in each", len(b.corpus)), rows...)
	fmt.Printf("\nThe cut costs %.2f nDCG.\n", quality[notCut]-quality[ours])

	if err := b.ablations(ctx, d); err != nil || !b.baselines {
		return err
	}
	encoded, err := json.Marshal(quality)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(b.work, qualityFile), encoded, 0o644)
}

func cells(values []float64) (row string) {
	for _, value := range values {
		row += fmt.Sprintf("\t%.1f", value)
	}
	return row
}

// cut measures both ways in which the cut can err, in namespaces drawn from the corpus.
func (b *bench) cut(ctx context.Context) error {
	d, err := b.fresh(ctx, "cut")
	if err != nil {
		return err
	}
	const draws = 3
	rows := []string{"Skills\tDrawn\tSkill absent: nothing returned\tSkill present: it is returned"}
	for n, kind := range []struct{ size, labelled int }{{100, 0}, {100, 40}, {10, 10}} {
		var silent, kept []float64
		for draw := range draws {
			namespace, docs := fmt.Sprintf("draw-%d-%d", n, draw), b.sample(kind.size, kind.labelled, uint64(n*draws+draw))
			progress("searching %s", namespace)
			if err := d.fill(ctx, namespace, docs); err != nil {
				return err
			}
			present, absent := b.split(docs)
			results, err := system{ours, d, within(namespace)}.searchAll(ctx, append(present, absent...))
			if err != nil {
				return err
			}
			for i, names := range namesOf(results) {
				if i < len(present) {
					kept = append(kept, min(1, found(depth, names, present[i].relevant)))
				} else {
					silent = append(silent, float64(1-min(1, len(names))))
				}
			}
		}
		drawn := "at random"
		if kind.labelled > 0 {
			drawn = fmt.Sprintf("%d among the queries' answers", kind.labelled)
		}
		rows = append(rows, fmt.Sprintf("%d\t%s\t%.1f%% of %d\t%.1f%% of %d",
			kind.size, drawn, 100*mean(silent), len(silent), 100*mean(kept), len(kept)))
	}
	table(fmt.Sprintf("The default cut, over %d draws of each kind", draws), rows...)
	return nil
}
