package repo

import (
	"path"
	"slices"
	"testing"

	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
)

// teas returns a different skill called tea in each of some folders.
func teas(folders ...string) (members []Member) {
	for _, folder := range folders {
		members = append(members, File(folder+"/tea/SKILL.md", Named("tea")+"For "+folder))
	}
	return members
}

func TestOneVariantStandsForTheOthers(t *testing.T) {
	const is, of = "/tea is tea: SKILL.md", "/tea passed over: it is a variant of "
	sold := marketplace(`{"name": "tea", "source": "./plugin"}`)
	for name, c := range map[string]struct {
		members []Member
		choice  Choice
		want    []string
	}{
		"the marketplace's": {
			members: append(teas(".cursor/skills", ".gemini/skills", "plugin/skills"), sold, pluginManifest("plugin", "tea")),
			want:    []string{".cursor/skills" + of + "plugin/", ".gemini/skills" + of + "plugin/", "plugin/skills" + is},
		},
		"the marketplace's before the root plugin's": {
			members: append(teas(".claude/skills", ".gemini/skills", "plugin/skills"), sold,
				File(".claude-plugin/plugin.json", `{"name": "tea", "skills": "./.claude/skills/"}`)),
			want: []string{".claude/skills" + of + "plugin/", ".gemini/skills" + of + "plugin/", "plugin/skills" + is},
		},
		"the plugin's": {
			members: append(teas(".agents/skills", ".cursor/skills"), File(".claude-plugin/plugin.json", `{"skills": ".cursor/skills"}`)),
			want:    []string{".agents/skills" + of + ".cursor/", ".cursor/skills" + is},
		},
		"the one in skills": {
			members: teas(".agents/skills", "dist/codex/skills", "skills"),
			want:    []string{".agents/skills" + of + "skills/", "dist/codex/skills" + of + "skills/", "skills" + is},
		},
		"the one for all agents": {
			members: teas(".agent/skills", ".agents/skills"),
			want:    []string{".agent/skills" + of + ".agents/", ".agents/skills" + is},
		},
		"Claude's": {
			members: teas(".aider/skills", ".claude/skills"),
			want:    []string{".aider/skills" + of + ".claude/", ".claude/skills" + is},
		},
		"the one that is chosen": {
			members: teas(".cursor/skills", "skills"), choice: Choice{Exclude: []string{"skills"}},
			want: []string{".cursor/skills" + is, "skills/tea excluded by skills"},
		},
		"both, if one is renamed": {
			members: teas(".cursor/skills", "skills"), choice: Choice{Renames: map[string]string{".cursor/skills/tea": "brew"}},
			want: []string{".cursor/skills/tea is brew", "skills" + is},
		},
		"a broken one": {
			members: append(teas(".cursor/skills"), File("skills/tea/SKILL.md", "no frontmatter")), choice: Choice{Prefix: "x"},
			want: []string{".cursor/skills" + of + "skills/", "skills/tea refused"},
		},
		"not a broken variant": {
			members: append(teas("skills"), File(".cursor/skills/tea/SKILL.md", "no frontmatter")),
			want:    []string{".cursor/skills" + of + "skills/", "skills" + is},
		},
		"none of two projects'": {
			members: teas("api/.claude/skills", "web/.cursor/skills"),
			want:    []string{"api/.claude/skills/tea refused: different", "web/.cursor/skills/tea refused: different"},
		},
		"none of two categories'": {
			members: []Member{File("skills/codex/tea/SKILL.md", Tea+"a"), File("skills/gemini/tea/SKILL.md", Tea+"b")},
			want:    []string{"skills/codex/tea refused: different", "skills/gemini/tea refused: different"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantStarts(t, outcomes(surveyOf(t, Tree{Dir: FolderOf(t, c.members...)}, c.choice)), c.want...)
		})
	}
}

