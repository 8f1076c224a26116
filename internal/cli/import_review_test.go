package cli

import (
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestAnImportReportsWhatWaitsAndWhatIsNotServed(t *testing.T) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	admin, ci := adminOf(t, server), signIn(t, server.URL(), server.Token(t, "ci", "default", "publisher"), "default")
	dir := writeTree(t, t.TempDir(), map[string]string{"jam/SKILL.md": rt.SkillMD("jam", "Stir.")})
	edition := func(instructions string) output {
		writeTree(t, dir, map[string]string{"tea/SKILL.md": rt.SkillMD("tea", instructions)})
		return ci.ok("import", dir, "--prune")
	}
	edition("One.")
	edition("Two.")
	admin.ok("namespace", "edit", "default", "--require-review")

	edition("One.").says("pending tea: tea@1", "the return to it waits for review", "1 pending, 1 unchanged")
	admin.ok("review", "reject", "tea@1", "--comment", "No.")
	edition("One.").says("unchanged tea: tea@1", "not served: agents get revision 2")
	edition("Three.")
	admin.ok("review", "reject", "tea@3", "--comment", "No.")
	edition("Three.").says("not served: revision 3 is rejected")
}
