package repo

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
)

func pluginManifest(dir, name string) Member {
	return File(dir+"/.claude-plugin/plugin.json", `{"name": "`+name+`"}`)
}

func TestEachSkillsPlugin(t *testing.T) {
	members := []Member{
		File(".claude-plugin/marketplace.json", "\uFEFF"+`{"metadata": {"pluginRoot": "./plugins"}, "plugins": [
			{"name": "documents", "source": "./..", "skills": ["./skills/pdf", "./absent", "../../outside"]},
			{"name": "Sold Bare", "source": "bare"},
			{"name": "shop-name", "source": "./plugins/own"},
			{"name": "remote", "source": {"source": "github", "repo": "acme/remote"}},
			{"name": "escapes", "source": "../../.."}]}`),
		pluginManifest("plugins/own", "own-name"), pluginManifest("plugins/own/inner", ""),
		File("broken/.claude-plugin/plugin.json", "{"),
	}
	for _, dir := range []string{
		"broken/skills/a", "plugins/bare/skills/b", "plugins/own/inner/skills/c", "plugins/own/skills/d", "skills/pdf", "skills/unlisted",
	} {
		members = append(members, File(dir+"/SKILL.md", Named("")))
	}
	found := surveyOf(t, Tree{Dir: FolderOf(t, members...)}, Choice{})
	var got []string
	for _, c := range found.Skills {
		got = append(got, string(c.Plugins)+":"+c.Name)
	}
	wantLines(t, got, ":a", "sold-bare:b", "inner:c", "own-name shop-name:d", "documents:pdf", ":unlisted")
	const of = " of .claude-plugin/marketplace.json "
	wantStarts(t, found.Warnings, "the plugin documents"+of+"names ./absent, which", "the plugin documents"+of+"names ../../outside, which",
		"the plugin remote"+of+"is kept in https://github.com/acme/remote, which is not fetched",
		"the plugin escapes"+of+"names ../../.., which", "broken/.claude-plugin/plugin.json cannot be used")
}

func marketplace(entries string) Member {
	return File(".claude-plugin/marketplace.json", `{"plugins": [`+entries+`]}`)
}

func pluginsByName(found *Inventory) (lines []string) {
	for _, c := range found.Skills {
		if c.Wanted() {
			lines = append(lines, c.Name+": "+c.Plugins.String())
		}
	}
	return lines
}

func TestASkillIsInEveryPluginThatHasIt(t *testing.T) {
	dir := FolderOf(t,
		marketplace(`{"name": "kitchen", "source": "./", "skills": ["./skills/tea", "./skills/jam"]},
			{"name": "starter", "source": "./", "skills": ["./skills/soup", "./skills/tea/SKILL.md"]},
			{"name": "all", "source": "./"}, {"name": "copied", "source": "./copied"}, {"name": "linked", "source": "./linked"}`),
		File("skills/tea/SKILL.md", Named("tea")), File("skills/jam/SKILL.md", Named("jam")), File("skills/soup/SKILL.md", Named("soup")),
		File("copied/skills/jam/SKILL.md", Named("jam")),
		Link("linked/skills/soup", "../../skills/soup"), Link("linked/skills/jam/SKILL.md", "../../../skills/jam/SKILL.md"),
		pluginManifest("unsold", "unsold"), Link("unsold/skills", "../skills"))
	wantLines(t, pluginsByName(surveyOf(t, Tree{Dir: dir}, Choice{})),
		"jam: kitchen, all, unsold, linked, copied", "soup: starter, all, unsold, linked", "tea: kitchen, starter, all, unsold")
	renamed := surveyOf(t, Tree{Dir: dir}, Choice{Renames: map[string]string{"starter:tea": "brew"}})
	wantStarts(t, pluginsByName(renamed), "jam:", "soup:", "brew:")
}

func TestAPluginThatListsItsSkillsHasNoOthers(t *testing.T) {
	dir := FolderOf(t, File(".claude-plugin/plugin.json", `{"name": "kit", "skills": ["./skills/shipped/a", "./more/"]}`),
		File("skills/shipped/a/SKILL.md", Named("a")), File("skills/drafts/b/SKILL.md", Named("b")),
		File("skills/c/SKILL.md", Named("c")), File("more/deep/d/SKILL.md", Named("d")))
	wantLines(t, pluginsByName(surveyOf(t, Tree{Dir: dir}, Choice{})), "d: kit", "c: kit", "b: ", "a: kit")
}

func TestASkillInTooManyPluginsIsStillPublished(t *testing.T) {
	var entries []string
	for i := range 500 {
		entries = append(entries, fmt.Sprintf(`{"name": "p%d", "source": "./"}`, i))
	}
	found := surveyOf(t, Tree{Dir: FolderOf(t, marketplace(strings.Join(entries, ",")), File("skills/tea/SKILL.md", Tea))}, Choice{})
	wantStarts(t, found.Warnings, "skills/tea is in more plugins than the limit of 100")
	if c := found.Skills[0]; !c.Wanted() || len(c.Plugins.Names()) != 100 {
		t.Errorf("the skill is %+v", c)
	}
}

