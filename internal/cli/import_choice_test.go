package cli

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func remove(t *testing.T, dir string) {
	t.Helper()
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
}

func TestEachPathIsPrunedAsIfImportedAlone(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly))
	dir := t.TempDir()
	for _, at := range []string{"a/one", "a/two", "a/moves", "b,c/three", "b,c/four", "d/five"} {
		writeTree(t, dir, map[string]string{at + "/SKILL.md": skillMD(filepath.Base(at), "One.")})
	}
	admin.ok("import", dir, "--path", "a").says("3 published")
	both := []string{"import", dir, "--path", "a", "--path", "b,c", "--prune"}
	admin.ok(both...).says("5 skills: 2 published, 3 unchanged, 0 deprecated.")
	admin.ok("import", dir, "--path", "b,c", "--prune").says("2 unchanged, 0 deprecated.")

	remove(t, dir+"/a/two")
	remove(t, dir+"/b,c/four")
	if err := os.Rename(dir+"/a/moves", dir+"/b,c/moves"); err != nil {
		t.Fatal(err)
	}
	for _, dryRun := range []string{"--dry-run=true", "--dry-run=false"} {
		report := decoded[importReport](admin.ok(append(both, "--json", dryRun)...))
		if !slices.Equal(report.Deprecated, []string{"two", "four"}) || len(report.Sources) != 2 || report.Kept != nil {
			t.Errorf("report = %+v", report)
		}
	}
	remove(t, dir+"/a/one")
	admin.ok(both...).says("the folder a holds no SKILL.md", "0 deprecated")
}

func TestAnEmptyPathIsNotPrunedUnderASharedSourceName(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly))
	dir := writeTree(t, t.TempDir(), map[string]string{
		"a/one/SKILL.md": skillMD("one", "One."), "b/two/SKILL.md": skillMD("two", "One."), "b/three/SKILL.md": skillMD("three", "One."),
	})
	both := []string{"import", dir, "--path", "a", "--path", "b", "--source", "ours", "--prune"}
	admin.ok(both...).says("3 published")
	remove(t, dir+"/a/one")
	remove(t, dir+"/b/three")
	admin.ok(both...).says("the folder a holds no SKILL.md", "deprecated three", "1 unchanged, 1 deprecated.")
}

func TestChoicesPruneNothingThatTheSourceStillHas(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly))
	dir := writeTree(t, t.TempDir(), map[string]string{
		"old/refund/SKILL.md": skillMD("refund", "One."), "settle/SKILL.md": skillMD("settle", "One."),
		"void/SKILL.md": skillMD("void", "One."),
	})
	admin.ok("import", dir)
	admin.ok("import", dir, "--prune", "--exclude", "old", "--rename", "settle=clear", "--rename", "typo=x").says(
		"excluded old/refund: matches old", "published settle: clear@1, renamed from settle", "kept refund", "kept settle",
		"warning: the rename of typo matches no skill", "1 published, 1 unchanged, 1 excluded, 0 deprecated.")
	admin.ok("import", dir, "--prune", "--exclude", "*").says("nothing was pruned, because every skill is excluded")

	admin.ok("import", dir, "--prune", "--prefix", "acme").says("acme-settle@1", "3 published, 0 deprecated.")
	remove(t, dir+"/void")
	admin.ok("import", dir, "--prune", "--rename", "settle=clear").says("deprecated void", "2 unchanged, 1 deprecated.").omits("acme")
	admin.ok("import", dir, "--prune", "--prefix", "acme-").says("deprecated acme-void", "2 unchanged, 1 deprecated.")

	admin.ok("validate", dir, "--exclude", "old", "--prefix", "acme").says("refund: excluded by old", "valid: acme-settle")
	admin.exits(exitUsage, "validate", dir+"/settle/SKILL.md", "--prefix", "acme").says("are for folders")
	admin.exits(exitUsage, "import", dir, "--rename", "settle").says("old=new")
	admin.exits(exitUsage, "import", dir, "--rename", "a=b", "--rename", "a=c").says("two names")
	admin.exits(exitRefused, "import", dir, "--exclude", "[").says("is not a glob")
}

func TestNamesThatDifferInASymbolAreTwoSkills(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly))
	for written, want := range map[string]string{"C++ Review": "cpp-review@1", "C# Review": "csharp-review@1"} {
		admin.ok("publish", skillFolder(t, written, "One.")+"/SKILL.md").says("Published " + want)
	}
}

func TestValidateJudgesNestedSkills(t *testing.T) {
	t.Parallel()
	dir := writeTree(t, t.TempDir(),
		map[string]string{"SKILL.md": skillMD("kitchen", "One."), "skills/bad/SKILL.md": "---\nname: bad\n---\n"})
	user{t: t}.exits(exitRefused, "validate", dir).says("valid: kitchen", "bad: refused: SKILL.md:2: description", "1 of 2 skills")
}
