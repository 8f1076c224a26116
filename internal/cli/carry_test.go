package cli

import (
	"os"
	"path/filepath"
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const production = "config/production.yaml"

// appRepository has skills beside an application's own files.
func appRepository(t *testing.T) *rt.Repository {
	repo := rt.NewRepository(t)
	repo.Commit(map[string]string{
		production: "password: swordfish", "skills/shared/style.md": "Be brief.",
		"skills/deploy/SKILL.md": rt.SkillMD("deploy", "Never edit ../../"+production+". Read ../shared/style.md."),
	})
	return repo
}

func TestASourceCarriesOnlyWhatIsNearOrNamed(t *testing.T) {
	t.Parallel()
	repo := appRepository(t)
	admin := adminOf(t, rt.New(t, rt.KeywordsOnly, rt.Allow(repo.URL)))
	admin.ok("source", "add", "app", repo.URL, "--path", "skills")
	report := admin.ok("source", "sync", "app")
	admin.ok("show", "deploy").says("Never edit ../../" + production)
	report.says("carried skills/shared/style.md into deploy", "not carried "+production+" into deploy", "--carry "+production)

	admin.ok("source", "edit", "app", "--carry", "config").says("carries: config")
	admin.ok("source", "sync", "app").says("carried " + production + " into deploy").omits("not carried")
	admin.ok("show", "deploy", "references/source/"+production).says("swordfish")
	admin.ok("source", "edit", "app", "--clear", "carry")
	admin.ok("source", "sync", "app").says("not carried " + production)
	admin.exits(exitNotFound, "show", "deploy", "references/source/"+production)
	admin.exits(exitRefused, "source", "edit", "app", "--carry", "../x").says("from the repository's root")
}

func TestCommandsCarryOnlyWhatIsNearOrNamed(t *testing.T) {
	t.Parallel()
	repo := appRepository(t)
	admin, folder := adminOf(t, rt.New(t, rt.KeywordsOnly)), filepath.Join(repo.Dir, "skills", "deploy")
	for _, source := range [][]string{{repo.URL, "--path", "skills"}, {repo.URL}, {repo.Dir}, {repo.Dir + "/skills"}} {
		report := admin.ok(append([]string{"import"}, source...)...)
		admin.ok("show", "deploy").says("Never edit ../../" + production)
		report.says("carried skills/shared/style.md into deploy", "not carried "+production+" into deploy", "--carry "+production)
	}
	admin.ok("publish", folder).says("deploy@1 has these files already", "--carry "+production)
	admin.ok("validate", folder).says("(2 files)", "--carry "+production)

	admin.ok("validate", folder, "--carry", production, "--carry", "confgi").says("(3 files)", "confgi")
	admin.ok("test", folder, "--carry", production)
	admin.ok("publish", folder, "--carry", production).says("Published deploy@2")
	admin.ok("import", repo.Dir+"/skills", "--carry", production).
		says("deploy@2", "carried "+production+" into deploy").omits("not carried")
	admin.exits(exitUsage, "publish", folder+"/SKILL.md", "--carry", production)
}

func TestARepositoryThatCommitsItsOwnSyncStillPublishes(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"source", "import"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			repo := rt.NewRepository(t)
			admin := adminOf(t, rt.New(t, rt.KeywordsOnly, rt.Allow(repo.URL)))
			repo.Commit(map[string]string{
				"skills/tea/SKILL.md": rt.SkillMD("tea", "Boil."), "skills/jam/SKILL.md": rt.SkillMD("jam", "Stir."),
			})
			bring := []string{"import", repo.Dir, "--prune"}
			if way == "source" {
				admin.ok("source", "add", "team", repo.URL)
				bring = []string{"source", "sync", "team"}
			}
			admin.ok(bring...)
			admin.ok("set", "put", "staging", "--all", "--follow")
			admin.ok("sync", "default.staging", "--dir", repo.Dir)
			repo.Commit(nil)
			admin.ok(bring...)

			rt.Call(0, os.RemoveAll(filepath.Join(repo.Dir, "skills", "jam"))).OK(t)
			repo.Commit(map[string]string{"skills/tea/SKILL.md": rt.SkillMD("tea", "Warm the pot first.")})
			admin.ok(bring...).says("1 published", "1 deprecated", "left out .agents/skills/tea: it is an installed copy")
			admin.ok("show", "tea").says("Warm the pot first.")
		})
	}
}

func TestCarryingOtherFilesDoesNotLiftAQuarantine(t *testing.T) {
	t.Parallel()
	repo := appRepository(t)
	admin := adminOf(t, rt.New(t, rt.KeywordsOnly))
	admin.ok("import", repo.Dir, "--carry", production)
	admin.ok("quarantine", "deploy@1", "--reason", "It does harm.")
	repo.Commit(map[string]string{"README.md": "Another commit."})
	admin.ok("import", repo.Dir).says("1 pending")
	admin.ok("list").omits("deploy")
	admin.ok("review", "show", "deploy@2").says("repacked", "revision 1", "quarantined")
	admin.ok("waive", "deploy@2", "1", "--reason", "The harm was in the carried file.")
	admin.ok("show", "deploy").says("Never edit")

	// An edit is judged by itself, even one that carries other files.
	admin.ok("yank", "deploy@2", "--reason", "It is too brief.")
	repo.Commit(map[string]string{"skills/deploy/SKILL.md": rt.SkillMD("deploy", "Take your time.")})
	admin.ok("import", repo.Dir).says("1 published")
}