func TestPluginsThatAreKeptElsewhereAreNamed(t *testing.T) {
	dir := FolderOf(t, File("plugins/kitchen/skills/tea/SKILL.md", Tea), marketplace(`{"name": "kitchen", "source": "./plugins/kitchen"},
		{"name": "garden", "source": {"source": "url", "url": "https://ann:swordfish@git.example.com/garden.git?token=swordfish"}},
		{"name": "shed", "source": {"source": "git-subdir", "url": "git@git.example.com:tools.git", "path": "the shed", "ref": "v1"}},
		{"name": "packed", "source": {"source": "npm", "package": "@acme/packed"}}`),
		File("tests/shop/.claude-plugin/marketplace.json", `{"plugins": [{"name": "fake", "source": "./absent"}]}`),
		File("tests/shop/x/SKILL.md", Named("x")))
	const of = " of .claude-plugin/marketplace.json "
	const advice = ", which is not fetched; to have its skills, import that or add it as a source"
	wantLines(t, surveyOf(t, Tree{Dir: dir}, Choice{}).Warnings,
		"the plugin garden"+of+"is kept in https://git.example.com/garden.git"+advice,
		"the plugin shed"+of+"is kept in git.example.com:tools.git"+advice+", "+
			"with its folder to search (--path 'the shed'), at its branch, tag or commit (--ref v1)",
		"the plugin packed"+of+"is not kept in a git repository, so it is not fetched; to have its skills, import a copy of it")
	// Whoever chose one plugin has not asked for the others.
	wantLines(t, surveyOf(t, Tree{Dir: dir}, Choice{Paths: []string{"plugins/kitchen"}}).Warnings)
}

func TestClashesBetweenPlugins(t *testing.T) {
	dir := FolderOf(t, pluginManifest("legal", "legal"), pluginManifest("sales", "sales"),
		File("legal/skills/start/SKILL.md", Named("start")+"Legal."), File("sales/skills/start/SKILL.md", Named("start")+"Sales."),
		File("sales/skills/start2/SKILL.md", Named("start")+"Sales."), File("start/SKILL.md", Named("start")),
		File("legal/skills/same/SKILL.md", Named("same")), File("sales/skills/same/SKILL.md", Named("same")),
		File("sales/skills/alone/SKILL.md", Named("alone")))
	found := surveyOf(t, Tree{Dir: dir}, Choice{})
	wantLines(t, outcomes(found), "legal/skills/same is same: SKILL.md", "legal/skills/start is legal-start: SKILL.md",
		"sales/skills/alone is alone: SKILL.md", "sales/skills/same copies legal/skills/same",
		"sales/skills/start is sales-start: SKILL.md", "sales/skills/start2 copies sales/skills/start", "start is start: SKILL.md")
	if c := found.Skills[5]; c.Name != "sales-start" || c.OwnName != "start" || c.Plugins != "sales" {
		t.Errorf("the copy is %+v", c)
	}

	starts := []string{"legal/skills/start", "sales/skills/start"}
	wantLines(t, outcomes(surveyOf(t, Tree{Dir: dir}, Choice{Paths: starts, Prefix: "x"})),
		"legal/skills/start is x-legal-start: SKILL.md", "sales/skills/start is x-sales-start: SKILL.md")
	wantLines(t, outcomes(surveyOf(t, Tree{Dir: dir}, Choice{Paths: starts, Renames: map[string]string{"legal:start": "intake"}})),
		"legal/skills/start is intake: SKILL.md", "sales/skills/start is start: SKILL.md")
}

func TestAPluginsPrefixTakesNoOtherSkillsName(t *testing.T) {
	found := surveyOf(t, Tree{Dir: FolderOf(t, pluginManifest("a", "a"), pluginManifest("b", "b"),
		File("a/x/SKILL.md", Named("x")+"A."), File("b/x/SKILL.md", Named("x")+"B."), File("a-x/SKILL.md", Named("a-x")))}, Choice{})
	wantLines(t, outcomes(found), "a-x is a-x: SKILL.md",
		`a/x refused: different skills claim the name "a-x": a-x, a/x; rename or exclude all but one`, "b/x is b-x: SKILL.md")
}

func TestCopiesThatCarryDifferentFiles(t *testing.T) {
	text := Tea + "See [it](../../CONNECTORS.md)."
	members := []Member{
		pluginManifest("a", "a"), File("a/CONNECTORS.md", "A"), File("a/skills/tea/SKILL.md", text), File("tea/SKILL.md", text),
	}
	const files = ": SKILL.md references/source/CONNECTORS.md"
	wantLines(t, outcomes(surveyOf(t, Tree{Dir: FolderOf(t, members...)}, Choice{})), "a/skills/tea is tea"+files,
		"tea copies a/skills/tea")

	members = append(members[:3], pluginManifest("b", "b"), File("b/CONNECTORS.md", "B"), File("b/skills/tea/SKILL.md", text))
	wantLines(t, outcomes(surveyOf(t, Tree{Dir: FolderOf(t, members...)}, Choice{})), "a/skills/tea is a-tea"+files,
		"b/skills/tea is b-tea"+files)
}
