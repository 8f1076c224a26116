# The types with which internal/search/embed/bertgraph reads and writes ONNX files.
version: v2
inputs:
  - binary_image: .tools/onnx.binpb
plugins:
  - local: protoc-gen-go
    out: .
    opt:
      - module=github.com/skillreg/skillreg
      - Monnx/onnx.proto=github.com/skillreg/skillreg/internal/search/embed/onnxpb
