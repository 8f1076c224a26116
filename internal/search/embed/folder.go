package embed

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// weightNames are where a folder may keep its weights, fastest first.
var weightNames = []string{
	"model_quantized.onnx", "onnx/model_quantized.onnx", "model.onnx", "onnx/model.onnx", "model.safetensors",
}

// readFolder reads a model laid out as Hugging Face and sentence-transformers save them.
// Three files are optional: 1_Pooling/config.json chooses mean or CLS pooling,
// sentence_bert_config.json how many tokens to read, and config_sentence_transformers.json
// the prefixes of queries and documents.
func readFolder(dir string) (m modelFiles, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("model folder %s: %w", dir, err)
		}
	}()
	m.name = filepath.Base(dir)
	if m.weights, err = firstFile(dir, weightNames...); err != nil {
		return m, err
	}
	if m.tokenizer, err = firstFile(dir, "tokenizer.json"); err != nil {
		return m, err
	}
	if strings.HasSuffix(m.weights.path, ".safetensors") {
		if m.config, err = firstFile(dir, "config.json"); err != nil {
			return m, err
		}
	}
	m.recipe, err = readRecipe(dir)
	return m, err
}

func readRecipe(dir string) (recipe, error) {
	// The three files share no key, so one value takes them all.
	saved := struct {
		MaxTokens int               `json:"max_seq_length"`
		First     bool              `json:"pooling_mode_cls_token"`
		Mean      bool              `json:"pooling_mode_mean_tokens"`
		Mode      string            `json:"pooling_mode"`
		Prompts   map[string]string `json:"prompts"`
	}{MaxTokens: 256, Mean: true}
	for _, name := range []string{"sentence_bert_config.json", "1_Pooling/config.json", "config_sentence_transformers.json"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = json.Unmarshal(text, &saved)
		}
		if err != nil {
			return recipe{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	if saved.Mode != "" {
		saved.First, saved.Mean = saved.Mode == "cls", saved.Mode == "mean"
	}
	if !saved.First && !saved.Mean {
		return recipe{}, errors.New("1_Pooling/config.json asks for a pooling other than mean or CLS")
	}
	// Attention's cost grows with the square of the length, and the registry's texts are short.
	const ceiling = 512
	return recipe{
		maxTokens:      min(saved.MaxTokens, ceiling),
		firstToken:     saved.First,
		queryPrefix:    saved.Prompts["query"],
		documentPrefix: cmp.Or(saved.Prompts["document"], saved.Prompts["passage"]),
	}, nil
}

func firstFile(dir string, names ...string) (file, error) {
	for _, name := range names {
		path := filepath.Join(dir, name)
		sum, err := checksum(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return file{path, sum}, err
		}
	}
	return file{}, fmt.Errorf("it has no %s", strings.Join(names, " or "))
}

func checksum(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return hex.EncodeToString(hash.Sum(nil)), err
}
