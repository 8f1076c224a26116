package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// commitSync syncs a project with the set prod, and commits all that git does not ignore.
func (w workspace) commitSync() {
	w.t.Helper()
	w.do(0, "sync", "prod")
	w.git("add", "-A")
	w.git("commit", "-qm", "skills")
}

func (w workspace) clone(options ...string) workspace {
	clone := newWorkspace(w.user)
	clone.git(append(append([]string{"clone", "-q"}, options...), w.dir, ".")...)
	return clone
}

func TestAFileThatGitIgnoresIsPutBack(t *testing.T) {
	server, admin := newLedger(t)
	const module = ".agents/skills/ledger/scripts/lib/sum.py"
	release := func(text string) {
		server.Publish(t, "default", "ledger", ledgerHint, text, skill.File{Path: "scripts/lib/sum.py", Content: []byte(text)},
			skill.File{Path: "notes.md", Content: []byte("Notes.")})
		admin.ok("set", "put", "prod", "ledger")
	}
	release("Two.")
	origin := newWorkspace(admin)
	origin.git("init", "-qb", "main")
	origin.put(".gitignore", "lib/\n")
	origin.commitSync()

	synced, installed, edited := origin.clone(), origin.clone(), origin.clone()
	synced.leavesAlone(exitFailed, "sync", "--check").says("would be updated")
	synced.do(0, "sync").says("put back", "scripts/lib/sum.py")
	installed.do(0, "install")
	installed.holds(module, "Two.")
	edited.put(forAgents, "Mine.")
	edited.do(exitConflict, "sync").says("SKILL.md changed")

	// A pull changes the other files, and leaves the ignored one as it was.
	release("Three.")
	origin.commitSync()
	synced.git("pull", "-q")
	synced.do(0, "sync")
	synced.holds(module, "Three.")
	rt.Call(0, os.RemoveAll(filepath.Join(synced.dir, ".agents/skills"))).OK(t)
	synced.git("checkout", ".")
	synced.do(0, "sync").says("put back")

	// Deleting any other file is an edit.
	rt.Call(0, os.Remove(filepath.Join(synced.dir, ".agents/skills/ledger/notes.md"))).OK(t)
	synced.do(exitConflict, "sync").says("notes.md removed")
	synced.git("checkout", ".")

	// Git brings a recalled skill back without that file, and it is recalled all the same.
	admin.ok("quarantine", "ledger@3", "--reason", "Leaks.")
	for range 2 {
		synced.do(0, "sync").says("recalled (moved to")
		synced.lacks(forAgents)
		synced.git("checkout", ".")
	}
	admin.ok("restore", "ledger@3")
	synced.do(0, "sync").says("put back")

	admin.ok("set", "put", "prod", "tea")
	origin.commitSync()
	synced.git("pull", "-q")
	synced.do(0, "sync").says("ledger: removed")
	synced.lacks(module)
}

func TestAScriptGetsItsExecutableBitBack(t *testing.T) {
	server, admin := newLedger(t)
	server.Publish(t, "default", "ledger", ledgerHint, "Two.", skill.File{Path: "run it.sh", Content: []byte("true\n"), Executable: true})
	admin.ok("set", "put", "prod", "ledger", "tea")
	origin := newWorkspace(admin)
	origin.git("init", "-qb", "main")
	origin.git("config", "core.fileMode", "false")
	origin.commitSync()

	for _, command := range []string{"sync", "install", "update"} {
		clone := origin.clone("-c", "core.autocrlf=true")
		script := filepath.Join(clone.dir, ".agents/skills/ledger/run it.sh")
		clone.leavesAlone(exitFailed, "sync", "--check").says("ledger@2: would be updated").omits("tea")
		for range 2 {
			clone.do(0, command).says("ledger@2: updated", "executable", "run it.sh")
			if mode := rt.Call(os.Stat(script)).OK(t).Mode(); mode&0o100 == 0 {
				t.Errorf("after %s, the script has the mode %v", command, mode)
			}
			downloads := strings.Count(server.Log(), "DownloadSkill")
			clone.leavesAlone(0, "sync").says("2 unchanged")
			if strings.Count(server.Log(), "DownloadSkill") != downloads {
				t.Error("a sync with nothing to do downloaded a skill")
			}
			rt.Call(0, os.Chmod(script, 0o644)).OK(t)
		}
	}
}

func TestRecordsThatAFullDiskLeftEmptyAreWrittenAgain(t *testing.T) {
	_, admin := newLedger(t)
	const ignore = ".agents/.skillreg/.gitignore"
	w := newWorkspace(admin)
	w.put(ignore, "")
	w.do(0, "install", "ledger")
	w.holds(ignore, "*\n")
	w.put(ignore, "")
	w.leavesAlone(0, "sync", "--check")
	w.do(0, "sync")
	w.holds(ignore, "*\n")

	const hashes = ".agents/.skillreg/installed/ledger.json"
	w.put(hashes, "")
	w.do(0, "install")
	w.holds(hashes, "SKILL.md")
}

func TestAClonesLinksAmongTheRecordsAreNotWrittenThrough(t *testing.T) {
	_, admin := newLedger(t)
	admin.ok("set", "put", "prod", "--all")
	w := newWorkspace(admin)
	for _, record := range []string{"ledger", "tea.json"} {
		w.put("notes/"+record, "Mine.")
		w.link(".agents/.skillreg/installed/"+record, "../../../notes/"+record)
	}
	w.link(".agents/.skillreg/installed/jam", "../../../notes/new")
	w.do(0, "sync", "prod").says("3 installed")
	if got := w.read("notes/ledger") + w.read("notes/tea.json"); got != "Mine.Mine." {
		t.Errorf("the files that the links led to now hold %q", got)
	}
	w.lacks("notes/new")
	w.leavesAlone(0, "sync")
}
