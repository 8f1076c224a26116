package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func (r repository) link(name, target string) {
	r.t.Helper()
	if err := os.Symlink(target, filepath.Join(r.dir, name)); err != nil {
		r.t.Fatal(err)
	}
}

func (r repository) clone(options ...string) string {
	dir := filepath.Join(r.t.TempDir(), "clone")
	r.git(append([]string{"clone", r.dir, dir}, options...)...)
	return dir
}

func TestEveryWayInGivesTheSamePackage(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	const folder = "sales/skills/start"
	writeTree(t, repo.dir, map[string]string{
		folder + "/SKILL.md": skillMD("start", "See [the tools](../../CONNECTORS.md)."), folder + "/.env": "KEY=1",
		"sales/CONNECTORS.md": "Use the CRM.", "sales/data/rates.csv": "eur,1", "sales/.claude-plugin/plugin.json": `{"name": "sales"}`,
	})
	repo.link(folder+"/assets", "../../data")
	commit := repo.commit(nil)

	server := registrytest.New(t, registrytest.KeywordsOnly, func(c *daemon.Config) { c.Import = repo.dir + "/sales/skills" })
	if log := server.Log(); !strings.Contains(log, `path=start/.env reason="it may hold secrets"`) {
		t.Errorf("the log does not name what was left out:\n%s", log)
	}
	admin, pulled := adminOf(t, server), t.TempDir()
	admin.ok("pull", "start", pulled)
	wantTree(t, pulled, map[string]string{
		"SKILL.md":                        skillMD("start", "See [the tools](references/source/CONNECTORS.md)."),
		"references/source/CONNECTORS.md": "Use the CRM.", "assets/rates.csv": "eur,1",
	})
	for _, source := range []string{
		repo.dir, repo.dir + "/sales/skills", "file://" + repo.dir, repo.clone("-c", "core.symlinks=false") + "/sales",
	} {
		admin.ok("import", source, "-v").
			says("unchanged "+folder+": start@1", "carried ../../CONNECTORS.md", "left out "+folder+"/.env: it may hold secrets")
	}
	admin.ok("publish", repo.dir+"/"+folder).says("start@1 has these files already", "/.env: it may hold secrets")
	admin.ok("publish", pulled).says("start@1 has these files already")
	admin.ok("validate", repo.dir+"/"+folder).says("(3 files)").omits("missing-file")

	// The commit is recorded only while the files from outside the folder are its own.
	imported := func() importReport {
		return decoded[importReport](admin.ok("import", repo.dir+"/sales/skills", "--json"))
	}
	writeTree(t, repo.dir, map[string]string{"README.md": "Edited."})
	if report := imported(); report.Commit != commit {
		t.Errorf("report = %+v", report)
	}
	writeTree(t, repo.dir, map[string]string{"sales/CONNECTORS.md": "Edited."})
	if report := imported(); report.Commit != "" || report.Counts[published] != 1 {
		t.Errorf("report = %+v", report)
	}
}

func TestPluginsSkillsWorkWhereAgentsGetThem(t *testing.T) {
	t.Parallel()
	server, dir := registrytest.New(t, registrytest.KeywordsOnly), t.TempDir()
	for _, plugin := range []string{"legal", "sales"} {
		writeTree(t, filepath.Join(dir, plugin), map[string]string{
			".claude-plugin/plugin.json": `{"name": "` + plugin + `"}`, "CONNECTORS.md": "Tools of " + plugin,
			"skills/start/SKILL.md": skillMD("start", "Read `${CLAUDE_PLUGIN_ROOT}/CONNECTORS.md`."),
		})
	}
	admin := adminOf(t, server)
	report := decoded[importReport](admin.ok("import", dir, "--json"))
	if s := report.Skills[1]; s.Name != "sales-start" || s.OwnName != "start" || s.Plugin != "sales" || report.Counts[published] != 2 {
		t.Fatalf("report = %+v", report)
	}
	admin.ok("import", dir).says("2 unchanged")

	const carried = "references/source/CONNECTORS.md"
	admin.ok("show", "sales-start").says("Read `" + carried + "`.")
	admin.ok("show", "sales-start", carried).says("Tools of sales")
	reply := server.HTTP(t, http.MethodGet, "/n/default/.well-known/skills/legal-start/"+carried, "", "")
	if reply.Body != "Tools of legal" {
		t.Errorf("the discovery index serves %+v", reply)
	}
	project := t.TempDir()
	admin.ok("install", "--dir", project, "sales-start")
	for name, want := range map[string]string{"SKILL.md": "Read `" + carried + "`.", carried: "Tools of sales"} {
		if got, err := os.ReadFile(filepath.Join(project, ".agents/skills/sales-start", name)); !strings.Contains(string(got), want) {
			t.Errorf("the installed %s is %q: %v", name, got, err)
		}
	}
}

