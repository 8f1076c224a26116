package cli

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/ingest/repo/git"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

type repository struct {
	t   *testing.T
	dir string
}

func newRepository(t *testing.T) repository {
	r := repository{t, filepath.Join(t.TempDir(), "catalogue")}
	writeTree(t, r.dir, map[string]string{"README.md": "Skills."})
	r.git("init", "--initial-branch=main")
	return r
}

func (r repository) git(args ...string) string {
	r.t.Helper()
	settings := []string{
		"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false", "-c", "tag.gpgSign=false",
	}
	out, err := git.Run(r.t.Context(), r.dir, append(settings, args...)...)
	if err != nil {
		r.t.Fatalf("git %q: %v", args, err)
	}
	return out
}

func (r repository) commit(files map[string]string) string {
	writeTree(r.t, r.dir, files)
	r.git("add", "--all")
	r.git("commit", "--message=Change")
	return r.git("rev-parse", "HEAD")
}

func TestImportFromGit(t *testing.T) {
	t.Parallel()
	admin, repo := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly)), newRepository(t)
	url := "file://" + repo.dir
	settle := map[string]string{"SKILL.md": skillMD("settle", "One."), "scripts/run.sh": "#!/bin/sh\n"}
	writeTree(t, repo.dir+"/skills/settle", settle)
	first := repo.commit(map[string]string{
		".gitattributes":         "* text eol=crlf\n",
		"skills/refund/SKILL.md": skillMD("refund", "One."), "skills/.copies/refund/SKILL.md": skillMD("refund", "One."),
		"drafts/broken/SKILL.md": "No frontmatter.",
	})
	repo.git("tag", "--message=First", "v1")
	repo.commit(map[string]string{"skills/settle/SKILL.md": skillMD("settle", "Two.")})

	admin.ok("import", url, "--path", "skills", "--dry-run").says("2 published", "dry run")
	admin.ok("list").says("Nothing found")
	admin.ok("import", url, "--path", "skills", "--ref", first[:8]).says("published skills/settle: settle@1", "a copy of skills/refund")
	admin.ok("info", "settle@1").says("repository: "+url, "commit: "+first, "path: skills/settle")
	pulled := t.TempDir()
	admin.ok("pull", "settle", pulled)
	wantTree(t, pulled, settle)

	log := admin.ok("audit").stdout
	for _, ref := range []string{first, "v1"} {
		admin.ok("import", url, "--path", "skills", "--ref", ref).says("3 skills: 2 unchanged, 1 duplicate.")
	}
	if again := admin.ok("audit").stdout; again != log {
		t.Errorf("a second import changed the audit log:\n%s", again)
	}

	admin.ok("import", url, "--path", "skills").says("settle@2", "1 published, 1 unchanged")
	admin.ok("import", url, "--path", "skills", "--ref", "v1").says("restored skills/settle: settle@1")
	admin.ok("import", url, "--path", "skills", "--ref", "main").says("restored skills/settle: settle@2")
	admin.ok("rollback", "settle")
	admin.ok("delete", "refund")
	admin.ok("import", url, "--path", "skills").says("2 unchanged")
	admin.ok("list").says("settle 1 active").omits("refund")

	report := decoded[importReport](admin.exits(exitRefused, "import", url, "--json"))
	if broken := report.Skills[0]; broken.Outcome != refused || !strings.Contains(broken.Error, "SKILL.md:1:") ||
		report.Counts[unchanged] != 2 {
		t.Errorf("report = %+v", report)
	}
	admin.exits(exitFailed, "import", url, "--ref", "absent").says("absent")
	admin.exits(exitFailed, "import", url, "--ref", "abcdef12").says("no commit abcdef12")
	admin.exits(exitRefused, "import", url, "--path", "../..").says("no folder")
	admin.exits(exitNotFound, "import", repo.dir+"/absent")
}

func TestPrune(t *testing.T) {
	t.Parallel()
	server := registrytest.New(t, registrytest.KeywordsOnly)
	admin, repo := adminOf(t, server), newRepository(t)
	skills := repo.dir + "/skills"
	refund := map[string]string{"skills/refund/SKILL.md": skillMD("refund", "One.")}
	repo.commit(refund)
	repo.commit(map[string]string{"skills/settle/SKILL.md": skillMD("settle", "One.")})
	admin.ok("publish", skillFolder(t, "by-hand", "One."))
	admin.ok("import", "file://"+repo.dir, "--path", "skills")

	// From here on the source is a checkout's folder, which is the same source.
	if err := os.RemoveAll(skills + "/refund"); err != nil {
		t.Fatal(err)
	}
	admin.ok("import", skills, "--prune", "--dry-run").says("deprecated refund")
	writeTree(t, skills, map[string]string{"settle/SKILL.md": "Broken."})
	admin.exits(exitRefused, "import", skills, "--prune").says("nothing was pruned")
	admin.exits(exitRefused, "import", t.TempDir(), "--prune").says("no SKILL.md")
	admin.ok("list", "--state", "deprecated").says("Nothing found")

	writeTree(t, skills, map[string]string{"settle/SKILL.md": skillMD("settle", "Uncommitted.")})
	admin.ok("import", skills, "--prune").says("1 published, 1 deprecated.")
	admin.ok("info", "settle@2").says("path: skills/settle").omits("commit:")
	admin.ok("list").says("by-hand 1 active", "refund 1 deprecated", "settle 2 active")

	repo.commit(refund)
	admin.ok("import", skills, "--prune").says("1 restored, 1 unchanged, 0 deprecated.")
	admin.ok("list").says("refund 1 active")

	reader := signIn(t, server.URL(), server.Token(t, "app", "default", "reader"), "default")
	reader.exits(exitDenied, "import", skills, "--prune", "--jobs", "1").says("1 failed, 1 skipped")
}

