package embed

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/platform/provision"
)

func TestVectorDoesNotDependOnItsBatch(t *testing.T) {
	embedder := mustOpen(t, Config{})
	alone := mustEmbed(t, embedder, "merge two PDF files")[0]
	batch := mustEmbed(t, embedder, strings.Repeat("a long neighbour ", 200), "merge two PDF files", "", "\xff\x00")
	if !slices.Equal(alone, batch[1]) {
		t.Error("the vector changed with its neighbours")
	}
}

func TestQueryDoesNotQueueBehindDocuments(t *testing.T) {
	embedder := mustOpen(t, Config{}).(*local)
	for range cap(embedder.documents) {
		embedder.documents <- struct{}{}
	}
	if _, err := embedder.Queries(t.Context(), []string{"one", "two"}); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := embedder.Documents(ctx, []string{"waits"}); !errors.Is(err, context.Canceled) {
		t.Errorf("a waiting document ended with %v, want its cancellation", err)
	}
}

func TestClosedEmbedderFails(t *testing.T) {
	embedder := mustOpen(t, Config{})
	embedder.Close()
	if _, err := embedder.Queries(t.Context(), []string{"late"}); err == nil {
		t.Error("a closed embedder answered")
	}
}

// Stored vectors carry the ID, so a change to it embeds every catalogue again.
func TestDefaultModelKeepsItsID(t *testing.T) {
	if got, want := mustOpen(t, Config{}).Model(), (Model{"local:ba2f0edfc3b6c1ea", DefaultModel, 384}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestFolder(t *testing.T) {
	files, err := findModel(t.Context(), provision.Cache{}, DefaultModel)
	if err != nil {
		t.Fatal(err)
	}
	folder := func(extra map[string]string) string {
		dir := t.TempDir()
		err := errors.Join(
			os.Symlink(files.weights.path, filepath.Join(dir, "model.onnx")),
			os.Symlink(files.tokenizer.path, filepath.Join(dir, "tokenizer.json")),
			os.Mkdir(filepath.Join(dir, "1_Pooling"), 0o755))
		for name, content := range extra {
			os.Remove(filepath.Join(dir, name))
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
		return dir
	}
	named := mustOpen(t, Config{})
	want := mustEmbed(t, named, "hello")[0]

	same := mustOpen(t, Config{Model: folder(nil)})
	if same.Model().ID != named.Model().ID || !slices.Equal(mustEmbed(t, same, "hello")[0], want) {
		t.Error("the same files in a folder are another model")
	}
	for name, content := range map[string]string{
		"1_Pooling/config.json":             `{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}`,
		"config_sentence_transformers.json": `{"prompts": {"passage": "passage: "}}`,
	} {
		other := mustOpen(t, Config{Model: folder(map[string]string{name: content})})
		if other.Model().ID == named.Model().ID || slices.Equal(mustEmbed(t, other, "hello")[0], want) {
			t.Errorf("%s did not change both the ID and the vector", name)
		}
	}
	for complaint, model := range map[string]string{
		DefaultModel:                   "no-such-model",
		"correct --embedding-model":    "all-MiniLM-L6-v3",
		"has no model_quantized.onnx":  t.TempDir(),
		"only WordPiece and Unigram":   folder(map[string]string{"tokenizer.json": `{"model": {"type": "BPE"}}`}),
		"model.onnx":                   folder(map[string]string{"model.onnx": "version https://git-lfs"}),
		"pooling other than mean":      folder(map[string]string{"1_Pooling/config.json": `{"pooling_mode_mean_tokens": false}`}),
		"sentence_bert_config.json: u": folder(map[string]string{"sentence_bert_config.json": `{`}),
	} {
		if _, err := Open(t.Context(), Config{Model: model}); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("got %v, want a complaint with %q", err, complaint)
		}
	}
}
