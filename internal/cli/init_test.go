package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestInitWritesAValidSkill(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, rt.New(t))
	for _, name := range []string{"release-notes", "404", "no", strings.Repeat("a", 64)} {
		dir := filepath.Join(t.TempDir(), "skills", name)
		admin.ok("init", dir+"/").says("Wrote SKILL.md and example-requests.txt", "skillctl publish")
		admin.ok("validate", "--strict", dir).says("valid: " + name + " (2 files)")
		admin.ok("publish", dir).says("Published " + name + "@1")
	}
	if got := decoded[struct{ Name string }](admin.ok("init", "--json", filepath.Join(t.TempDir(), "tea"))); got.Name != "tea" {
		t.Errorf("the JSON is %v", got)
	}
}

func TestInitOverwritesNothing(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"SKILL.md", "example-requests.txt"} {
		dir := writeTree(t, filepath.Join(t.TempDir(), "tea"), map[string]string{name: "mine"})
		user{t: t}.exits(exitConflict, "init", dir).says(name + " already exists")
		content, entries := rt.Call(os.ReadFile(filepath.Join(dir, name))).OK(t), rt.Call(os.ReadDir(dir)).OK(t)
		if string(content) != "mine" || len(entries) != 1 {
			t.Errorf("%s holds %q, among %v", name, content, entries)
		}
	}
}

func TestInitRefusesABadName(t *testing.T) {
	t.Parallel()
	u, dir := user{t: t}, t.TempDir()
	u.exits(exitRefused, "init", filepath.Join(dir, "Release Notes")).says("lower-case letters", "try release-notes")
	u.exits(exitRefused, "init", filepath.Join(dir, strings.Repeat("a", 65))).says("1 to 64").omits("try")
	u.exits(exitUsage, "init", "").says("needs a name")
	if entries := rt.Call(os.ReadDir(dir)).OK(t); len(entries) > 0 {
		t.Errorf("it made %v", entries)
	}
}

func TestStrictFailsOnAMissingScript(t *testing.T) {
	t.Parallel()
	u, dir := user{t: t}, skillFolder(t, "forms", "Run `python scripts/fill.py`.")
	u.ok("validate", dir)
	u.exits(exitRefused, "validate", "--strict", dir).says(`SKILL.md:5: names the script "scripts/fill.py", which is not in the package`)
	u.ok("validate", "--strict", writeTree(t, dir, map[string]string{"scripts/fill.py": "print()"}))
}
