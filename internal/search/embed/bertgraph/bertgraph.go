// Package bertgraph writes the ONNX graph of a BERT encoder whose weights are
// in a safetensors file, the one format that every model's makers publish, or
// are quantised in an ONNX file.
//
// The graph copies no matrix. It points into the file, which ONNX Runtime maps
// into memory, so the rows of a large vocabulary cost nothing until they are used.
// It takes one unpadded text, and so needs no attention mask.
//
// Start at [Build] for a safetensors file, or at [Rebuild] for an ONNX file.
package bertgraph

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/skillreg/skillreg/internal/search/embed/onnxpb"
)

// The graph's input is token IDs, shaped [1, tokens]. Its output is their
// vectors, shaped [1, tokens, width].
const (
	Input  = "input_ids"
	Output = "last_hidden_state"
)

const usualEpsilon = 1e-12

type config struct {
	Type       string  `json:"model_type"`
	Activation string  `json:"hidden_act"`
	Positions  string  `json:"position_embedding_type"`
	Layers     int     `json:"num_hidden_layers"`
	Heads      int64   `json:"num_attention_heads"`
	Epsilon    float32 `json:"layer_norm_eps"`
}

// Build returns a serialised ONNX model for a config.json and its weights. The
// model names the weights by their file name alone.
func Build(configPath, weightsPath string) ([]byte, error) {
	cfg := config{Positions: "absolute", Epsilon: usualEpsilon}
	text, err := os.ReadFile(configPath)
	if err == nil {
		err = json.Unmarshal(text, &cfg)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", configPath, err)
	}
	if cfg.Type != "bert" || cfg.Activation != "gelu" || cfg.Positions != "absolute" {
		return nil, fmt.Errorf("safetensors weights work for plain BERT, and this is %q with %q and %q positions; export it to ONNX",
			cfg.Type, cfg.Activation, cfg.Positions)
	}
	tensors, err := readIndex(weightsPath)
	if err != nil {
		return nil, err
	}
	e := &encoder{config: cfg, tensors: tensors, file: filepath.Base(weightsPath)}
	states := e.embeddings()
	for i := range cfg.Layers {
		states = e.layer(states, "encoder.layer."+strconv.Itoa(i)+".")
	}
	if e.err != nil {
		return nil, e.err
	}
	return e.model(states)
}

// encoder adds BERT's parts to a graph. Each method returns the name of its result.
type encoder struct {
	graph
	config
	tensors map[string]tensor
	file    string
	err     error // the first weight that was missing or unusable
}

func (e *encoder) embeddings() string {
	words := e.node("Gather", in{e.weight("embeddings.word_embeddings.weight"), Input})
	length := e.node("Shape", in{Input}, intAttribute("start", 1))
	positions := e.node("Slice", in{e.weight("embeddings.position_embeddings.weight"), e.constant(0), length})
	segment := e.node("Gather", in{e.weight("embeddings.token_type_embeddings.weight"), e.constant(0)})
	return e.addAndNormalize(e.node("Add", in{words, segment}), positions, "embeddings.LayerNorm")
}

func (e *encoder) layer(x, prefix string) string {
	attended := e.node(contrib+"MultiHeadAttention", in{
		e.dense(x, prefix+"attention.self.query"),
		e.dense(x, prefix+"attention.self.key"),
		e.dense(x, prefix+"attention.self.value"),
	}, intAttribute("num_heads", e.Heads))
	x = e.addAndNormalize(e.dense(attended, prefix+"attention.output.dense"), x, prefix+"attention.output.LayerNorm")
	wide := e.node(contrib+"Gelu", in{e.dense(x, prefix+"intermediate.dense")})
	return e.addAndNormalize(e.dense(wide, prefix+"output.dense"), x, prefix+"output.LayerNorm")
}

func (e *encoder) dense(x, name string) string {
	// PyTorch stores a layer's weights as [out, in].
	product := e.node(contrib+"FusedMatMul", in{x, e.weight(name + ".weight")}, intAttribute("transB", 1))
	return e.node("Add", in{product, e.weight(name + ".bias")})
}

func (e *encoder) addAndNormalize(x, y, name string) string {
	sum := e.node("Add", in{x, y})
	return e.node("LayerNormalization", in{sum, e.weight(name + ".weight"), e.weight(name + ".bias")}, floatAttribute("epsilon", e.Epsilon))
}

func (e *encoder) weight(name string) string {
	t, ok := e.tensors[name]
	if !ok {
		t = e.tensors["bert."+name]
	}
	if t.Type != "F32" && e.err == nil {
		e.err = fmt.Errorf("the weights have no float32 tensor %s", name)
	}
	e.external(name, onnxpb.TensorProto_FLOAT, t.Shape, e.file, t.Offsets[0], t.Offsets[1]-t.Offsets[0])
	return name
}
