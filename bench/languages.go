package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
)

//go:embed languages.tsv
var translated string

// languages asks the example skills, which are in English, the same things in
// several languages.
func (b *bench) languages(ctx context.Context) error {
	paths, _ := filepath.Glob("examples/skills/*/SKILL.md") // The pattern is well formed.
	if len(paths) == 0 {
		return errors.New("run this from the root of the checkout")
	}
	var docs []document
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		docs = append(docs, document{Name: filepath.Base(filepath.Dir(path)), SkillMD: string(content)})
	}
	d, err := b.fresh(ctx, "languages")
	if err != nil {
		return err
	}
	const namespace = "examples"
	if err := d.fill(ctx, namespace, docs); err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSpace(translated), "\n")[1:]
	rows := []string{"Language\tOn topic: first in results\tOn topic: among the first five offered\tOff topic: no results"}
	for column, language := range strings.Split(lines[0], "\t")[1:] {
		var onTopic, first, offered, silent int
		for _, line := range lines[1:] {
			cells := strings.Split(line, "\t")
			reply, err := system{ours, d, within(namespace)}.ask(ctx, cells[1+column])
			if err != nil {
				return err
			}
			names := namesOf([][]*skillregv1.SearchResult{reply.GetResults(), reply.GetNearest()})
			if cells[0] == "-" {
				silent += 1 - min(1, len(names[0]))
				continue
			}
			onTopic++
			first += int(found(1, names[0], cells[:1]))
			offered += int(found(5, slices.Concat(names...), cells[:1]))
		}
		rows = append(rows, fmt.Sprintf("%s\t%d of %d\t%d of %[3]d\t%[5]d of %d",
			language, first, onTopic, offered, silent, len(lines)-1-onTopic))
	}
	table(fmt.Sprintf("Model-written queries to %d English skills", len(docs)), rows...)
	return nil
}
