package cli

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

// workspace is a project's folder, and a user who runs skillctl in it.
type workspace struct {
	user
	dir string
}

func newWorkspace(u user) workspace { return workspace{u, u.t.TempDir()} }

func (w workspace) do(code int, args ...string) output {
	w.t.Helper()
	return w.exits(code, append(args, "--dir", w.dir)...)
}

func (w workspace) read(path string) string {
	content, _ := os.ReadFile(filepath.Join(w.dir, path))
	return string(content)
}

func (w workspace) holds(path, want string) {
	w.t.Helper()
	if got := w.read(path); !strings.Contains(got, want) {
		w.t.Errorf("%s holds %q, want %q in it", path, got, want)
	}
}

func (w workspace) lacks(paths ...string) {
	w.t.Helper()
	for _, path := range paths {
		if _, err := os.Lstat(filepath.Join(w.dir, path)); err == nil {
			w.t.Errorf("%s exists", path)
		}
	}
}

func (w workspace) put(path, content string) { writeTree(w.t, w.dir, map[string]string{path: content}) }

func (w workspace) link(path, target string) {
	w.t.Helper()
	at := filepath.Join(w.dir, path)
	if err := os.MkdirAll(filepath.Dir(at), 0o755); err != nil {
		w.t.Fatal(err)
	}
	if err := os.Symlink(target, at); err != nil {
		w.t.Fatal(err)
	}
}

const (
	lockFile   = "skillreg-lock.json"
	forAgents  = ".agents/skills/ledger/SKILL.md"
	forClaude  = ".claude/skills/ledger/SKILL.md"
	ledgerHint = "Reconciles the ledger."
)

func TestInstallUpdateRestoreUninstall(t *testing.T) {
	t.Parallel()
	server := registrytest.New(t, registrytest.KeywordsOnly)
	server.Namespace(t, "team")
	admin := signIn(t, server.URL(), server.AdminToken, "team")
	reader := signIn(t, server.URL(), server.Token(t, "dev", "team", skill.Reader), "team")
	server.Publish(t, "team", "ledger", ledgerHint, "One.",
		skill.File{Path: "scripts/run.sh", Content: []byte("#!/bin/sh\n"), Executable: true})
	admin.ok("tag", "ledger@1", "stable")

	mine, tagged, clone := newWorkspace(reader), newWorkspace(reader), newWorkspace(reader)
	mine.do(exitNotFound, "install").says("there is no")
	mine.do(exitNotFound, "install", "ledger", "absent").says("ledger@1: installed", "absent:")
	mine.holds(forClaude, "One.")
	if info, err := os.Stat(filepath.Join(mine.dir, ".agents/skills/ledger/scripts/run.sh")); err != nil || info.Mode()&0o100 == 0 {
		t.Errorf("the script is not executable: %v", err)
	}
	tagged.do(0, "install", "ledger@stable", "--agent", "codex")
	tagged.lacks(".claude")

	server.Publish(t, "team", "ledger", ledgerHint, "Two.")
	clone.put(lockFile, mine.read(lockFile))
	clone.do(0, "install").says("ledger@1: installed")
	clone.holds(forClaude, "One.")
	tagged.do(0, "update").says("ledger@1: unchanged")
	mine.put(".agents/skills/ledger/scripts/__pycache__/x.pyc", "left by a run")
	mine.put(forAgents, strings.ReplaceAll(mine.read(forAgents), "\n", "\r\n"))
	mine.do(0, "update").says("ledger@2: updated")
	mine.lacks(".agents/skills/ledger/scripts")

	// A pull moves the lock file on, and the old revision is not taken for an edit.
	clone.put(lockFile, mine.read(lockFile))
	clone.do(0, "install").says("ledger@2: updated")
	admin.ok("tag", "ledger@2", "stable")
	admin.ok("deprecate", "ledger", "--reason", "Moved.")
	tagged.do(0, "update", "ledger").says("ledger@2: updated", "deprecated", "Moved.")
	tagged.lacks(".claude")

	admin.ok("quarantine", "ledger@2", "--reason", "Leaks.")
	tagged.do(exitConflict, "update").says("quarantined")
	fresh := newWorkspace(reader)
	fresh.put(lockFile, mine.read(lockFile))
	fresh.do(exitConflict, "install").says("quarantined")
	mine.do(0, "update").says("ledger@2: recalled", "ledger@1: installed")
	clone.put(lockFile, mine.read(lockFile))
	clone.do(0, "install").says("ledger: recalled", "ledger@1: installed")

	mine.put(".git/HEAD", "")
	mine.put("src/main.go", "")
	reader.ok("uninstall", "ledger", "--dir", filepath.Join(mine.dir, "src")).says("removed")
	mine.lacks(".agents/skills/ledger", ".claude/skills/ledger", "src/.agents")
	mine.do(exitNotFound, "uninstall", "ledger")
	clone.put(lockFile, mine.read(lockFile))
	clone.do(0, "install").says("no longer in the lock file")
	clone.do(0, "uninstall", "ledger")
	clone.lacks(".agents/skills/ledger", ".claude/skills/ledger")
}

