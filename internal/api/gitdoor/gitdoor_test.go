package gitdoor_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// folder is where a user runs the real git.
type folder struct {
	t   *testing.T
	dir string
}

func (f folder) try(args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-c", "transfer.fsckObjects=true", "-c", "core.autocrlf=true"}, args...)...)
	cmd.Dir, cmd.Env = f.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.dir, "GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (f folder) git(args ...string) string {
	f.t.Helper()
	out, err := f.try(args...)
	if err != nil {
		f.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return out
}

func (f folder) has(commits int, edition string) {
	f.t.Helper()
	f.git("fsck", "--strict")
	content := string(rt.Call(os.ReadFile(filepath.Join(f.dir, "skills/notes/SKILL.md"))).OK(f.t))
	if got := f.git("rev-list", "--count", "HEAD"); got != fmt.Sprint(commits) || !strings.HasSuffix(content, "\n"+edition+"\n") {
		f.t.Errorf("the clone has %s commits and %q, want %d and %q", got, content, commits, edition)
	}
}

func clone(t *testing.T, url string, flags ...string) folder {
	t.Helper()
	f := folder{t, t.TempDir()}
	f.git(append([]string{"clone", url, "."}, flags...)...)
	return f
}

func urlOf(s *rt.Server, token, scope string) string {
	return strings.Replace(s.URL(), "://", "://anyone:"+token+"@", 1) + "/git/" + scope + ".git"
}

func release(t *testing.T, tm *rt.Team, edition string) {
	tm.PublishNotes(tm.AsAdmin, edition)
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
}

func TestClonesAndUpdates(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Publish(t, "team", "notes-2", "d", "i",
		skill.File{Path: "scripts/run.sh", Content: []byte("#!/bin/sh\n"), Executable: true}, skill.File{Path: "scripts.md"},
		skill.File{Path: "assets/big.bin", Content: make([]byte, 300_000)},
		skill.File{Path: "références/é.md", Content: []byte("a\r\nb\n")},
		skill.File{Path: "a/.gitattributes", Content: []byte("* filter=lfs")},
		skill.File{Path: "GIT~1/config"}, skill.File{Path: ".gitignore"})
	release(t, tm, "one")
	release(t, tm, "two")
	token := tm.Token(t, "dev", "team", skill.Reader)
	url := urlOf(tm.Server, token, "team.prod")
	whole, shallow, pinned := clone(t, url), clone(t, url, "--depth=1"), clone(t, urlOf(tm.Server, token, "team.prod@1"))
	whole.has(2, "two")
	shallow.has(1, "two")
	pinned.has(1, "one")
	files := whole.git("ls-files", "--stage")
	if !strings.Contains(files, ".gitignore") || strings.Count(files, "100755") != 1 || strings.Contains(files, "a/.git") {
		t.Errorf("the files are\n%s", files)
	}
	omitted := whole.git("show", "HEAD:OMITTED.txt")
	if !strings.Contains(omitted, "a/.gitattributes") || !strings.Contains(omitted, "GIT~1/config") {
		t.Errorf("OMITTED.txt says %s", omitted)
	}

	release(t, tm, "three")
	release(t, tm, "four")
	whole.git("remote", "set-url", "origin", urlOf(tm.Replica(t), token, "team.prod"))
	whole.git("pull", "--ff-only")
	whole.has(4, "four")
	shallow.git("pull", "--ff-only")
	shallow.has(3, "four")
	release(t, tm, "five")
	shallow.git("fetch", "--depth=1")
	shallow.git("reset", "--hard", "origin/main")
	shallow.has(1, "five")
	shallow.git("fetch", "--unshallow")
	shallow.has(5, "five")
	// Many commits of a clone's own take several rounds, and a compressed request.
	for i := range 80 {
		whole.git("-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", fmt.Sprint(i))
	}
	if whole.git("fetch"); whole.git("rev-parse", "origin/main") != shallow.git("rev-parse", "HEAD") {
		t.Error("two replicas give different commits")
	}
	if out, err := whole.try("push"); err == nil || !strings.Contains(out, "changed with skillctl set") {
		t.Errorf("a push: %v %s", err, out)
	}

	withdrawn := whole.git("rev-parse", "origin/main~3")
	tm.SetStatus(tm.AsAdmin, "2", "quarantined").OK(t)
	fresh := clone(t, url)
	fresh.has(5, "five")
	all := fresh.git("cat-file", "--batch-all-objects", "--batch")
	if strings.Contains(all, "\ntwo\n") || !strings.Contains(all, "\nthree\n") {
		t.Error("the history has the withdrawn revision, or lacks another")
	}
	if out, err := fresh.try("fetch", "origin", withdrawn); err == nil {
		t.Errorf("an old commit can be had by its ID: %s", out)
	}
	shallow.git("fetch")
	shallow.git("reset", "--hard", "origin/main")
	shallow.has(5, "five")
}

func TestHistoryIsBoundedAndPrivate(t *testing.T) {
	tm := rt.NewTeam(t)
	tm.Namespace(t, "vault")
	tm.Publish(t, "vault", "classified", "d", "i")
	rt.Call(tm.Client.UpdateNamespace(tm.AsAdmin, &pb.UpdateNamespaceRequest{
		Namespace: "team", Includes: &pb.Names{Names: []string{"vault"}},
	})).OK(t)
	for i := range 102 {
		release(t, tm, fmt.Sprint(i+1))
	}
	for token, sees := range map[string]bool{tm.AdminToken: true, tm.Token(t, "dev", "team", skill.Reader): false} {
		f := clone(t, urlOf(tm.Server, token, "team.prod"))
		f.has(2, "102")
		if _, err := os.Stat(filepath.Join(f.dir, "skills/classified")); errors.Is(err, os.ErrNotExist) == sees {
			t.Errorf("a caller who should see the included skill (%t) gets %v", sees, err)
		}
	}
	for url, want := range map[string]string{
		tm.URL() + "/git/team.prod.git": "could not read Username", urlOf(tm.Server, "wrong", "team.prod"): "Authentication failed",
		urlOf(tm.Server, tm.AdminToken, "team"): "only a set", urlOf(tm.Server, tm.AdminToken, "team.prdo"): "has no set",
	} {
		if out, err := (folder{t, t.TempDir()}).try("ls-remote", url); err == nil || !strings.Contains(out, want) {
			t.Errorf("want %q, got %v %s", want, err, out)
		}
	}
}

// One revision has other files under each of its skill's names, whichever a replica reads first.
func TestARenamedSkillHasItsNewNameInGit(t *testing.T) {
	tm := rt.NewTeam(t)
	release(t, tm, "one")
	f := clone(t, urlOf(tm.Server, tm.AdminToken, "team.prod"))
	rt.Call(tm.Client.RenameSkill(tm.AsAdmin, &pb.RenameSkillRequest{Namespace: "team", Name: "notes", NewName: "minutes"})).OK(t)
	rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: &pb.SetRule{All: true}})).OK(t)
	f.git("pull", "--ff-only")
	if file := f.git("show", "HEAD:skills/minutes/SKILL.md"); !strings.Contains(file, `name: "minutes"`) {
		t.Errorf("the new folder has %s", file)
	}
	other := clone(t, urlOf(tm.Replica(t), tm.AdminToken, "team.prod"))
	if here, there := f.git("rev-parse", "HEAD"), other.git("rev-parse", "HEAD"); here != there {
		t.Errorf("one replica has commit %s, and another %s", here, there)
	}
}