func TestAnImportFollowsWhatChangesBesideTheFiles(t *testing.T) {
	t.Parallel()
	server, dir := registrytest.New(t, registrytest.KeywordsOnly), t.TempDir()
	admin := adminOf(t, server)
	sell := func(second string) {
		writeTree(t, dir, map[string]string{".claude-plugin/marketplace.json": `{"plugins": [{"name": "kitchen", "source": "./"},
			{"name": "` + second + `", "source": "./"}, {"name": "garden", "source": {"source": "github", "repo": "acme/garden"}}]}`})
	}
	sell("starter")
	admin.exits(exitRefused, "import", dir).says("the plugin garden")
	writeTree(t, dir, map[string]string{"skills/tea/SKILL.md": skillMD("tea", "Steep."), "testdata/bad/SKILL.md": "Not a skill."})
	admin.ok("validate", dir).says("excluded: it is taken for a test's fixture")
	admin.ok("namespace", "edit", "default", "--allow-license", "MIT")
	admin.ok("import", dir).says("1 pending, 1 excluded", "(--path . --path testdata/bad)", "https://github.com/acme/garden")

	writeTree(t, dir, map[string]string{
		"LICENSE": "Permission is hereby granted, free of charge, to deal without restriction. This shall be included in all copies.",
	})
	admin.ok("import", dir, "--propose").says("1 pending")
	admin.ok("import", dir).says("1 published")
	admin.ok("show", "starter:tea").says("Steep.")
	sell("basics")
	admin.ok("import", dir).says("1 unchanged")
	admin.ok("info", "tea@1").says("kitchen, basics")

	admin.ok("namespace", "edit", "default", "--require-review")
	publisher := signIn(t, server.URL(), server.Token(t, "ci", "default", "publisher"), "default")
	sell("unreviewed")
	writeTree(t, dir, map[string]string{"LICENSE": "You may read this on Tuesdays."})
	publisher.ok("import", dir).says("keeps the plugins that it was released with", "its repository's licence has changed")
	admin.exits(exitNotFound, "show", "unreviewed:tea")
}

func TestAFolderReachesOnlyWhatItsRepositoryTracks(t *testing.T) {
	t.Parallel()
	repo, offline := newRepository(t), user{t: t}
	text := skillMD("settle", "[a](../../README.md)\n[b](../../mine.md)")
	repo.commit(map[string]string{".gitignore": "built/\n", "skills/settle/SKILL.md": text})
	writeTree(t, repo.dir, map[string]string{
		"mine.md": "Not added.", "downloads/settle/SKILL.md": text,
		"built/settle/SKILL.md": skillMD("settle", "[a](../notes.md)"), "built/notes.md": "Ignored.",
	})
	out := offline.ok("validate", repo.dir+"/skills", "--carry", ".").
		says("(2 files)", `SKILL.md:6: names "../../mine.md"`, "git does not track it")
	if n := strings.Count(out.stdout, "[missing-file]"); n != 1 {
		t.Errorf("one link got %d warnings", n)
	}
	offline.ok("validate", repo.dir+"/downloads").says("(1 file)")
	offline.ok("validate", repo.dir, "--path", "built/settle").says("(1 file)", "git ignores it")
}

func TestSubmodulesAndLFSObjectsThatAreMissing(t *testing.T) {
	t.Parallel()
	admin, hub, kettle := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly)), newRepository(t), newRepository(t)
	kettle.commit(map[string]string{"SKILL.md": skillMD("kettle-care", "One.")})
	hub.git("-c", "protocol.file.allow=always", "submodule", "add", kettle.dir, "skills/kettle-care")
	hub.commit(map[string]string{
		"skills/labels/SKILL.md": skillMD("labels", "One."),
		"skills/labels/assets/label.png": "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) +
			"\nsize 48213\n",
	})
	admin.ok("import", hub.dir, "--source", "hub").says("2 published", "assets/label.png: is a Git LFS pointer").omits("submodule")

	// Git knows of a submodule even if no file lists it.
	hub.git("rm", "--quiet", ".gitmodules")
	hub.commit(nil)
	for _, source := range []string{hub.clone(), "file://" + hub.dir} {
		admin.ok("import", source, "--source", "hub", "--prune").says(
			"left out skills/kettle-care: it is a submodule that is not checked out", "warning: nothing was pruned", "0 deprecated")
	}
	admin.ok("list").says("kettle-care 1 active")
}