func TestRestoreFollowsAnExecutableBit(t *testing.T) {
	t.Parallel()
	server := registrytest.New(t, registrytest.KeywordsOnly)
	before, after := newWorkspace(adminOf(t, server)), newWorkspace(adminOf(t, server))
	for _, w := range []workspace{before, after} {
		server.Publish(t, "default", "ledger", ledgerHint, "Do.",
			skill.File{Path: "run.sh", Content: []byte("true"), Executable: w.dir == after.dir})
		w.do(0, "install", "ledger")
	}
	before.put(lockFile, after.read(lockFile))
	before.do(0, "install").says("ledger@2: updated")
	before.do(0, "install").says("ledger@2: unchanged")
}

func TestInstallLosesNoWork(t *testing.T) {
	t.Parallel()
	server := registrytest.New(t, registrytest.KeywordsOnly)
	admin := adminOf(t, server)
	server.Publish(t, "default", "ledger", ledgerHint, "One.")
	edits := map[string]workspace{forAgents: newWorkspace(admin), ".agents/skills/ledger/notes/mine.md": newWorkspace(admin)}
	for _, w := range edits {
		w.do(0, "install", "ledger")
	}
	locked := edits[forAgents].read(lockFile)
	server.Publish(t, "default", "ledger", ledgerHint, "Two.")

	for path, w := range edits {
		w.put(path, "Mine.")
		for _, command := range [][]string{{"update"}, {"install"}, {"install", "ledger"}, {"uninstall", "ledger"}} {
			w.do(exitConflict, command...).says("has been edited")
		}
		w.holds(path, "Mine.")
		w.holds(lockFile, locked)
	}
	for _, path := range []string{forAgents, forClaude, ".claude/skills/ledger"} {
		w := newWorkspace(admin)
		w.put(path, "Mine.")
		w.do(exitConflict, "install", "ledger").says("did not install it")
		w.holds(path, "Mine.")
		w.lacks(lockFile)
	}

	t.Run("lock files and links from a clone", func(t *testing.T) {
		admin := adminOf(t, server)
		for lock, want := range map[string]struct {
			code int
			says string
		}{
			strings.ReplaceAll(locked, `"ledger"`, `"../../ledger"`):     {exitRefused, "not one that skillctl wrote"},
			strings.ReplaceAll(locked, `"revision": 1`, `"revision": 2`): {exitConflict, "have digest"},
			"<<<<<<< HEAD\n" + locked:                                    {exitRefused, "json:1: a merge left a conflict"},
			locked + "}":                                                 {exitRefused, "json:14 is damaged"},
			strings.ReplaceAll(locked, `"version": 1`, `"version": 3`):   {exitRefused, "version 3"},
		} {
			w := newWorkspace(admin)
			w.put(lockFile, lock)
			w.do(want.code, "install").says(want.says)
			w.lacks(".agents/skills/ledger")
		}
		moved := newWorkspace(admin)
		moved.put(lockFile, strings.ReplaceAll(locked, server.URL(), "https://skills.example.com"))
		moved.do(0, "install")
		moved.do(exitConflict, "update").says("it came from")

		for _, path := range []string{".agents", ".agents/skills", ".claude/skills", ".agents/skills/ledger"} {
			w, outside := newWorkspace(admin), t.TempDir()
			w.link(path, outside)
			w.do(exitConflict, "install", "ledger")
			if written, _ := os.ReadDir(outside); len(written) > 0 {
				t.Errorf("a link at %s led to %v outside the project", path, written)
			}
		}
		joined := newWorkspace(admin)
		joined.link(".claude/skills", "../.agents/skills")
		joined.do(0, "install", "ledger")
		joined.holds(forClaude, "Two.")
		joined.do(0, "uninstall", "ledger")
	})
}

