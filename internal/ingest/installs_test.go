package ingest

import (
	"strings"
	"testing"
)

const lockOfTea = `{"version": 1, "skills": {"tea": {"revision": 1}}}`

func TestInstalledCopiesAreNoSkillsToPublish(t *testing.T) {
	old := named("tea") + "Old."
	for name, members := range map[string][]member{
		"with a link": {
			file("skillreg-lock.json", lockOfTea), file(".agents/skills/tea/SKILL.md", old),
			link(".claude/skills/tea", "../../.agents/skills/tea"),
			link(".cursor/skills/tea", "../../.agents/skills/tea"),
		},
		"with a copy for a link": {
			file("skillreg-lock.json", lockOfTea), file(".agents/skills/tea/SKILL.md", old), file(".claude/skills/tea/SKILL.md", old),
		},
		"in a project below": {file("app/skillreg-lock.json", lockOfTea), file("app/.agents/skills/tea/SKILL.md", old)},
		"in a home folder":   {file("home/.agents/skillreg-lock.json", lockOfTea), file("home/.agents/skills/tea/SKILL.md", old)},
		"behind a link": {
			file("skillreg-lock.json", lockOfTea), link(".agents/skills", "../vendor"), file("vendor/tea/SKILL.md", old),
		},
		"recalled": {file(".agents/.skillreg/recalled/tea/SKILL.md", old)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folderOf(t, append(members, file("skills/tea/SKILL.md", named("tea")),
				file(".claude/skills/own/SKILL.md", named("own")))...)
			found := surveyOf(t, Tree{Dir: dir, Local: true}, Choice{})
			wantLines(t, outcomes(found), ".claude/skills/own is own: SKILL.md", "skills/tea is tea: SKILL.md")
			if len(found.LeftOut) == 0 {
				t.Error("the copy was left out without a word")
			}
		})
	}
}

func TestASkillAtTheRootDoesNotHoldItsInstalledCopy(t *testing.T) {
	dir := folderOf(t, file("SKILL.md", named("tea")), file("skillreg-lock.json", lockOfTea),
		file(".agents/skills/tea/SKILL.md", named("tea")+"Old."), link(".claude/skills/tea", "../../.agents/skills/tea"))
	wantLines(t, outcomes(surveyOf(t, Tree{Dir: dir}, Choice{})), ". is tea: SKILL.md")
}

func TestALockFileAboveTheFolderCounts(t *testing.T) {
	dir := folderOf(t, file("skillreg-lock.json", lockOfTea),
		file(".agents/skills/tea/SKILL.md", named("tea")), file(".agents/skills/own/SKILL.md", named("own")))
	tree := Tree{Dir: dir + "/.agents/skills", Prefix: ".agents/skills", Tracked: []string{"skillreg-lock.json"}}
	wantLines(t, outcomes(surveyOf(t, tree, Choice{})), "own is own: SKILL.md")

	// An installed skill that is named by itself is wanted.
	tree.Dir, tree.Prefix = tree.Dir+"/tea", tree.Prefix+"/tea"
	wantLines(t, outcomes(surveyOf(t, tree, Choice{})), ". is tea: SKILL.md")
}

func TestADamagedLockFileHoldsUpOnlyWhatMayBeInstalled(t *testing.T) {
	got := outcomes(surveyOf(t, Tree{Dir: folderOf(t, file("skillreg-lock.json", "<<<<<<< HEAD\n"+lockOfTea),
		file(".agents/skills/tea/SKILL.md", named("tea")+"Old."), file("skills/tea/SKILL.md", named("tea")))}, Choice{}))
	if len(got) != 2 || !strings.Contains(got[0], "refused: skillreg-lock.json cannot be read") || got[1] != "skills/tea is tea: SKILL.md" {
		t.Errorf("found %q", got)
	}
}
