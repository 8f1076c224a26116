package gitdoor_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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

func TestAQuietCloneIsQuiet(t *testing.T) {
	tm := rt.NewTeam(t)
	var files []skill.File
	for i := range 120 { // Git shows its progress from 100 objects on.
		files = append(files, skill.File{Path: fmt.Sprintf("references/%d.md", i), Content: fmt.Append(nil, i)})
	}
	tm.Publish(t, "team", "tea", "d", "i", files...)
	release(t, tm, "one")
	if out := (folder{t, t.TempDir()}).git("clone", "-q", urlOf(tm.Server, tm.AdminToken, "team.prod")); out != "" {
		t.Errorf("git clone -q printed %.200q", out)
	}
}

// The real git always asks for multi_ack_detailed, so these requests are written out.
func TestCommonCommitsAreAcknowledgedAsTheClientAsks(t *testing.T) {
	tm := rt.NewTeam(t)
	for _, edition := range []string{"one", "two", "three"} {
		release(t, tm, edition)
	}
	ids := strings.Fields(clone(t, urlOf(tm.Server, tm.AdminToken, "team.prod")).git("rev-list", "--reverse", "HEAD"))
	spell := strings.NewReplacer("#1", ids[0], "#2", ids[1], "#3", ids[2], "#other", strings.Repeat("7", 40))
	packets := func(script string) (encoded string) {
		for line := range strings.SplitSeq(spell.Replace(script), "; ") {
			if line != "0000" && line != "PACK" {
				line = fmt.Sprintf("%04x%s\n", len(line)+5, line)
			}
			encoded += line
		}
		return encoded
	}
	for request, want := range map[string]string{
		"want #3; 0000; have #other; have #2; have #1; 0000":       "ACK #2",
		"want #3; 0000; have #2; have #1; done":                    "ACK #2; PACK",
		"want #3; 0000; have #other; 0000":                         "NAK",
		"want #3; 0000; have #other; done":                         "NAK; PACK",
		"want #3; 0000; have #3; done":                             "ACK #3; PACK",
		"want #3 multi_ack_detailed; 0000; have #2; have #1; 0000": "ACK #2 common; ACK #1 common; NAK",
		"want #3 multi_ack_detailed; 0000; have #2; done":          "ACK #2 common; ACK #2; PACK",
	} {
		reply := tm.HTTP(t, "POST", "/git/team.prod.git/git-upload-pack", tm.AdminToken, packets(request))
		if got, _, _ := strings.Cut(reply.Body, "\x00"); got != packets(want) {
			t.Errorf("%s: got %q, want %s", request, got, want)
		}
	}
}

func TestAHistoryOfManyChangesStartsAfreshAndNeverStops(t *testing.T) {
	const members = 250 // So 80 versions that change them all make 20,000 changes.
	tm := rt.NewTeam(t, rt.KeywordsOnly)
	names := []string{"notes"}
	for i := range members - 1 {
		names = append(names, fmt.Sprint("notes-", i))
	}
	for _, edition := range []string{"odd", "even"} {
		for _, name := range names {
			tm.Publish(t, "team", name, "d", edition)
		}
	}
	version := 0
	reach := func(last int) {
		for ; version < last; version++ {
			rule := &pb.SetRule{}
			for _, name := range names {
				rule.Refs = append(rule.Refs, fmt.Sprint(name, "@", 1+version%2))
			}
			rt.Call(tm.Client.PutSet(tm.AsAdmin, &pb.PutSetRequest{Namespace: "team", Name: "prod", Rule: rule})).OK(t)
		}
	}
	url := urlOf(tm.Server, tm.AdminToken, "team.prod")
	reach(1)
	f := clone(t, url)
	reach(81)
	f.git("pull", "--ff-only")
	f.has(81, "odd")

	reach(82)
	f.git("fetch")
	f.git("reset", "--hard", "origin/main")
	f.has(1, "even")
	reach(83)
	f.git("pull", "--ff-only")
	f.has(2, "odd")
	clone(t, urlOf(tm.Replica(t), tm.AdminToken, "team.prod@81")).has(81, "odd")

	tm.SetStatus(tm.AsAdmin, "1", "quarantined").OK(t)
	if out, err := f.try("pull", "--ff-only"); err == nil {
		t.Errorf("a recall was a fast-forward, so the history still has its files: %s", out)
	}
	f.git("reset", "--hard", "origin/main")
	if files := strings.Fields(f.git("ls-files", "skills")); len(files) != members-1 || slices.Contains(files, "skills/notes/SKILL.md") {
		t.Errorf("after a recall, the clone has %d skills", len(files))
	}
}
