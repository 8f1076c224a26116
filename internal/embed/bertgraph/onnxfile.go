package bertgraph

import (
	"errors"
	"os"

	"google.golang.org/protobuf/encoding/protowire"
)

// onnxFile is what [Rebuild] needs to know of an ONNX model.
type onnxFile struct {
	tensors map[string]onnxTensor
	// inputs go by the name of their node.
	inputs map[string][]string
}

type onnxTensor struct {
	encoded     message
	elementType int64
	shape       []int64
	// offset and length place its raw data, if it has any, in the file.
	offset, length int64
}

func readONNX(path string) (*onnxFile, error) {
	model, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f := &onnxFile{tensors: map[string]onnxTensor{}, inputs: map[string][]string{}}
	r := new(reader)
	r.each(model, func(field protowire.Number, _ int64, graph message) {
		if field != 7 {
			return
		}
		r.each(graph, func(field protowire.Number, _ int64, part message) {
			switch field {
			case 1:
				name, inputs := r.node(part)
				f.inputs[name] = inputs
			case 5:
				name, t := r.tensor(part, model)
				f.tensors[name] = t
			}
		})
	})
	return f, r.err
}

// reader decodes messages, and keeps the first error.
type reader struct{ err error }

func (r *reader) node(m message) (name string, inputs []string) {
	r.each(m, func(field protowire.Number, _ int64, value message) {
		switch field {
		case 1:
			inputs = append(inputs, string(value))
		case 3:
			name = string(value)
		}
	})
	return name, inputs
}

// tensor takes a message that is a slice of file.
func (r *reader) tensor(m, file message) (name string, t onnxTensor) {
	t.encoded = m
	r.each(m, func(field protowire.Number, number int64, value message) {
		switch field {
		case 1:
			t.shape = append(t.shape, number)
		case 2:
			t.elementType = number
		case 8:
			name = string(value)
		case 9:
			t.offset, t.length = int64(cap(file)-cap(value)), int64(len(value))
		}
	})
	return name, t
}

// each calls visit with each field of m, and its value if that is a number or bytes.
func (r *reader) each(m message, visit func(field protowire.Number, number int64, value message)) {
	for len(m) > 0 && r.err == nil {
		field, kind, size := protowire.ConsumeField(m)
		if size < 0 {
			r.err = errors.New("not an ONNX model")
			return
		}
		body := m[protowire.SizeTag(field):]
		switch m = m[size:]; kind {
		case protowire.VarintType:
			number, _ := protowire.ConsumeVarint(body)
			visit(field, int64(number), nil)
		case protowire.BytesType:
			value, _ := protowire.ConsumeBytes(body)
			visit(field, 0, value)
		default:
		}
	}
}
