package embed

import (
	"errors"
	"runtime"
)

var (
	errNoCgo = errors.New("this registryd was built without cgo, so it cannot run a model itself; " +
		"to search by meaning too, set --embedding-url, or use a build with cgo")
	errIntelMac = errors.New("conda-forge has no ONNX Runtime 1.24 for Intel Macs; to search by meaning too, " +
		"set --embedding-url, or build ONNX Runtime 1.24 or later and name its library with --onnxruntime-library")
)

// Supported returns an error, which says what to do instead, if this build can
// never open the embedder on this system. No later attempt would end differently.
func (c Config) Supported() error { return c.supportedOn(runtime.GOOS+"/"+runtime.GOARCH, hasCgo) }

func (c Config) supportedOn(system string, cgo bool) error {
	switch {
	case c.URL != "":
		return nil
	case !cgo:
		return errNoCgo
	case system == "darwin/amd64" && c.RuntimeLibrary == "":
		return errIntelMac
	}
	return nil
}
