// Package onnxpb holds the types of an ONNX file. "make generate" writes them from
// the schema that the ONNX project publishes, under Apache-2.0, in its Python wheel.
package onnxpb
