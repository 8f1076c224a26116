package bertgraph

import (
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/skillreg/skillreg/internal/search/embed/onnxpb"
)

const (
	// contribDomain holds the operators that are ONNX Runtime's own, and contrib
	// marks an operator's name as one of them.
	contribDomain = "com.microsoft"
	contrib       = contribDomain + ":"

	// standardOpset is the first version of ONNX's operators with LayerNormalization.
	standardOpset = 17
)

// graph is an ONNX graph being written.
type graph struct {
	nodes        []*onnxpb.NodeProto
	initializers []*onnxpb.TensorProto
	names        int
}

// in lists a node's inputs.
type in []string

func (g *graph) newName() string {
	g.names++
	return "v" + strconv.Itoa(g.names)
}

// node adds an operation with one output, and returns that output's name.
func (g *graph) node(op string, inputs in, attributes ...*onnxpb.AttributeProto) string {
	name := g.newName()
	g.namedNode([]string{name}, op, inputs, attributes...)
	return name
}

func (g *graph) namedNode(outputs []string, op string, inputs in, attributes ...*onnxpb.AttributeProto) {
	node := &onnxpb.NodeProto{OpType: &op, Input: inputs, Output: outputs, Attribute: attributes}
	if bare, ok := strings.CutPrefix(op, contrib); ok {
		node.Domain, node.OpType = new(contribDomain), &bare
	}
	g.nodes = append(g.nodes, node)
}

func (g *graph) initializer(tensor *onnxpb.TensorProto) {
	g.initializers = append(g.initializers, tensor)
}

// constant adds a tensor of one integer.
func (g *graph) constant(value int64) string {
	name := g.newName()
	g.initializer(&onnxpb.TensorProto{
		Name: &name, DataType: new(int32(onnxpb.TensorProto_INT64)), Dims: []int64{1}, Int64Data: []int64{value},
	})
	return name
}

// external adds a tensor whose bytes are in a file.
func (g *graph) external(name string, elementType onnxpb.TensorProto_DataType, shape []int64, file string, offset, length int64) {
	g.initializer(&onnxpb.TensorProto{
		Name: &name, DataType: new(int32(elementType)), Dims: shape,
		DataLocation: onnxpb.TensorProto_EXTERNAL.Enum(),
		ExternalData: []*onnxpb.StringStringEntryProto{
			{Key: new("location"), Value: &file},
			{Key: new("offset"), Value: new(strconv.FormatInt(offset, 10))},
			{Key: new("length"), Value: new(strconv.FormatInt(length, 10))},
		},
	})
}

// model returns the graph as a serialised model whose output is result.
func (g *graph) model(result string) ([]byte, error) {
	g.namedNode([]string{Output}, "Identity", in{result})
	return proto.Marshal(&onnxpb.ModelProto{
		IrVersion: new(int64(onnxpb.Version_IR_VERSION_2021_7_30)),
		OpsetImport: []*onnxpb.OperatorSetIdProto{
			{Domain: new(""), Version: new(int64(standardOpset))},
			{Domain: new(contribDomain), Version: new(int64(1))},
		},
		Graph: &onnxpb.GraphProto{
			Name: new("bert"), Node: g.nodes, Initializer: g.initializers,
			Input:  []*onnxpb.ValueInfoProto{tensorOf(Input, onnxpb.TensorProto_INT64)},
			Output: []*onnxpb.ValueInfoProto{tensorOf(Output, onnxpb.TensorProto_FLOAT)},
		},
	})
}

// tensorOf declares an input or output of any shape.
func tensorOf(name string, elementType onnxpb.TensorProto_DataType) *onnxpb.ValueInfoProto {
	tensor := &onnxpb.TypeProto_Tensor{ElemType: new(int32(elementType))}
	return &onnxpb.ValueInfoProto{Name: &name, Type: &onnxpb.TypeProto{Value: &onnxpb.TypeProto_TensorType{TensorType: tensor}}}
}

func intAttribute(name string, value int64) *onnxpb.AttributeProto {
	return &onnxpb.AttributeProto{Name: &name, Type: onnxpb.AttributeProto_INT.Enum(), I: &value}
}

func floatAttribute(name string, value float32) *onnxpb.AttributeProto {
	return &onnxpb.AttributeProto{Name: &name, Type: onnxpb.AttributeProto_FLOAT.Enum(), F: &value}
}
