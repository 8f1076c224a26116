package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestReviewingRemovalsAndAnAuthorsBatch(t *testing.T) {
	t.Parallel()
	server := registrytest.New(t, registrytest.KeywordsOnly)
	admin := adminOf(t, server)
	ci := signIn(t, server.URL(), server.Token(t, "ci", "default", skill.Publisher), "default")
	admin.ok("namespace", "edit", "default", "--require-review")
	repo := writeTree(t, t.TempDir(), map[string]string{
		"tea/SKILL.md": skillMD("tea", "Boil."), "jam/SKILL.md": skillMD("jam", "Stir."), "soup/SKILL.md": skillMD("soup", "Simmer."),
	})
	ci.ok("import", repo, "--prune")
	admin.ok("review", "approve", "--author", "ci", "--yes").says("Approved 3 revisions")

	for _, name := range []string{"jam", "soup"} {
		registrytest.Call(0, os.RemoveAll(filepath.Join(repo, name))).OK(t)
	}
	ci.ok("import", repo, "--prune").says("pending jam", "2 removals waiting")
	admin.ok("list").omits("deprecated")
	admin.ok("review", "list").says("jam@1 ci", "removal", "Approval deprecates it")
	admin.ok("review", "show", "jam@1").says("Approval deprecates it").omits("Stir.")
	admin.ok("review", "reject", "soup@1", "-m", "Still needed.").says("soup@1: the removal is rejected.")
	admin.ok("review", "approve", "--author", "ci", "--yes").says("Approved 1 revision")
	admin.ok("info", "jam").says("deprecated")
	admin.ok("info", "soup").omits("deprecated")
}

func TestPurgeSaysWhatGoesAndWhatStays(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly))
	for _, body := range []string{"One.", "Two.", "Three."} {
		admin.ok("publish", writeTree(t, skillFolder(t, "settle", body), map[string]string{"my config.yaml": "password: swordfish\n"}))
	}
	admin.ok("purge", "settle@3", "--yes").says("other revisions still have", "purge settle@2 -n default --file 'my config.yaml'").
		omits("Erased")
	admin.exits(exitUsage, "purge", "settle@2", "--file", "my config.yaml").says("also takes default/settle@1", "add --yes")
	admin.ok("show", "settle@2").says("Two.")
	admin.ok("list").omits("settle")
	admin.ok("purge", "settle@3", "--yes").says("had already been purged", "--file").omits("Erased")
	admin.ok("history", "settle").says("3 purged", "2 available")
	admin.ok("purge", "settle@2", "--file", "my config.yaml", "--yes").says("Erased", "default/settle@1", "get nothing")
}
