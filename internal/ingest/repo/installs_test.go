package repo

import (
	"strings"
	"testing"

	. "github.com/skillreg/skillreg/internal/ingest/internal/ingesttest"
)

const lockOfTea = `{"version": 1, "skills": {"tea": {"revision": 1}}}`

func TestInstalledCopiesAreNoSkillsToPublish(t *testing.T) {
	old := Named("tea") + "Old."
	for name, members := range map[string][]Member{
		"with a link": {
			File("skillreg-lock.json", lockOfTea), File(".agents/skills/tea/SKILL.md", old),
			Link(".claude/skills/tea", "../../.agents/skills/tea"),
			Link(".cursor/skills/tea", "../../.agents/skills/tea"),
		},
		"with a copy for a link": {
			File("skillreg-lock.json", lockOfTea), File(".agents/skills/tea/SKILL.md", old), File(".claude/skills/tea/SKILL.md", old),
		},
		"in a project below": {File("app/skillreg-lock.json", lockOfTea), File("app/.agents/skills/tea/SKILL.md", old)},
		"in a home folder":   {File("home/.agents/skillreg-lock.json", lockOfTea), File("home/.agents/skills/tea/SKILL.md", old)},
		"behind a link": {
			File("skillreg-lock.json", lockOfTea), Link(".agents/skills", "../vendor"), File("vendor/tea/SKILL.md", old),
		},
		"recalled": {File(".agents/.skillreg/recalled/tea/SKILL.md", old)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := FolderOf(t, append(members, File("skills/tea/SKILL.md", Named("tea")),
				File(".claude/skills/own/SKILL.md", Named("own")))...)
			found := surveyOf(t, Tree{Dir: dir, Local: true}, Choice{})
			wantLines(t, outcomes(found), ".claude/skills/own is own: SKILL.md", "skills/tea is tea: SKILL.md")
			if len(found.LeftOut) == 0 {
				t.Error("the copy was left out without a word")
			}
		})
	}
}

func TestASkillAtTheRootDoesNotHoldItsInstalledCopy(t *testing.T) {
	dir := FolderOf(t, File("SKILL.md", Named("tea")), File("skillreg-lock.json", lockOfTea),
		File(".agents/skills/tea/SKILL.md", Named("tea")+"Old."), Link(".claude/skills/tea", "../../.agents/skills/tea"))
	wantLines(t, outcomes(surveyOf(t, Tree{Dir: dir}, Choice{})), ". is tea: SKILL.md")
}

func TestALockFileAboveTheFolderCounts(t *testing.T) {
	dir := FolderOf(t, File("skillreg-lock.json", lockOfTea),
		File(".agents/skills/tea/SKILL.md", Named("tea")), File(".agents/skills/own/SKILL.md", Named("own")))
	tree := Tree{Dir: dir + "/.agents/skills", Prefix: ".agents/skills", Tracked: []string{"skillreg-lock.json"}}
	wantLines(t, outcomes(surveyOf(t, tree, Choice{})), "own is own: SKILL.md")

	// An installed skill that is named by itself is wanted.
	tree.Dir, tree.Prefix = tree.Dir+"/tea", tree.Prefix+"/tea"
	wantLines(t, outcomes(surveyOf(t, tree, Choice{})), ". is tea: SKILL.md")
}

func TestADamagedLockFileHoldsUpOnlyWhatMayBeInstalled(t *testing.T) {
	got := outcomes(surveyOf(t, Tree{Dir: FolderOf(t, File("skillreg-lock.json", "<<<<<<< HEAD\n"+lockOfTea),
		File(".agents/skills/tea/SKILL.md", Named("tea")+"Old."), File("skills/tea/SKILL.md", Named("tea")))}, Choice{}))
	if len(got) != 2 || !strings.Contains(got[0], "refused: skillreg-lock.json cannot be read") || got[1] != "skills/tea is tea: SKILL.md" {
		t.Errorf("found %q", got)
	}
}
