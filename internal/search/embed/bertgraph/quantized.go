package bertgraph

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/skillreg/skillreg/internal/search/embed/onnxpb"
)

// Rebuild is Build for the int8 weights of an ONNX file, as Optimum exports and
// quantises a BERT encoder. ONNX Runtime does not recognise attention in such a
// file, and runs it as dozens of small steps. The graph returned gives the same
// vectors sooner.
func Rebuild(path string, layers int, heads int64) ([]byte, error) {
	source, err := readONNX(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	q := &quantized{source: source, file: filepath.Base(path), heads: heads}
	states := q.embeddings()
	for i := range layers {
		states = q.layer(states, fmt.Sprintf("encoder.layer.%d.", i))
	}
	if q.err != nil {
		return nil, q.err
	}
	return q.model(states)
}

// quantized is to int8 weights what [encoder] is to float ones.
type quantized struct {
	graph
	source *onnxFile
	file   string
	heads  int64
	err    error
}

func (q *quantized) embeddings() string {
	rows := func(table, op string, inputs ...string) string {
		name := "embeddings." + table + "_embeddings.weight"
		picked := q.node(op, append(in{q.weight(name + "_quantized")}, inputs...))
		return q.node("DequantizeLinear", in{picked, q.weight(name + "_scale"), q.weight(name + "_zero_point")})
	}
	words, segment := rows("word", "Gather", Input), rows("token_type", "Gather", q.constant(0))
	positions := rows("position", "Slice", q.constant(0), q.node("Shape", in{Input}, intAttribute("start", 1)))
	return q.addAndNormalize(q.node("Add", in{words, segment}), positions, "embeddings.LayerNorm")
}

func (q *quantized) layer(x, prefix string) string {
	attended := q.dense(q.attention(x, prefix+"attention.self."), prefix+"attention.output.dense")
	x = q.addAndNormalize(attended, x, prefix+"attention.output.LayerNorm")
	wide := q.node(contrib+"Gelu", in{q.dense(x, prefix+"intermediate.dense")})
	return q.addAndNormalize(q.dense(wide, prefix+"output.dense"), x, prefix+"output.LayerNorm")
}

func (q *quantized) attention(x, prefix string) string {
	var matrices, scales, biases in
	for _, part := range []string{"query", "key", "value"} {
		matrix := q.matrix(prefix + part)
		matrices, scales = append(matrices, q.weight(matrix+"_quantized")), append(scales, q.weight(matrix+"_scale"))
		biases = append(biases, q.weight(prefix+part+".bias"))
	}
	join := func(parts in) string { return q.node("Concat", parts, intAttribute("axis", -1)) }
	bytes, scale, zero := q.newName(), q.newName(), q.newName()
	q.namedNode([]string{bytes, scale, zero}, "DynamicQuantizeLinear", in{x})
	const noMask = ""
	inputs := in{bytes, join(matrices), join(biases), scale, join(scales), noMask, zero}
	return q.node(contrib+"QAttention", inputs, intAttribute("num_heads", q.heads))
}

func (q *quantized) dense(x, name string) string {
	matrix := q.matrix(name)
	return q.node(contrib+"DynamicQuantizeMatMul", in{
		x, q.weight(matrix + "_quantized"), q.weight(matrix + "_scale"), q.weight(matrix + "_zero_point"), q.weight(name + ".bias"),
	})
}

func (q *quantized) addAndNormalize(x, y, name string) string {
	inputs := in{x, y, q.weight(name + ".weight"), q.weight(name + ".bias")}
	return q.node(contrib+"SkipLayerNormalization", inputs, floatAttribute("epsilon", usualEpsilon))
}

// matrix returns the stem of the names of a dense layer's tensors. The export
// numbers them, so only the node that uses them tells whose they are.
func (q *quantized) matrix(layer string) string {
	node := "/" + strings.ReplaceAll(strings.ReplaceAll(layer, ".", "/"), "layer/", "layer.") + "/MatMul_quant"
	if inputs := q.source.inputs[node]; len(inputs) > 1 {
		return strings.TrimSuffix(inputs[1], "_quantized")
	}
	return layer
}

func (q *quantized) weight(name string) string {
	t, ok := q.source.tensors[name]
	elementType, length := onnxpb.TensorProto_DataType(t.GetDataType()), int64(len(t.GetRawData()))
	switch {
	case !ok:
		if q.err == nil {
			q.err = fmt.Errorf("the weights have no tensor %s", name)
		}
	case length > 0 && elementType != onnxpb.TensorProto_FLOAT: // Floats may lie unaligned in the file, and are few.
		q.external(name, elementType, t.GetDims(), q.file, t.offset, length)
	default:
		q.initializer(t.TensorProto)
	}
	return name
}
