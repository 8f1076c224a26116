package sources_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const marketplaceFile = ".claude-plugin/marketplace.json"

func marketplace(entries string) string { return `{"name": "house", "plugins": [` + entries + `]}` }

// following returns a team whose source "up" has synced a repository with some files.
func following(t *testing.T, committed files, prepare ...func(team)) (team, *rt.Repository) {
	repo := rt.NewRepository(t)
	tm := newTeam(t, repo)
	for _, step := range prepare {
		step(tm)
	}
	repo.Commit(committed)
	tm.add(&pb.CreateSourceRequest{Name: "up", Url: repo.URL, Every: "0"})
	return tm, repo
}

// chosenBy returns the members that a rule gives a new set.
func (tm team) chosenBy(rule *pb.SetRule) (names []string) {
	tm.t.Helper()
	request := &pb.PutSetRequest{Namespace: "team", Name: "trial", Rule: rule, ValidateOnly: true}
	for _, c := range rt.Call(tm.Client.PutSet(tm.AsPublisher, request)).OK(tm.t).Changes {
		names = append(names, c.Name)
	}
	return names
}

func (tm team) ofPlugin(name string) []string {
	return tm.chosenBy(&pb.SetRule{Plugins: []string{name}})
}

// tells checks that the report of the source "up" has a line or a note with each of some texts.
func (tm team) tells(texts ...string) {
	tm.t.Helper()
	s := tm.settled("up")
	lines := slices.Clone(s.Report.GetNotes())
	for _, line := range s.Report.GetSkills() {
		lines = append(lines, fmt.Sprintf("%s %s: %s", line.Outcome, line.Name, line.Reason))
	}
	for _, text := range texts {
		if all := strings.Join(append(lines, s.LastError), "\n"); !strings.Contains(all, text) {
			tm.t.Errorf("the report lacks %q:\n%s", text, all)
		}
	}
}

func TestAVariantForEachAgentStopsNoUpdate(t *testing.T) {
	tm, repo := following(t, files{
		marketplaceFile: marketplace(`{"name": "tea", "source": "./plugin"}`), ".claude-plugin/plugin.json": `{"name": "tea"}`,
		"plugin/.claude-plugin/plugin.json": `{"name": "tea"}`, "plugin/skills/tea/SKILL.md": rt.SkillMD("tea", "one"),
	})
	repo.Commit(files{
		"plugin/skills/tea/SKILL.md":  rt.SkillMD("tea", "two"),
		".cursor/skills/tea/SKILL.md": rt.SkillMD("tea", "for Cursor"), ".gemini/skills/tea/SKILL.md": rt.SkillMD("tea", "for Gemini"),
	})
	tm.found(tm.sync("up"), "1 published, 2 excluded")
	tm.Serves("tea", "two")
	tm.tells("excluded tea: it is a variant of plugin/skills/tea")

	repo.Commit(files{".claude-plugin/plugin.json": ""})
	tm.found(tm.sync("up"), "1 unchanged, 2 excluded")
	tm.Serves("tea:tea", "two")
}

func TestPluginsShareSkillsAndChangeWithoutThem(t *testing.T) {
	plugins := func(first, listed string) string {
		return marketplace(`{"name": "` + first + `", "source": "./", "skills": ["./skills/tea", "./skills/jam"]},
			{"name": "starter", "source": "./", "skills": [` + listed + `]}, {"name": "copy", "source": "./copy"}`)
	}
	tm, repo := following(t, files{
		marketplaceFile:       plugins("kitchen", `"./skills/soup", "./skills/tea"`),
		"skills/tea/SKILL.md": rt.SkillMD("tea", "one"), "skills/jam/SKILL.md": rt.SkillMD("jam", "one"),
		"skills/soup/SKILL.md": rt.SkillMD("soup", "one"), "copy/skills/jam/SKILL.md": rt.SkillMD("jam", "one"),
	})
	rt.WantList(t, tm.ofPlugin("kitchen"), "jam", "tea")
	rt.WantList(t, tm.ofPlugin("starter"), "soup", "tea")
	rt.WantList(t, tm.ofPlugin("copy"), "jam")
	tm.Serves("starter:tea", "one")

	// The rename reaches a skill that has been rolled back, too.
	repo.Commit(files{"skills/tea/SKILL.md": rt.SkillMD("tea", "two")})
	tm.sync("up")
	rt.Call(tm.Client.RollbackSkill(tm.AsMaintainer, &pb.RollbackSkillRequest{Namespace: "team", Name: "tea"})).OK(t)
	repo.Commit(files{marketplaceFile: plugins("cookery", `"./skills/jam"`)})
	tm.found(tm.sync("up"), "2 unchanged, 1 duplicate, 1 rolled-back")
	tm.tells("unchanged jam: revision 1 has left the plugin kitchen, and is now in cookery, starter, copy")
	rt.WantList(t, tm.ofPlugin("cookery"), "jam", "tea")
	rt.WantList(t, tm.ofPlugin("starter"), "jam")
	tm.Serves("cookery:tea", "one")
	tm.Load(tm.AsReader, "kitchen:tea").Fails(t, codes.NotFound, "")
}

