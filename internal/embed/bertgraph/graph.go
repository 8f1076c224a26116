package bertgraph

import (
	"math"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// contrib marks the operators that are ONNX Runtime's own.
const contrib = "com.microsoft:"

// Values of onnx.proto's enums.
const (
	typeFloat        = 1
	typeInt64        = 7
	attributeFloat   = 1
	attributeInt     = 2
	locationExternal = 1
)

// graph is an onnx.GraphProto being written. We need so little of that schema
// that its field numbers, named in comments, stand in for generated code.
type graph struct {
	body  message
	names int
}

// in lists a node's inputs.
type in []string

func (g *graph) newName() string {
	g.names++
	return "v" + strconv.Itoa(g.names)
}

func (g *graph) node(op string, inputs in, attributes ...message) string {
	name := g.newName()
	g.namedNode([]string{name}, op, inputs, attributes...)
	return name
}

func (g *graph) namedNode(outputs []string, op string, inputs in, attributes ...message) {
	var node message
	for _, input := range inputs {
		node = node.text(1, input)
	}
	for _, output := range outputs {
		node = node.text(2, output)
	}
	if domain, bare, ok := strings.Cut(op, ":"); ok {
		node, op = node.text(7, domain), bare
	}
	node = node.text(4, op) // op_type
	for _, attribute := range attributes {
		node = node.nested(5, attribute)
	}
	g.body = g.body.nested(1, node)
}

func (g *graph) initializer(tensor message) { g.body = g.body.nested(5, tensor) }

// constant adds a tensor of one integer.
func (g *graph) constant(value int64) string {
	name := g.newName()
	// dims, data_type, int64_data, name
	g.initializer(message{}.number(1, 1).number(2, typeInt64).number(7, value).text(8, name))
	return name
}

// external adds a tensor whose bytes are in a file.
func (g *graph) external(name string, elementType int64, shape []int64, file string, offset, length int64) {
	var t message
	for _, size := range shape {
		t = t.number(1, size)
	}
	entry := func(key, value string) message { return message{}.text(1, key).text(2, value) }
	// data_type, name, data_location, external_data
	t = t.number(2, elementType).text(8, name).number(14, locationExternal).
		nested(13, entry("location", file)).
		nested(13, entry("offset", strconv.FormatInt(offset, 10))).
		nested(13, entry("length", strconv.FormatInt(length, 10)))
	g.initializer(t)
}

// model wraps the graph in an onnx.ModelProto whose output is result.
func (g *graph) model(result string) []byte {
	g.namedNode([]string{Output}, "Identity", in{result})
	value := func(name string, elementType int64) message {
		// name, type.tensor_type.elem_type
		return message{}.text(1, name).nested(2, message{}.nested(1, message{}.number(1, elementType)))
	}
	opset := func(domain string, version int64) message { return message{}.text(1, domain).number(2, version) }
	body := g.body.text(2, "bert").nested(11, value(Input, typeInt64)).nested(12, value(Output, typeFloat))
	// ir_version, graph, opset_import
	return message{}.number(1, 8).nested(7, body).nested(8, opset("", 17)).nested(8, opset(strings.TrimSuffix(contrib, ":"), 1))
}

func intAttribute(name string, value int64) message {
	return message{}.text(1, name).number(3, value).number(20, attributeInt)
}

func floatAttribute(name string, value float32) message {
	m := message{}.text(1, name).number(20, attributeFloat)
	return protowire.AppendFixed32(protowire.AppendTag(m, 2, protowire.Fixed32Type), math.Float32bits(value))
}

// message is an encoded protocol buffer.
type message []byte

func (m message) number(field protowire.Number, value int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

func (m message) text(field protowire.Number, value string) message {
	return m.nested(field, message(value))
}

func (m message) nested(field protowire.Number, value message) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}
