package main

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// dataset is a corpus with labelled queries.
type dataset struct {
	corpus  []document
	sets    []string
	queries []query
}

type document struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
	SkillMD     string `json:"skill_md"`
}

// body returns the text after the frontmatter.
func (d document) body() string {
	if _, body, ok := strings.Cut(d.SkillMD, "\n---"); ok {
		return strings.TrimSpace(body)
	}
	return d.SkillMD
}

type query struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	set  int
	// relevant are skills' names.
	relevant []string
}

func readDataset(dir string) (*dataset, error) {
	d := new(dataset)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if _, err := os.Stat(filepath.Join(path, "queries.jsonl")); err == nil {
			d.sets = append(d.sets, entry.Name())
		} else if strings.HasPrefix(entry.Name(), "corpus") && strings.HasSuffix(strings.TrimSuffix(path, ".gz"), ".jsonl") {
			if d.corpus, err = readLines(path, d.corpus); err != nil {
				return nil, err
			}
		}
	}
	names := map[string]string{}
	for i := range d.corpus {
		doc := &d.corpus[i]
		doc.Name = skill.Tidy(doc.Name)
		names[doc.ID] = doc.Name
	}
	for i, set := range d.sets {
		if err := d.readSet(filepath.Join(dir, set), i, names); err != nil {
			return nil, err
		}
	}
	if len(d.corpus) == 0 || len(d.sets) == 0 {
		return nil, fmt.Errorf("%s needs corpus-*.jsonl[.gz], and a folder with queries.jsonl and qrels.tsv", dir)
	}
	return d, nil
}

func (d *dataset) readSet(dir string, set int, names map[string]string) error {
	queries, err := readLines[query](filepath.Join(dir, "queries.jsonl"), nil)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, "qrels.tsv")
	labels, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	relevant := map[string][]string{}
	for i, line := range strings.Split(string(labels), "\n")[1:] {
		switch fields := strings.Split(strings.TrimSpace(line), "\t"); {
		case fields[0] == "":
		case len(fields) != 3:
			return fmt.Errorf("%s:%d: want query-id, corpus-id and score, separated by tabs", path, i+2)
		case names[fields[1]] == "":
			return fmt.Errorf("%s:%d: the corpus has no skill with id %q", path, i+2, fields[1])
		case fields[2] != "0" && !slices.Contains(relevant[fields[0]], names[fields[1]]):
			relevant[fields[0]] = append(relevant[fields[0]], names[fields[1]])
		}
	}
	before := len(d.queries)
	for _, q := range queries {
		if q.set, q.relevant = set, relevant[q.ID]; len(q.relevant) > 0 {
			d.queries = append(d.queries, q)
		}
	}
	if len(d.queries) == before {
		return fmt.Errorf("%s labels none of the set's queries", path)
	}
	return nil
}

func readLines[T any](path string, values []T) ([]T, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var r io.Reader = f
	if strings.HasSuffix(path, ".gz") {
		if r, err = gzip.NewReader(f); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	for decoder, line := json.NewDecoder(r), 1; ; line++ {
		var value T
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: record %d: %w", path, line, err)
		}
		values = append(values, value)
	}
}

func (d *dataset) fingerprint() string {
	hash := sha256.New()
	for _, doc := range d.corpus {
		fmt.Fprint(hash, doc.Name, doc.SkillMD)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:6])
}

// shuffled returns a copy in an order that depends on the seed alone.
func shuffled[T any](values []T, seed uint64) []T {
	values = slices.Clone(values)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	return values
}

// sample draws size skills at random, of which at least labelled answer some query.
func (d *dataset) sample(size, labelled int, seed uint64) []document {
	answers := map[string]bool{}
	for _, q := range d.queries {
		answers[q.relevant[0]] = true
	}
	var first, rest []document
	for _, doc := range shuffled(d.corpus, seed) {
		if answers[doc.Name] && len(first) < labelled {
			first = append(first, doc)
		} else {
			rest = append(rest, doc)
		}
	}
	return append(first, rest...)[:min(size, len(d.corpus))]
}

// split parts the queries by whether docs hold a skill that answers them.
func (d *dataset) split(docs []document) (present, absent []query) {
	held := map[string]bool{}
	for _, doc := range docs {
		held[doc.Name] = true
	}
	for _, q := range d.queries {
		if slices.ContainsFunc(q.relevant, func(name string) bool { return held[name] }) {
			present = append(present, q)
		} else {
			absent = append(absent, q)
		}
	}
	return present, absent
}
