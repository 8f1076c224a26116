package manual

import (
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestImportARepository(t *testing.T) {
	t.Parallel()
	inClone(openGuide(t, rt.New(t), "import-a-repository.md")).runToEnd()
}

func TestFollowARepository(t *testing.T) {
	t.Parallel()
	repo := rt.NewRepository(t)
	write := func(instructions string) {
		repo.Commit(map[string]string{"skills/refunds/SKILL.md": licensedSkill("refunds", instructions)})
	}
	write("Check the order first.")
	server := rt.New(t, rt.KeywordsOnly, rt.Allow(repo.URL))
	r := openGuide(t, server, "follow-a-repository.md", "https://github.com/example/skills", repo.URL)
	r.runUpTo("--require-review")
	write("Ask for the receipt.")
	r.runToEnd()
}