func TestImportKeepsCredentialsToItself(t *testing.T) {
	t.Parallel()
	admin, repo := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly)), newRepository(t)
	repo.commit(map[string]string{"settle/SKILL.md": skillMD("settle", "One.")})
	host := httptest.NewServer(http.NotFoundHandler())
	defer host.Close()
	remote := strings.Replace(host.URL, "//", "//someone:open-sesame@", 1) + "/skills.git?key=let-me-in"
	admin.exits(exitFailed, "import", remote).says("fetch "+host.URL+"/skills.git").omits("open-sesame", "let-me-in")

	repo.git("remote", "add", "origin", remote)
	admin.ok("import", repo.dir, "--json").omits("open-sesame", "let-me-in")
	admin.ok("info", "settle@1").says("repository: " + host.URL + "/skills.git commit:")
}

func TestImportLeavesOutWhatGitIgnores(t *testing.T) {
	t.Parallel()
	admin, repo := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly)), newRepository(t)
	commit := repo.commit(map[string]string{
		".gitignore": ".env\nbuilt/\n", "skills/settle/SKILL.md": skillMD("settle", "One."), "skills/settle/.env": "KEY=1",
		"built/one/SKILL.md": skillMD("one", "One."), "built/deep/two/SKILL.md": skillMD("two", "One."),
	})
	admin.ok("import", repo.dir).says("left out skills/settle/.env", "left out built", "1 skill: 1 published")
	admin.ok("info", "settle@1").says("commit: " + commit)
	admin.ok("import", repo.dir, "--path", "built/one").says("one@1").omits("left out")
	admin.ok("info", "one@1").omits("commit:")
	admin.ok("import", repo.dir+"/built/deep").says("two@1")
	admin.ok("import", repo.dir+"/built").says("2 skills")

	writeTree(t, repo.dir, map[string]string{"skills/fresh/SKILL.md": skillMD("fresh", "One."), "skills/fresh/.env": "KEY=1"})
	admin.ok("import", repo.dir+"/skills/fresh").says("left out .env")
	admin.ok("import", repo.dir+"/skills").says("left out skills/fresh/.env")
	for _, name := range []string{"settle", "fresh"} {
		pulled := t.TempDir()
		admin.ok("pull", name, pulled)
		wantTree(t, pulled, map[string]string{"SKILL.md": skillMD(name, "One.")})
	}
}

func TestEveryWayInLeavesOutWhatGitIgnores(t *testing.T) {
	t.Parallel()
	// The folder to import is no checkout itself, but holds one.
	repo := newRepository(t)
	repo.commit(map[string]string{".gitignore": "*.local\n", "settle/SKILL.md": skillMD("settle", "One."), "settle/keys.local": "KEY=1"})
	parent, folder := filepath.Dir(repo.dir), filepath.Join(repo.dir, "settle")
	admin := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly, func(c *daemon.Config) { c.Import = parent }))
	admin.ok("show", "settle").omits("keys.local")

	note := "left out " + filepath.Join(folder, "keys.local")
	admin.ok("publish", folder).says(note, "settle@1 has these files already")
	admin.ok("validate", "--strict", folder).says(note, "(1 file)")
	admin.ok("validate", "--strict", parent).says(note, "(1 file)")
	admin.ok("import", parent).says("left out catalogue/settle/keys.local", "1 unchanged")

	writeTree(t, repo.dir, map[string]string{".git/config": "[damaged"})
	admin.ok("validate", folder).says("git cannot say what it ignores", "(2 files)")
}

func TestImportSendsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	server := registrytest.New(t, registrytest.KeywordsOnly)
	var uploads atomic.Int32
	forward := httputil.NewSingleHostReverseProxy(registrytest.Call(url.Parse(server.URL())).OK(t))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ":publish") || strings.HasSuffix(r.URL.Path, ":upload") {
			uploads.Add(1)
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	admin := signIn(t, proxy.URL, server.AdminToken, "default")
	dir := writeTree(t, t.TempDir(), map[string]string{
		"a/SKILL.md": skillMD("a", "See [the form](missing.md)."), "b/SKILL.md": skillMD("b", "One."), "c/SKILL.md": skillMD("c", "One."),
	})
	admin.ok("import", dir).says("3 published")
	writeTree(t, dir, map[string]string{"b/SKILL.md": skillMD("b", "Two.")})
	admin.ok("edit", "c", "--state", "disabled")
	uploads.Store(0)
	admin.ok("import", dir, "--verbose").says("1 published", "2 unchanged", "missing.md")
	if got := uploads.Load(); got != 2 {
		t.Errorf("%d skills were sent, want 2", got)
	}
}
