package repo

import (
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
		got = append(got, c.Plugin+":"+c.Name)
	}
	wantLines(t, got, ":a", "sold-bare:b", "inner:c", "own-name:d", "documents:pdf", ":unlisted")
	if len(found.Warnings) != 1 || !strings.HasPrefix(found.Warnings[0], "broken/.claude-plugin/plugin.json cannot be used") {
		t.Errorf("warnings = %q", found.Warnings)
	}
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
	if c := found.Skills[5]; c.Name != "sales-start" || c.OwnName != "start" || c.Plugin != "sales" {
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
