package repo

import (
	"slices"
	"strings"
	"testing"

	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
)

func manifestIn(dir string) Member { return File(dir+"/.claude-plugin/plugin.json", `{"name": "p"}`) }

func TestNothingComesFromBeyondASkillsReach(t *testing.T) {
	const secret = "password: swordfish"
	says := func(dir, text string) Member { return File(dir+"/SKILL.md", teaHeader+text) }
	for name, tt := range map[string]struct {
		path, beyond string
		members      []Member
	}{
		"a mention":                {"skills", "config/a.yaml", []Member{says("skills/tea", "../../config/a.yaml")}},
		"with no path chosen":      {".", "config/a.yaml", []Member{says("skills/tea", "../../config/a.yaml")}},
		"in one service of many":   {"pay", "pay/config/a.yaml", []Member{says("pay/skills/tea", "../../config/a.yaml")}},
		"beside the chosen skills": {"skills/open", "skills/shut/a.yaml", []Member{says("skills/open/tea", "../../shut/a.yaml")}},
		"the plugin's variable":    {"skills", "config/a.yaml", []Member{says("skills/tea", "${CLAUDE_PLUGIN_ROOT}/config/a.yaml")}},
		"a plugin at the root":     {"skills", "config/a.yaml", []Member{says("skills/tea", "../../config/a.yaml"), manifestIn(".")}},
		"skills at the root":       {"tea", "config/a.yaml", []Member{says("tea", "../config/a.yaml")}},
		"another plugin": {".", "b/a.yaml", []Member{
			says("a/skills/tea", "../../../b/a.yaml"), manifestIn("a"), manifestIn("b"),
		}},
		"a carried file's mention": {"skills", "config/a.yaml", []Member{
			says("skills/tea", "../notes.md"), File("skills/notes.md", "[a](../config/a.yaml)"),
		}},
		"a mention of a link": {"skills", "config/a.yaml", []Member{
			says("skills/tea", "../a.txt"), Link("skills/a.txt", "../config/a.yaml"),
		}},
		"a link to a file":   {"skills", "config/a.yaml", []Member{says("skills/tea", ""), Link("skills/tea/a", "../../config/a.yaml")}},
		"a link to a folder": {"skills", "config", []Member{says("skills/tea", ""), Link("skills/tea/assets", "../../config")}},
		"a link in a linked folder": {"skills", "config/a.yaml", []Member{
			says("skills/tea", ""), Link("skills/tea/assets", "../shared"), Link("skills/shared/a", "../../config/a.yaml"),
		}},
		"a chosen path that links to the root": {"skills", "config/a.yaml", []Member{says("tea", "../config/a.yaml"), Link("skills", ".")}},
		"a plugin that lies elsewhere": {"skills", "config/a.yaml", []Member{
			says("skills/tea", "${CLAUDE_PLUGIN_ROOT}/a.yaml"),
			File(".claude-plugin/marketplace.json", `{"plugins": [{"name": "p", "source": "./config", "skills": "../skills/tea"}]}`),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			target := tt.beyond
			if !strings.HasSuffix(target, ".yaml") {
				target += "/a.yaml"
			}
			tree := Tree{Dir: FolderOf(t, append(tt.members, File(target, secret))...)}
			leaks := func(found *Inventory) bool {
				for _, f := range Must(found.Skills[0].Load()).Files {
					if string(f.Content) == secret {
						return true
					}
				}
				return false
			}
			found := surveyOf(t, tree, Choice{Paths: []string{tt.path}})
			if leaks(found) {
				t.Fatal("the file is in the package")
			}
			first := found.Outside[0]
			if first.Path != tt.beyond || first.Carried || !strings.HasSuffix(first.Reason, "--carry "+tt.beyond+")") {
				t.Errorf("the survey lists %v", found.Outside)
			}
			found = surveyOf(t, tree, Choice{Paths: []string{tt.path}, Carry: []string{tt.beyond}})
			if !leaks(found) || !slices.ContainsFunc(found.Outside, func(f OutsideFile) bool { return f.Carried && f.Path == tt.beyond }) {
				t.Errorf("once it is named, the survey lists %v", found.Outside)
			}
		})
	}
}

