package cli

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// state returns when each path was last changed.
func (w workspace) state() map[string]int64 {
	times := map[string]int64{}
	_ = filepath.WalkDir(w.dir, func(path string, d fs.DirEntry, _ error) error {
		times[path] = rt.Call(d.Info()).OK(w.t).ModTime().UnixNano()
		return nil
	})
	return times
}

func (w workspace) leavesAlone(code int, args ...string) output {
	w.t.Helper()
	before := w.state()
	out := w.do(code, args...)
	if !maps.Equal(before, w.state()) {
		w.t.Errorf("%q changed the disk", args)
	}
	return out
}

func (w workspace) git(args ...string) {
	w.t.Helper()
	cmd := exec.Command("git", append([]string{"-C", w.dir, "-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...)
	if out, err := cmd.CombinedOutput(); err != nil && args[0] != "merge" {
		w.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
}

func newLedger(t *testing.T) (*rt.Server, user) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	for _, name := range []string{"ledger", "tea", "jam"} {
		server.Publish(t, "default", name, ledgerHint, "One.")
	}
	return server, adminOf(t, server)
}

func TestSyncAddsUpdatesAndRemoves(t *testing.T) {
	server, admin := newLedger(t)
	admin.ok("set", "put", "prod", "ledger", "tea").says("added ledger@1", "default.prod is now version 1")
	w := newWorkspace(admin)
	w.leavesAlone(exitNotFound, "sync", "default.prdo").says("no set")
	w.leavesAlone(exitFailed, "sync", "default.prod", "--check").says("ledger@1: would be installed")
	w.do(0, "install", "jam", "tea")
	w.holds(lockFile, `"version": 1`)
	w.do(0, "sync", "default.prod").says("ledger@1: installed", "now follows default.prod", "default.prod@1:")
	w.holds(forClaude, "One.")

	requests := strings.Count(server.Log(), "method=")
	w.leavesAlone(0, "sync").says("3 unchanged")
	rt.Eventually(t, "the log", func() bool { return strings.Count(server.Log(), "method=") > requests })
	if n := strings.Count(server.Log(), "method=") - requests; n != 1 {
		t.Errorf("a sync with nothing to do made %d requests", n)
	}
	for _, name := range []string{"ledger", "jam"} {
		server.Publish(t, "default", name, ledgerHint, "Two.")
	}
	w.do(0, "sync").says("jam@2: updated").omits("ledger")
	w.do(exitConflict, "install", "ledger@2").says("follows the set")
	clone := newWorkspace(admin)
	clone.put(lockFile, w.read(lockFile))
	clone.do(0, "install").says("ledger@1: installed")

	admin.ok("set", "put", "prod", "ledger").says("changed ledger: revision 1 to 2", "removed tea@1")
	w.leavesAlone(exitFailed, "sync", "--check").says("ledger@2: would be updated", "tea@1: would be removed")
	w.do(0, "sync").says("ledger@2: updated", "tea@1: removed")
	w.lacks(".agents/skills/tea", ".claude/skills/tea")
	w.leavesAlone(0, "sync", "--check")
	// A pull has moved the lock file on, and left the files behind.
	clone.put(lockFile, w.read(lockFile))
	clone.do(0, "sync").says("ledger@2: updated", "tea: removed")

	w.put(forAgents, "Mine.")
	w.leavesAlone(exitConflict, "sync", "--check").says("SKILL.md changed")
	w.do(exitConflict, "sync", "prod", "--unsubscribe").says("still subscribed")
	w.holds(forAgents, "Mine.")
	rt.Call(0, os.RemoveAll(filepath.Join(w.dir, ".agents/skills/ledger"))).OK(t)
	w.do(0, "sync", "prod", "--unsubscribe")
	w.lacks(".claude/skills/ledger")
	w.holds(lockFile, `"version": 1`)
	clone.do(0, "sync", "prod@1").says("ledger@1: updated", "tea@1: installed")

	rt.Call(0, server.Stop(t.Context())).OK(t)
	clone.leavesAlone(exitUnavailable, "sync")
	clone.do(0, "install").says("could not check for recalled skills", "ledger@1: unchanged")
}

func TestARecallReachesEveryKindOfInstall(t *testing.T) {
	server, admin := newLedger(t)
	server.Publish(t, "default", "ledger", ledgerHint, "Harmful.")
	admin.ok("set", "put", "prod", "ledger")
	type machine struct {
		install, then []string
		code          int
		gets          string
	}
	machines := map[*workspace]machine{}
	for _, m := range []machine{
		{[]string{"sync", "prod"}, []string{"sync"}, 0, ""}, {[]string{"sync", "prod@1"}, []string{"update"}, 0, ""},
		{[]string{"install", "ledger@2"}, []string{"sync"}, 0, ""}, {[]string{"install", "ledger@2"}, []string{"update"}, exitConflict, ""},
		{[]string{"install", "ledger"}, []string{"sync"}, 0, "One."}, {[]string{"install", "ledger"}, []string{"update"}, 0, "One."},
		{[]string{"install", "ledger"}, []string{"install"}, exitConflict, ""},
	} {
		w := new(newWorkspace(admin))
		w.do(0, m.install...)
		w.put(forAgents, w.read(forAgents)+"My note.")
		machines[w] = m
	}
	admin.ok("quarantine", "ledger@2", "--everywhere", "--reason", "Leaks.").
		says("default/ledger@2 is quarantined", "get revision 1", "No namespace takes")
	for w, m := range machines {
		w.leavesAlone(exitFailed, "sync", "--check").says("would be recalled")
		w.do(m.code, m.then...).says("recalled (moved to", `"Leaks."`).omits("unchanged")
		if got := w.read(forClaude); (got == "") != (m.gets == "") || !strings.Contains(got, m.gets) {
			t.Errorf("after %q and %q, agents have %q", m.install, m.then, got)
		}
		aside := rt.Call(filepath.Glob(filepath.Join(w.dir, ".agents/.skillreg/recalled/*/ledger/SKILL.md"))).OK(t)
		if len(aside) != 1 || !strings.Contains(string(rt.Call(os.ReadFile(aside[0])).OK(t)), "My note.") {
			t.Errorf("after %q, the edit is not among %q", m.then, aside)
		}
		w.do(0, "sync")
		w.leavesAlone(0, "sync", "--check")
	}
	admin.ok("restore", "ledger@2", "--everywhere")
	for w, m := range machines {
		if w.do(0, "sync"); m.install[1] != "ledger" {
			w.holds(forClaude, "Harmful.")
		}
	}
}

func TestWhatToolsAndGitLeaveIsNoEdit(t *testing.T) {
	server, admin := newLedger(t)
	w := newWorkspace(admin)
	w.git("init", "-qb", "main")
	commit := func(install string) {
		w.do(0, "install", install)
		w.git("add", "-A")
		w.git("commit", "-qm", install)
	}
	commit("ledger")
	for _, style := range []string{"merge", "diff3"} {
		w.git("config", "merge.conflictStyle", style)
		w.git("checkout", "-qb", style+"-theirs", "main")
		commit("tea")
		w.git("checkout", "-qb", style+"-ours", "main")
		server.Publish(t, "default", "mugs", ledgerHint, "One.")
		commit("mugs")
		w.git("merge", style+"-theirs")
		w.holds(lockFile, "<<<<<<<")
		w.do(0, "install").says("both sides", "mugs@1: unchanged", "tea@1: unchanged")
		w.git("commit", "-qam", "joined")
	}
	torn, locked := newWorkspace(admin), w.read(lockFile)
	torn.put(lockFile,
		strings.Replace(locked, `      "ref": "tea",`, "<<<<<<< a\n\"ref\": \"tea\",\n=======\n\"ref\": \"tea@1\",\n>>>>>>> b", 1))
	torn.do(exitRefused, "install").says("skillreg-lock.json:23:", "tea@1 in different ways", "git checkout --ours")

	windows := newWorkspace(admin)
	windows.git("clone", "-q", "-c", "core.symlinks=false", "-c", "core.autocrlf=true", w.dir, ".")
	windows.put(".agents/skills/tea/notes.txt", "Mine.")
	windows.do(exitConflict, "install").says("ledger@1: unchanged", "tea has been edited (notes.txt added)")
	windows.holds(forClaude, "One.")

	w.put(".agents/skills/ledger/node_modules/x/i.js", "1")
	w.put(".agents/skills/ledger/.venv/pyvenv.cfg", "home = /usr")
	w.link(".agents/skills/ledger/.venv/bin/python", "/usr/bin/python3")
	server.Publish(t, "default", "ledger", ledgerHint, "Two.", skill.File{Path: "a.md", Content: []byte("a")})
	w.do(0, "update").says("ledger@2: updated")
	w.holds(".agents/skills/ledger/node_modules/x/i.js", "1")
	w.put(".agents/skills/ledger/.env", "KEY=mine")
	rt.Call(0, os.Remove(filepath.Join(w.dir, ".agents/skills/ledger/a.md"))).OK(t)
	w.do(exitConflict, "uninstall", "ledger").says("(.env added, a.md removed)")
}

func TestARecallHoldsWhateverElseGoesWrong(t *testing.T) {
	server, admin := newLedger(t)
	admin.ok("set", "put", "prod", "ledger")
	admin.ok("set", "put", "old", "tea")
	committed, orphaned, byHand := newWorkspace(admin), newWorkspace(admin), newWorkspace(admin)
	committed.git("init", "-qb", "main")
	committed.do(0, "sync", "prod")
	committed.git("add", "-A")
	committed.git("commit", "-qm", "skills")
	orphaned.do(0, "sync", "prod")
	orphaned.do(0, "sync", "old")
	byHand.do(0, "install", "ledger@1")
	admin.ok("set", "delete", "old")
	admin.ok("quarantine", "ledger@1", "--reason", "Leaks.")

	orphaned.leavesAlone(exitFailed, "sync", "--check").says("would be recalled")
	orphaned.do(exitNotFound, "sync").says("recalled (moved to", `no set "old"`, "--unsubscribe")
	orphaned.lacks(forAgents, forClaude)
	orphaned.holds(".agents/skills/tea/SKILL.md", "One.")
	orphaned.do(0, "sync", "old", "--unsubscribe").says("tea@1: removed")

	// Only the lock file is committed, so git brings the skill back, here and in a clone.
	committed.do(0, "sync")
	committed.git("commit", "-qm", "lock", lockFile)
	for _, command := range []string{"sync", "update", "install"} {
		clone := newWorkspace(admin)
		clone.git("clone", "-q", committed.dir, ".")
		committed.git("checkout", ".")
		for _, w := range []workspace{committed, clone} {
			w.do(0, command).says("recalled (moved to", "Leaks.")
			w.lacks(forAgents, forClaude)
		}
	}

	byHand.do(0, "sync").says("moved to")
	byHand.leavesAlone(0, "sync", "--check").says("not installed").omits("would be")
	byHand.put(forAgents, "My own.")
	byHand.do(0, "sync").omits("moved to")
	byHand.holds(forAgents, "My own.")

	server.Namespace(t, "vault")
	server.Publish(t, "vault", "keys", ledgerHint, "One.")
	byHand.do(0, "install", "-n", "vault", "keys")
	admin.ok("namespace", "create", "elsewhere")
	byHand.put(lockFile, strings.ReplaceAll(byHand.read(lockFile), `"vault"`, `"elsewhere"`))
	byHand.do(exitConflict, "install").says("could not check for a recall of keys")
}

func TestWorkBesideAToolsFolderIsKept(t *testing.T) {
	server, admin := newLedger(t)
	w := newWorkspace(admin)
	w.do(0, "install", "ledger")
	w.put(".agents/skills/ledger/work/node_modules/i.js", "1")
	server.Publish(t, "default", "ledger", ledgerHint, "Two.")
	w.do(0, "update")
	w.holds(".agents/skills/ledger/work/node_modules/i.js", "1")
	w.put(".agents/skills/ledger/env/pyvenv.cfg", "home = /usr")
	w.put(".agents/skills/ledger/env/notes.txt", "Mine.")
	w.do(exitConflict, "uninstall", "ledger").says("env/notes.txt added")
	rt.Call(0, os.Remove(filepath.Join(w.dir, ".agents/skills/ledger/env/notes.txt"))).OK(t)
	w.do(0, "uninstall", "ledger").says("deleted what other tools had made in its folder: env, work/node_modules")
}
