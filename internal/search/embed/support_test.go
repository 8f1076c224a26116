package embed

import (
	"fmt"
	"strings"
	"testing"
)

func TestUnsupportedSystemsAreToldWhatToDo(t *testing.T) {
	endpoint, ownRuntime := Config{URL: "http://127.0.0.1/v1"}, Config{RuntimeLibrary: "libonnxruntime.dylib"}
	for _, c := range []struct {
		config Config
		system string
		cgo    bool
		advice []string // none if the embedder is supported
	}{
		{Config{}, "linux/amd64", true, nil},
		{Config{}, "darwin/arm64", true, nil},
		{Config{}, "darwin/amd64", true, []string{"Intel Macs", "--embedding-url", "--onnxruntime-library"}},
		{ownRuntime, "darwin/amd64", true, nil},
		{endpoint, "darwin/amd64", false, nil},
		{Config{}, "linux/amd64", false, []string{"without cgo", "--embedding-url"}},
		{ownRuntime, "darwin/amd64", false, []string{"without cgo"}},
	} {
		err := c.config.supportedOn(c.system, c.cgo)
		if (err == nil) != (c.advice == nil) {
			t.Errorf("%+v: got %v", c, err)
		}
		for _, want := range c.advice {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%+v: %v does not mention %s", c, err, want)
			}
		}
	}
}