func TestALinkBringsNoSkillFromBeyondReach(t *testing.T) {
	tree := Tree{Dir: FolderOf(t, File("open/a/SKILL.md", Named("a")),
		File("shut/b/SKILL.md", Named("b")+"../keys.txt"), Link("open/b", "../shut/b"), File("shut/keys.txt", "x"),
		File("shut/c/SKILL.md", Named("c")), Link("open/c/SKILL.md", "../../shut/c/SKILL.md"),
		File("shut/d.md", Named("d")), Link("open/d/SKILL.md", "../../shut/d.md"))}
	found := surveyOf(t, tree, Choice{Paths: []string{"open"}})
	got := outcomes(found)
	if len(got) != 2 || got[0] != "open/a is a: SKILL.md" || !strings.Contains(got[1], "open/d refused") ||
		!strings.Contains(got[1], "--carry shut/d.md") {
		t.Fatalf("found %q", got)
	}
	if left := reasons(found.LeftOut); len(left) != 2 || !strings.HasSuffix(left[0], "--carry shut/b)") {
		t.Errorf("left out %q", left)
	}

	// Naming a skill does not name what lies beside it.
	found = surveyOf(t, tree, Choice{Paths: []string{"open"}, Carry: []string{"shut/b", "shut/d.md"}})
	wantLines(t, outcomes(found), "open/a is a: SKILL.md", "open/d is d: SKILL.md", "shut/b is b: SKILL.md")
	found = surveyOf(t, tree, Choice{Paths: []string{"open", "shut"}})
	wantLines(t, outcomes(found)[2:], "shut/b is b: SKILL.md references/source/keys.txt", "shut/c is c: SKILL.md")
}

func TestWhatIsWithinReachIsCarriedAndListed(t *testing.T) {
	for name, tt := range map[string]struct {
		path, skill, mention, carried string
		manifest                      string
	}{
		"the plugin":                  {"p/skills", "p/skills/tea", "../../a.md", "p/a.md", "p"},
		"a whole repository's plugin": {".", "skills/tea", "../../a.md", "a.md", "."},
		"a whole repository's skills": {".", "tea", "../a.md", "a.md", "other"},
		"skills in groups":            {"skills", "skills/hot/tea", "../../a.md", "skills/a.md", "other"},
		"one skill of several":        {"skills/tea", "skills/tea", "../a.md", "skills/a.md", "other"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := FolderOf(t, File(tt.skill+"/SKILL.md", teaHeader+tt.mention), File(tt.carried, "a"), manifestIn(tt.manifest))
			found := surveyOf(t, Tree{Dir: dir}, Choice{Paths: []string{tt.path}})
			if len(found.Outside) != 1 || found.Outside[0].String() != "carried "+tt.carried+" into tea" {
				t.Errorf("the survey lists %v", found.Outside)
			}
		})
	}
}

func TestNamedPathsAreTakenAsWritten(t *testing.T) {
	tree := Tree{Dir: FolderOf(t, File("skills/tea/SKILL.md", teaHeader+"../../docs/a.md `../../it's $HOME.md` ../../keys/a.pem"),
		Link("docs", "config"), File("config/a.md", "x"), File("it's $HOME.md", "x"), File("keys/a.pem", "x"))}
	found := surveyOf(t, tree, Choice{Carry: []string{"docs", "absent", "./keys/"}})
	wantLines(t, outcomes(found), "skills/tea is tea: SKILL.md")
	if len(found.Warnings) != 2 || !strings.Contains(found.Warnings[0], "--carry config") ||
		!strings.Contains(found.Warnings[1], "absent") {
		t.Errorf("the warnings are %q", found.Warnings)
	}
	if got := found.Outside[1].Reason; !strings.HasSuffix(got, `--carry 'it'\''s $HOME.md')`) {
		t.Errorf("the advice is %s", got)
	}
	for _, bad := range []string{"", "..", "a/../../b", "/etc"} {
		if (Choice{Carry: []string{bad}}).Check() == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}