func TestWhatARepositoryKeepsForItself(t *testing.T) {
	internal := func(name, value string) string {
		return "---\nname: " + name + "\ndescription: d\nmetadata:\n  internal: " + value + "\n---\n"
	}
	dir := FolderOf(t,
		marketplace(`{"name": "kit", "source": "./plugins/kit"}, {"name": "qa", "source": "./", "skills": "./test/run"}`),
		File(".agents/skills/tooling/SKILL.md", Named("tooling")),
		File("eng/tests/fixtures/broken/SKILL.md", "no frontmatter"),
		pluginManifest("eng/tests/fixtures/plugin", "fake"), File("eng/tests/fixtures/plugin/skills/tea/SKILL.md", Tea+"Fake."),
		File("plugins/kit/skills/tea/SKILL.md", Tea), File("plugins/kit/skills/tea/testdata/in/SKILL.md", Named("in")),
		pluginManifest("plugins/test", "test"), File("plugins/test/skills/unit/SKILL.md", Named("unit")),
		File("skills/off/SKILL.md", internal("off", "false")), File("skills/on/SKILL.md", internal("on", "true")),
		File("skills/quoted/SKILL.md", internal("quoted", `"true"`)),
		File("skills/test/category/SKILL.md", Named("category")), File("test/run/SKILL.md", Named("run")),
		File("tests/SKILL.md", Named("tests")))
	const fixture = " passed over: it is taken for a test's fixture, since it lies in "
	wantStarts(t, outcomes(surveyOf(t, Tree{Dir: dir}, Choice{})),
		".agents/skills/tooling passed over: it is taken for the repository's own tooling",
		"eng/tests/fixtures/broken"+fixture+"eng/tests; to have it, add \".\" and it to the folders to search "+
			"(--path . --path eng/tests/fixtures/broken)",
		"eng/tests/fixtures/plugin/skills/tea"+fixture,
		"plugins/kit/skills/tea is tea: SKILL.md testdata/in/SKILL.md", "plugins/kit/skills/tea/testdata/in"+fixture,
		"plugins/test/skills/unit is", "skills/off is", "skills/on passed over: its metadata marks it as internal",
		"skills/quoted passed over", "skills/test/category is", "test/run is", "tests is")

	// The advice works.
	paths := []string{".", ".agents/skills/tooling", "plugins/kit/skills/tea/testdata/in", "skills/on"}
	wantStarts(t, pluginsByName(surveyOf(t, Tree{Dir: dir}, Choice{Paths: paths})),
		"tooling:", "tea:", "in:", "unit:", "off:", "on:", "category:", "run:", "tests:")
}

func TestAnAgentsFolderIsNoToolingWithoutAMarketplaceOfOtherSkills(t *testing.T) {
	own := File(".claude/skills/own/SKILL.md", Named("own"))
	for _, members := range [][]Member{
		{own, File("skills/tea/SKILL.md", Tea)},
		{own, marketplace(`{"name": "kit", "source": "./"}`)},
		{own, marketplace(`{"name": "kit", "source": "./.claude"}`)},
	} {
		if c := surveyOf(t, Tree{Dir: FolderOf(t, members...)}, Choice{}).Skills[0]; !c.Wanted() {
			t.Errorf("the skill is %+v", c)
		}
	}
}

func TestWhichFoldersCalledTestHoldFixtures(t *testing.T) {
	sold := marketplace(`{"name": "test", "source": "./kits/test"}`)
	for name, c := range map[string]struct {
		folder  string
		beside  []string
		fixture bool
	}{
		"a category at the root":        {"test", []string{"plan/spec", "build/make"}, false},
		"a category of a category":      {"skills/engineering/test", nil, false},
		"a plugin with no manifest":     {"plugins/test/skills", nil, false},
		"a category of a sold plugin":   {"kits/test/skills/web", nil, false},
		"beside examples":               {"tests", []string{"examples/demo"}, true},
		"beside a folder of skills":     {"tests", []string{"examples/demo", "skills/make"}, true},
		"beside skills at the root":     {"tests", []string{"spec", "make"}, true},
		"deeper than the categories":    {"test/data", []string{"plan/spec", "build/make", "ship/tag"}, true},
		"fixtures beside categories":    {"fixtures", []string{"plan/spec", "build/make"}, true},
		"in a skill":                    {"skills/make/tests", []string{"skills/make"}, true},
		"in a program called skills":    {"skills/src/test/resources", nil, true},
		"in a program's plugins folder": {"src/plugins/tests", nil, true},
	} {
		t.Run(name, func(t *testing.T) {
			members := append(teas(c.folder), sold)
			for _, folder := range c.beside {
				members = append(members, File(folder+"/SKILL.md", Named(path.Base(folder))))
			}
			found := surveyOf(t, Tree{Dir: FolderOf(t, members...)}, Choice{}).Skills
			if tea := found[slices.IndexFunc(found, func(c *Candidate) bool { return c.Name == "tea" })]; tea.Wanted() == c.fixture {
				t.Errorf("the skill is %+v", tea)
			}
		})
	}
}

func TestAPluginInAnAgentsFolderKeepsItsDeeperSkills(t *testing.T) {
	dir := FolderOf(t, append(teas("plugins/codex/skills/setup", "plugins/gemini/skills/setup"),
		pluginManifest("plugins/codex", "codex"), pluginManifest("plugins/gemini", "gemini"),
		marketplace(`{"name": "kit", "source": "./.github/plugins/kit"}`),
		File(".github/plugins/kit/skills/top/SKILL.md", Named("top")), File(".github/plugins/kit/skills/web/deep/SKILL.md", Named("deep")),
		File(".github/skills/tooling/SKILL.md", Named("tooling")))...)
	wantStarts(t, outcomes(surveyOf(t, Tree{Dir: dir}, Choice{})),
		".github/plugins/kit/skills/top is", ".github/plugins/kit/skills/web/deep is", ".github/skills/tooling passed over",
		"plugins/codex/skills/setup/tea is codex-tea", "plugins/gemini/skills/setup/tea is gemini-tea")
}
