package main

import (
	"context"
	"fmt"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
)

func (b *bench) tokens(ctx context.Context) error {
	small, err := b.fresh(ctx, "tokens")
	if err != nil {
		return err
	}
	rows := []string{"Skills\tAll L2\tAll L1\tSearch\tOne load\tSearch and load"}
	for _, size := range []int{10, 1000, len(b.corpus)} {
		if size > len(b.corpus) {
			continue
		}
		d, namespace, docs := small, fmt.Sprint("skills-", size), b.sample(size, 10, 1)
		if size == len(b.corpus) {
			namespace = skill.DefaultNamespace
			d, err = b.corpusDaemon(ctx)
		} else {
			err = d.fill(ctx, namespace, docs)
		}
		if err != nil {
			return err
		}
		queries, _ := b.split(docs)
		searching, loading, err := d.spend(ctx, namespace, queries)
		if err != nil {
			return err
		}
		l1, l2 := 0, 0
		for _, doc := range docs {
			l1 += listingTokens(doc.Name, doc.Description)
			l2 += skill.EstimateTokens(doc.body())
		}
		rows = append(rows, fmt.Sprintf("%d\t%d\t%d\t%.0f\t%.0f\t%.0f", size, l2, l1, searching, loading, searching+loading))
	}
	table("Estimated tokens; the last three are means over the queries whose skill is present and that find something", rows...)
	return nil
}

func listingTokens(name, description string) int {
	return skill.EstimateTokens(name + ": " + description + "\n")
}

// spend returns the mean tokens of a query with its results, and of loading the first.
func (d *daemon) spend(ctx context.Context, namespace string, queries []query) (searching, loading float64, err error) {
	results, err := system{ours, d, within(namespace)}.searchAll(ctx, queries)
	if err != nil {
		return 0, 0, err
	}
	var searches, loads []float64
	for i, page := range results {
		if len(page) == 0 {
			continue
		}
		tokens := skill.EstimateTokens(queries[i].Text)
		for _, result := range page {
			tokens += listingTokens(result.GetName(), result.GetDescription())
		}
		loaded, err := d.LoadSkill(ctx, &skillregv1.LoadSkillRequest{Namespace: namespace, Ref: page[0].GetName()})
		if err != nil {
			return 0, 0, err
		}
		searches, loads = append(searches, float64(tokens)), append(loads, float64(skill.EstimateTokens(loaded.GetInstructions())))
	}
	return mean(searches), mean(loads), nil
}
