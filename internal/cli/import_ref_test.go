package cli

import (
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestABranchNamedLikeACommitMovesNoImport(t *testing.T) {
	t.Parallel()
	admin, repo := adminOf(t, rt.New(t, rt.KeywordsOnly)), rt.NewRepository(t)
	pinned := repo.Commit(map[string]string{"tea/SKILL.md": rt.SkillMD("tea", "Released.")})
	later := repo.Commit(map[string]string{"tea/SKILL.md": rt.SkillMD("tea", "A draft.")})
	short := pinned[:8]
	admin.ok("import", repo.URL, "--ref", short)
	for _, name := range []string{pinned, short, "cafe2030"} {
		repo.Git("update-ref", "refs/heads/"+name, later)
	}
	admin.ok("import", repo.URL, "--ref", pinned).says("1 unchanged")
	admin.exits(exitFailed, "import", repo.URL, "--ref", short).says("ambiguous", pinned, "refs/heads/"+short)
	admin.ok("show", "tea").says("Released.")

	admin.ok("import", repo.URL, "--ref", "cafe2030").says("1 published")
}