func TestInstallMakesOddFilesUsable(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly))
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+skillMD("wide", "Do."))))
	own := "---\nname: own-keys\ndescription: Ships.\ndisable-model-invocation: true\n---\nDo.\n"
	var installs sync.WaitGroup
	w := newWorkspace(admin)
	for name, text := range map[string]string{
		"wide": string(wide), "marked": "\uFEFF" + skillMD("marked", "Do."), "two-words": skillMD("Two Words", "Do."), "own-keys": own,
		"nameless":  "---\ndescription: Ships.\n---\nDo.\n",
		"versioned": "---\nname: versioned\nversion: 2\ndescription: Use when: shipping\n---\nDo.\n",
	} {
		admin.ok("publish", "--name", name, writeTree(t, filepath.Join(t.TempDir(), name), map[string]string{"SKILL.md": text}))
		installs.Go(func() { w.run("install", name, "--dir", w.dir) })
	}
	installs.Wait() // Runs at once must not lose each other's entries.

	clone := newWorkspace(admin)
	clone.put(lockFile, w.read(lockFile))
	clone.do(0, "install").says("portable copy")
	for _, name := range []string{"wide", "marked", "two-words", "nameless", "versioned"} {
		if got := clone.read(".agents/skills/" + name + "/SKILL.md"); !strings.HasPrefix(got, "---\nname: \""+name+"\"\n") {
			t.Errorf("%s was installed as %q", name, got)
		}
	}
	clone.holds(".agents/skills/own-keys/SKILL.md", own)
	clone.do(0, "update").omits("updated")
}

func TestInstallForTheUser(t *testing.T) {
	server := registrytest.New(t, registrytest.KeywordsOnly)
	server.Publish(t, "default", "ledger", ledgerHint, "One.")
	home, dotfiles := newWorkspace(adminOf(t, server)), t.TempDir()
	home.link(".agents", dotfiles)
	t.Setenv("HOME", home.dir)
	t.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(home.dir, "claude"))
	home.ok("install", "ledger", "--global")
	home.holds(forAgents, "One.")
	home.holds("claude/skills/ledger/SKILL.md", "One.")
	home.holds(".agents/"+lockFile, `"revision": 1`)
	home.ok("uninstall", "ledger", "-g")
	home.lacks(".agents/skills/ledger", "claude/skills/ledger")
}

func TestInstallKeepsAManualSkillManual(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly))
	w := newWorkspace(admin)
	const rest = "description: Ships.\ndisable-model-invocation: true\n---\nDo.\n"
	for name, text := range map[string]string{
		"hinted": "---\nname: hinted\nargument-hint: [env] [version]\n" + rest, "deploy-prod": "---\nname: Deploy Prod\n" + rest,
	} {
		admin.ok("publish", writeTree(t, filepath.Join(t.TempDir(), name), map[string]string{"SKILL.md": text}))
		w.do(0, "install", name).says("strict agents may skip it")
		w.holds(".claude/skills/"+name+"/SKILL.md", text)
	}
	admin.ok("publish", writeTree(t, t.TempDir(), map[string]string{"SKILL.md": "\uFEFF---\nname: marked\n" + rest}))
	w.do(0, "install", "marked").says("will not obey", "disable-model-invocation")
}

func TestInstallAddsAgents(t *testing.T) {
	t.Parallel()
	server := registrytest.New(t, registrytest.KeywordsOnly)
	server.Publish(t, "default", "ledger", ledgerHint, "One.")
	some, all := newWorkspace(adminOf(t, server)), newWorkspace(adminOf(t, server))
	some.do(0, "install", "ledger", "--agent", "claude-code")
	some.do(0, "install", "ledger", "--agent", "codex").says("updated")
	some.holds(forClaude, "One.")
	some.holds(lockFile, "codex")
	all.do(0, "install", "ledger")
	all.do(0, "install", "ledger", "--agent", "codex").says("unchanged")
	all.holds(forClaude, "One.")
}