func TestAReturnToEarlierFilesHasTodaysPlugin(t *testing.T) {
	const manifest = ".claude-plugin/plugin.json"
	tm, repo := following(t, files{manifest: `{"name": "kitchen"}`, "skills/tea/SKILL.md": rt.SkillMD("tea", "one")})
	repo.Commit(files{manifest: `{"name": "cookery"}`, "skills/tea/SKILL.md": rt.SkillMD("tea", "two")})
	tm.sync("up")
	repo.Commit(files{"skills/tea/SKILL.md": rt.SkillMD("tea", "one")})
	tm.found(tm.sync("up"), "1 restored")
	tm.Serves("cookery:tea", "one")
}

func TestAMarketplacesOtherRepositoriesAreNamed(t *testing.T) {
	tm, repo := following(t, files{marketplaceFile: marketplace(`{"name": "kitchen", "source": "./plugins/kitchen"},
		{"name": "garden", "source": {"source": "url", "url": "file:///nonexistent/garden.git"}},
		{"name": "shed", "source": {"source": "git-subdir", "url": "file:///nonexistent/tools.git", "path": "shed"}}`)})
	const garden = "the plugin garden of " + marketplaceFile + " is kept in file:///nonexistent/garden.git"
	tm.tells("nothing was changed", garden)

	repo.Commit(files{"plugins/kitchen/skills/tea/SKILL.md": rt.SkillMD("tea", "one")})
	tm.found(tm.sync("up"), "1 published")
	tm.tells(garden, "add it as a source, with its folder to search (--path shed)")
}

var withInternals = files{
	"skills/tea/SKILL.md":                 rt.SkillMD("tea", "one"),
	".claude/skills/cut-release/SKILL.md": "---\nname: cut-release\ndescription: d\nmetadata:\n  internal: true\n---\n",
	"tests/fixtures/sample/SKILL.md":      rt.SkillMD("sample", "one"),
}

func TestInternalSkillsAndFixturesReachNoSet(t *testing.T) {
	tm, _ := following(t, withInternals)
	tm.found(tm.settled("up"), "1 published, 2 excluded")
	tm.tells("excluded cut-release: its metadata marks it as internal", "excluded sample: it is taken for a test's fixture")
	rt.WantList(t, tm.chosenBy(&pb.SetRule{Sources: []string{"up"}}), "tea")
}

func TestAnUpgradeSaysWhyItDropsWhatWasPublished(t *testing.T) {
	for outcome, review := range map[string]bool{"deprecated": false, "pending": true} {
		t.Run(outcome, func(t *testing.T) {
			tm, _ := following(t, withInternals)
			all := &pb.UpdateSourceRequest{Name: "up", Paths: &pb.Names{Names: []string{".", "tests/fixtures/sample"}}}
			tm.found(tm.edit(all), "1 published, 1 unchanged, 1 excluded")
			if review {
				tm.requireReview()
			}
			tm.Exec(`UPDATE git_sources SET settings = settings - 'paths', report = report - 'rules'`)
			tm.sync("up")
			tm.tells(outcome+" sample: ",
				"; it is taken for a test's fixture, since it lies in tests; to have it, add \".\" and it to the folders to search "+
					"(--path . --path tests/fixtures/sample)")
			tm.Serves("sample", "one")
			if tm.edit(all); tm.get("sample").State != "active" {
				t.Error("naming the folder did not keep the skill")
			}
		})
	}
}
