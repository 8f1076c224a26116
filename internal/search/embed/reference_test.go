package embed

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/platform/provision"
)

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func mustOpen(t *testing.T, cfg Config) Embedder {
	t.Helper()
	embedder, err := Open(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { embedder.Close() })
	return embedder
}

func mustEmbed(t *testing.T, embedder Embedder, texts ...string) [][]float32 {
	t.Helper()
	vectors, err := embedder.Documents(t.Context(), texts)
	if err != nil {
		t.Fatal(err)
	}
	return vectors
}

func TestModelsMatchTheirPythonLibraries(t *testing.T) {
	var reference struct {
		Cases []struct {
			Model, Text string
			Tokens      []int64
			Vector      []float32
		}
	}
	text, err := os.ReadFile("testdata/reference.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &reference); err != nil {
		t.Fatal(err)
	}
	for _, name := range KnownModels() {
		t.Run(name, func(t *testing.T) {
			embedder := mustOpen(t, Config{Model: name}).(*local)
			tolerance := 1e-4
			if name == DefaultModel {
				tolerance = 0.02 // processors round int8 products differently
			}
			vectors := 0
			for _, c := range reference.Cases {
				if c.Model != name {
					continue
				}
				if got := embedder.tokenizer.Encode(c.Text, embedder.recipe.maxTokens); !slices.Equal(got, c.Tokens) {
					t.Errorf("tokens of %.60q:\n got %v\nwant %v", c.Text, got, c.Tokens)
				}
				if c.Vector == nil {
					continue
				}
				vectors++
				if cosine := dot(mustEmbed(t, embedder, c.Text)[0], c.Vector); cosine < 1-tolerance || cosine > 1+tolerance {
					t.Errorf("vector of %.60q has cosine %.6f with the reference", c.Text, cosine)
				}
			}
			if vectors == 0 {
				t.Error("the model has no reference values: run testdata/reference.py")
			}
		})
	}
}

func TestMultilingualModelFindsAcrossLanguages(t *testing.T) {
	embedder := mustOpen(t, Config{Model: "paraphrase-multilingual-MiniLM-L12-v2"})
	skills := mustEmbed(t, embedder, "Translate contracts into English", "Plan a week of meals", "Fix failing unit tests")
	for query, want := range map[string]int{"把合同翻译成英文": 0, "préparer les menus de la semaine": 1, "修复失败的单元测试": 2} {
		q := mustEmbed(t, embedder, query)[0]
		for other := range skills {
			if other != want && dot(q, skills[other]) >= dot(q, skills[want]) {
				t.Errorf("%q is nearer to skill %d than to skill %d", query, other, want)
			}
		}
	}
}

func TestDefaultModelMatchesItsPublishedGraph(t *testing.T) {
	rebuilt := mustOpen(t, Config{}).(*local)
	files, err := findModel(t.Context(), provision.Cache{}, DefaultModel)
	if err != nil {
		t.Fatal(err)
	}
	published, err := openNetwork(blueprint{weights: files.weights.path}, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer published.close()
	if len(rebuilt.network.inputs) == len(published.inputs) {
		t.Fatal("both run the same graph")
	}
	for _, text := range []string{"", "pdf", "Résumer un contrat en 中文", strings.Repeat("Fills forms and merges documents. ", 100)} {
		want, err := published.run(rebuilt.tokenizer.Encode(text, files.maxTokens), false)
		if err = errors.Join(err, normalize(want)); err != nil {
			t.Fatal(err)
		}
		// A last-bit difference can move an activation to the next int8 step.
		if cosine := dot(mustEmbed(t, rebuilt, text)[0], want); cosine < 0.99 {
			t.Errorf("vector of %.30q has cosine %.6f with the published graph's", text, cosine)
		}
	}
}
