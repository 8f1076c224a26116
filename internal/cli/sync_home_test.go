package cli

import (
	"os"
	"path/filepath"
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// newHome returns the user's home folder, and a registry whose set prod has ledger and tea.
func newHome(t *testing.T) workspace {
	server := rt.New(t, rt.KeywordsOnly)
	for _, name := range []string{"ledger", "tea", "jam"} {
		server.Publish(t, "default", name, ledgerHint, "One.")
	}
	home := newWorkspace(adminOf(t, server))
	t.Setenv("HOME", home.dir)
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	home.ok("set", "put", "prod", "ledger", "tea")
	return home
}

// startSession syncs as an agent does at its start in a folder, and checks that the home folder still has some skills.
func (w workspace) startSession(dir string, keeps ...string) {
	w.t.Helper()
	w.ok("sync", "--quiet", "--global").omits("removed")
	w.ok("sync", "--quiet", "--dir", dir).omits("removed")
	for _, name := range keeps {
		w.holds(".claude/skills/"+name+"/SKILL.md", "One.")
	}
}

func TestTheHomeFolderIsNoProject(t *testing.T) {
	home := newHome(t)
	home.git("init", "-qb", "main")
	home.ok("sync", "prod", "--global")
	home.do(0, "install", "jam")
	home.lacks(lockFile)
	home.startSession(home.dir, "ledger", "tea", "jam")

	home.put("notes/a.txt", "")
	notes := workspace{home.user, filepath.Join(home.dir, "notes")}
	notes.do(0, "install", "tea")
	notes.holds(".agents/skills/tea/SKILL.md", "One.")
	home.startSession(notes.dir, "ledger", "tea", "jam")
	home.startSession(filepath.Join(home.dir, ".agents"), "ledger", "tea", "jam")
	home.lacks(".agents/.agents")
}

func TestAFolderOfDotfilesIsNoProject(t *testing.T) {
	home := newHome(t)
	home.put("dotfiles/.agents/README", "")
	home.link(".agents", "dotfiles/.agents")
	dotfiles := workspace{home.user, filepath.Join(home.dir, "dotfiles")}
	home.ok("sync", "prod", "--global")
	dotfiles.do(0, "install", "jam")
	home.startSession(dotfiles.dir, "ledger", "tea", "jam")
}

func TestASecondLockFileOfTheHomeFolderIsJoined(t *testing.T) {
	for _, start := range []string{".", "notes"} {
		t.Run(start, func(t *testing.T) {
			home := newHome(t)
			home.git("init", "-qb", "main")
			home.put("notes/a.txt", "")
			elsewhere := newWorkspace(home.user)
			elsewhere.do(0, "install", "jam", "tea@1")
			home.ok("sync", "prod", "--global")
			home.put(lockFile, elsewhere.read(lockFile))
			dir := filepath.Join(home.dir, start)

			home.ok("sync", "--quiet", "--dir", dir).omits("removed")
			home.startSession(dir, "ledger", "tea", "jam")
			home.lacks(lockFile)
			home.holds(".agents/"+lockFile, `"jam"`)
			home.holds(".agents/.skillreg/joined-"+lockFile, `"tea@1"`)
		})
	}
}

func TestTheOnlyLockFileOfTheHomeFolderStaysWhereItIs(t *testing.T) {
	home := newHome(t)
	elsewhere := newWorkspace(home.user)
	elsewhere.do(0, "install", "jam")
	home.put(lockFile, elsewhere.read(lockFile))
	home.do(0, "install")
	home.ok("sync", "prod", "--global").omits("removed")
	home.startSession(home.dir, "ledger", "tea", "jam")
	home.holds(lockFile, `"ledger"`)
}

func TestEveryProfileLosesItsLink(t *testing.T) {
	home := newHome(t)
	inProfile := func(profile string, args ...string) {
		t.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(home.dir, profile))
		home.ok(append(args, "--global")...)
	}
	inProfile("work", "sync", "prod")
	inProfile("copies", "sync")
	inProfile(".claude", "sync")
	// Where no link can be made, a profile has a copy.
	copied := filepath.Join(home.dir, "copies/skills/ledger")
	rt.Call(0, os.Remove(copied)).OK(t)
	rt.Call(0, os.CopyFS(copied, os.DirFS(filepath.Join(home.dir, ".agents/skills/ledger")))).OK(t)
	rt.Call(0, os.Remove(filepath.Join(home.dir, "copies/skills/tea"))).OK(t)
	home.put("copies/skills/tea/SKILL.md", "Mine.")

	home.ok("quarantine", "ledger@1", "--reason", "Leaks.")
	home.ok("set", "put", "prod", "jam")
	inProfile(".claude", "sync")
	home.lacks("work/skills/ledger", "work/skills/tea", "copies/skills/ledger")
	home.holds("copies/skills/tea/SKILL.md", "Mine.")

	// A link that was left behind goes at that profile's next sync.
	home.link(".claude/skills/old", "../../.agents/skills/old")
	home.link(".claude/skills/mine", "../../elsewhere/mine")
	inProfile(".claude", "sync")
	home.lacks(".claude/skills/old")
	rt.Call(os.Lstat(filepath.Join(home.dir, ".claude/skills/mine"))).OK(t)
}
