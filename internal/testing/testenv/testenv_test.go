package testenv_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/testenv"
)

func TestPythonHoldsItsRequirements(t *testing.T) {
	requirements := filepath.Join(t.TempDir(), "requirements.txt")
	if err := os.WriteFile(requirements, []byte("six==1.16.0\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(testenv.Python(t, requirements), "-c", "import six; print(six.__version__)").CombinedOutput()
	if err != nil || strings.TrimSpace(string(out)) != "1.16.0" {
		t.Errorf("got %q, %v; want the pinned version", out, err)
	}
}

func TestNodeHoldsItsPackages(t *testing.T) {
	cmd := exec.Command(testenv.NodeProgram(t), "-p", `require("is-number/package.json").version`)
	cmd.Dir = testenv.Node(t, "testdata")
	out, err := cmd.CombinedOutput()
	if err != nil || strings.TrimSpace(string(out)) != "7.0.0" {
		t.Errorf("got %q, %v; want the pinned version", out, err)
	}
}
