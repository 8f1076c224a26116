package bertgraph

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"github.com/skillreg/skillreg/internal/search/embed/onnxpb"
)

// onnxFile is what [Rebuild] needs to know of an ONNX model.
type onnxFile struct {
	tensors map[string]onnxTensor
	// inputs go by the name of their node.
	inputs map[string][]string
}

type onnxTensor struct {
	*onnxpb.TensorProto
	// offset is where the file holds the tensor's raw data, if it has any.
	offset int64
}

func readONNX(path string) (*onnxFile, error) {
	// Decoding copies the weights. With the file mapped and not read, that
	// short-lived copy is the only one on the heap.
	content, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	defer unix.Munmap(content) //nolint:errcheck // fails only for memory that is not mapped
	var model onnxpb.ModelProto
	if err := proto.Unmarshal(content, &model); err != nil {
		return nil, fmt.Errorf("not an ONNX model: %w", err)
	}
	f := &onnxFile{tensors: map[string]onnxTensor{}, inputs: map[string][]string{}}
	for _, node := range model.GetGraph().GetNode() {
		f.inputs[node.GetName()] = node.GetInput()
	}
	// The decoder does not say where it found a field, so look for the bytes.
	// Tensors come in the file's order, which keeps each search short, and an
	// earlier run of the same bytes serves as well as the tensor's own.
	offset := 0
	for _, t := range model.GetGraph().GetInitializer() {
		offset += bytes.Index(content[offset:], t.GetRawData())
		f.tensors[t.GetName()] = onnxTensor{t, int64(offset)}
		offset += len(t.GetRawData())
	}
	return f, nil
}

func mapFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 {
		return nil, errors.New("the file is empty")
	}
	return unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
}
