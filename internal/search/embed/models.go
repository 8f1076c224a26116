package embed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/provision"
)

// DefaultModel is small, fast, and for English.
const DefaultModel = "all-MiniLM-L6-v2-int8"

// knownModel is a model on Hugging Face, pinned to a commit and to checksums.
type knownModel struct {
	name, repo, commit string
	weights, tokenizer file
	config             file // only for safetensors weights, which hold no graph
	recipe
}

// file is a path, in a repository or on disk, with the checksum of its bytes.
type file struct{ path, sha256 string }

// recipe is how a model's makers say to get one vector out of it.
type recipe struct {
	maxTokens                   int
	firstToken                  bool // take the first token's vector, not the mean of all
	queryPrefix, documentPrefix string
}

var (
	miniLMTokenizer = file{"tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"}
	miniLMInt8      = file{"onnx/model_quantized.onnx", "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"}
)

const miniLMLayers, miniLMHeads = 6, 12

var knownModels = []knownModel{
	{
		name: DefaultModel, repo: "Xenova/all-MiniLM-L6-v2", commit: "751bff37182d3f1213fa05d7196b954e230abad9",
		weights:   miniLMInt8,
		tokenizer: miniLMTokenizer,
		recipe:    recipe{maxTokens: 256},
	},
	{
		name: "all-MiniLM-L6-v2", repo: "Xenova/all-MiniLM-L6-v2", commit: "751bff37182d3f1213fa05d7196b954e230abad9",
		weights:   file{"onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"},
		tokenizer: miniLMTokenizer,
		recipe:    recipe{maxTokens: 256},
	},
	{
		name: "paraphrase-multilingual-MiniLM-L12-v2",
		repo: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", commit: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
		weights:   file{"model.safetensors", "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"},
		tokenizer: file{"tokenizer.json", "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"},
		config:    file{"config.json", "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e"},
		recipe:    recipe{maxTokens: 128},
	},
}

// KnownModels lists the models that can be had by name.
func KnownModels() []string {
	names := make([]string, len(knownModels))
	for i, m := range knownModels {
		names[i] = m.name
	}
	return names
}

// modelFiles is a model on disk.
type modelFiles struct {
	name                       string
	weights, tokenizer, config file
	recipe
}

// id leaves the name out, so a model moved to a folder keeps its vectors.
// Changing this formula makes every registry embed everything again.
func (m modelFiles) id() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s %d %t %q %q",
		m.weights.sha256, m.tokenizer.sha256, m.config.sha256, m.maxTokens, m.firstToken, m.queryPrefix, m.documentPrefix))
	return "local:" + hex.EncodeToString(sum[:8])
}

// hasTable is true of the default model alone, by name or in a folder. Search's use of a [Table]
// was measured for no other, and a multilingual vocabulary would make one eight times as large.
func (m modelFiles) hasTable() bool {
	return m.weights.sha256 == miniLMInt8.sha256 && m.tokenizer.sha256 == miniLMTokenizer.sha256 && !m.firstToken && m.queryPrefix == ""
}

func findModel(ctx context.Context, cache provision.Cache, name string) (modelFiles, error) {
	name = cmp.Or(name, DefaultModel)
	for _, known := range knownModels {
		if known.name == name {
			return known.fetch(ctx, cache)
		}
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return readFolder(name)
	}
	return modelFiles{}, fmt.Errorf("embedding model %q is neither a folder nor one of %s; "+
		"correct --embedding-model (or REGISTRYD_EMBEDDING_MODEL), and start registryd again", name, strings.Join(KnownModels(), ", "))
}

func (k knownModel) fetch(ctx context.Context, cache provision.Cache) (modelFiles, error) {
	m := modelFiles{name: k.name, weights: k.weights, tokenizer: k.tokenizer, config: k.config, recipe: k.recipe}
	for _, f := range []*file{&m.tokenizer, &m.config, &m.weights} {
		if f.path == "" {
			continue
		}
		var err error
		if f.path, err = cache.ModelFile(ctx, k.repo, k.commit, f.path, f.sha256); err != nil {
			return modelFiles{}, err
		}
	}
	return m, nil
}
