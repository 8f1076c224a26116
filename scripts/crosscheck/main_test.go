package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestFindsWhatOneSystemLacks(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"go.mod":  "module example.com/program\n\ngo 1.26\n",
		"main.go": "package main\n\nimport \"syscall\"\n\nfunc main() { _ = syscall.Flock(0, 0) }\n",
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for builds, want := range map[string]string{
		"{main: ., env: [CGO_ENABLED=0], targets: [linux_arm64, darwin_amd64]}":  "<nil>",
		"{main: ., env: [CGO_ENABLED=0], targets: [linux_arm64, windows_amd64]}": "undefined: syscall.Flock",
		"{main: ./absent, env: [CGO_ENABLED=0], targets: [linux_arm64]}":         "linux_arm64: go list",
		"{main: ., env: [CGO_ENABLED=1], targets: [linux_arm64]}":                "has no build",
	} {
		if err := os.WriteFile("release.yaml", []byte("builds: ["+builds+"]"), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(run(t.Context(), "release.yaml")); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", builds, got, want)
		}
	}
}
