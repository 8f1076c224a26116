// Package python_test runs the Python package's checks under go test.
package python_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/checkouttest"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testenv"
)

func python(t *testing.T, env []string, args ...string) {
	t.Helper()
	checkouttest.DependsOn(t, "src", "tests", "pyproject.toml", "README.md",
		"../examples/agents", "../internal/skill/modeltext/testdata")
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
	python(t, []string{
		"SKILLREG_TEST_URL=" + reg.URL(), "SKILLREG_TEST_ADMIN_TOKEN=" + reg.AdminToken, "SKILLREG_TEST_RESULTS=" + writeResults(t),
	}, "-m", "pytest", "-q")
}

// writeResults writes a file of texts and what two Go functions make of each, which Python has to match.
func writeResults(t *testing.T) string {
	t.Helper()
	long := strings.Repeat("0123456789", 100_000)
	limit := len(skill.CutPrompt(long))
	cuts := map[string]string{}
	for _, prompt := range []string{
		"", "short", long, long[:limit], long[:limit+1],
		strings.Repeat("€", limit), "a" + strings.Repeat("😀", limit) + "z",
	} {
		cuts[prompt] = skill.CutPrompt(prompt)
	}
	names := map[string]string{}
	for _, name := range []string{
		"", "pdf", " Release  Notes! ", "my_skill", "Crème Brûlée", "STRAẞE-Øl-Þing", "İstanbul", "ΟΔΟΣ", "Ёлка й",
		"ガイド", "ｶﾞｲﾄﾞ", "हिन्दी", "한국어", "葛\U000E0100", "ﬁle²", "٣ Ⅳ", "a😀b",
	} {
		names[name] = skill.Tidy(name)
	}
	data, err := json.Marshal(map[string]any{"cut_prompt": cuts, "tidy": names})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "results.json")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTypes(t *testing.T) {
	t.Parallel()
	python(t, nil, "-m", "mypy")
}
