// Package python_test runs the Python package's checks under go test.
package python_test

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/checkouttest"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testenv"
)

func python(t *testing.T, env []string, args ...string) {
	t.Helper()
	checkouttest.DependsOn(t, "src", "tests", "pyproject.toml", "../examples/agents", "../internal/skill/modeltext/testdata")
	cmd := exec.CommandContext(t.Context(), testenv.Python(t, "tests/requirements.txt"), args...)
	cmd.Env = slices.Concat(os.Environ(), testenv.CompileCaches(), env)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("python %v: %v", args, err)
	}
	t.Logf("%s", out)
}

func TestPackage(t *testing.T) {
	t.Parallel()
	reg := registrytest.New(t, registrytest.KeywordsOnly)
	python(t, []string{"SKILLREG_TEST_URL=" + reg.URL(), "SKILLREG_TEST_ADMIN_TOKEN=" + reg.AdminToken}, "-m", "pytest", "-q")
}

func TestTypes(t *testing.T) {
	t.Parallel()
	python(t, nil, "-m", "mypy")
}
