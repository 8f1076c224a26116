package bertgraph

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
)

type tensor struct {
	Type    string   `json:"dtype"`
	Shape   []int64  `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// readIndex reads a safetensors header, with offsets from the file's start.
func readIndex(path string) (map[string]tensor, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var size int64
	var tensors map[string]tensor
	if err = binary.Read(f, binary.LittleEndian, &size); err == nil {
		err = json.NewDecoder(io.LimitReader(f, size)).Decode(&tensors)
	}
	if err != nil {
		return nil, fmt.Errorf("not a safetensors file (a clone without Git LFS holds only a pointer): %w", err)
	}
	data := int64(binary.Size(size)) + size
	for name, t := range tensors {
		t.Offsets = [2]int64{data + t.Offsets[0], data + t.Offsets[1]}
		tensors[name] = t
	}
	return tensors, nil
}
