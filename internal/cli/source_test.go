package cli

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestSourcesReviewsAndWebhooks(t *testing.T) {
	t.Parallel()
	repo, hook := rt.NewRepository(t), rt.NewReceiver(t)
	server := rt.New(t, rt.KeywordsOnly, rt.Allow("file://"+repo.Dir, hook.URL))
	admin := adminOf(t, server)
	admin.ok("publish", skillFolder(t, "taken", "Ours."))
	admin.ok("namespace", "edit", "default", "--require-review", "--allow-license", "NONE").says("allowed licences: NONE")
	hook.Secret.Store(new(strings.TrimSpace(admin.ok("webhook", "add", hook.URL, "--event", "source.sync").stdout)))
	repo.Commit(map[string]string{
		"p/.claude-plugin/plugin.json": `{"name": "p"}`, "p/tea/SKILL.md": rt.SkillMD("tea", "First p:water, at https://tap.example.com."),
		"p/water/SKILL.md": rt.SkillMD("water", "Boil."), "p/taken/SKILL.md": rt.SkillMD("taken", "Theirs."),
		"drafts/x/SKILL.md": rt.SkillMD("x", "No."),
		"p/gpl/SKILL.md":    "---\nname: gpl\ndescription: d\nlicense: GPL-3.0-only\n---\n",
	})
	admin.exits(exitRefused, "source", "add", "up", "https://example.com/x").says("--outbound-allow")
	admin.ok("source", "add", "up", "file://"+repo.Dir, "--exclude", "drafts", "--label", "from=up", "--every", "2h").
		says("/sources/up/push")
	admin.exits(exitRefused, "source", "sync", "up").
		says("3 pending, 1 excluded, 1 refused", `--rename "p/taken=up-taken"`, "it matches drafts")
	admin.ok("source", "edit", "up", "--rename", "p/taken=up-taken").says("excludes: drafts", "every: 2h")
	admin.ok("source", "sync", "up").says("4 pending, 1 excluded")
	admin.ok("source", "sync", "up").says("Up to date")
	admin.ok("source", "list").says("4 pending")
	const signingToken = "whsec_a2tra2tra2tra2tra2tra2tra2tra2tra2tra2tra2s="
	pasting := admin
	pasting.stdin = signingToken + "\n"
	pasting.ok("source", "edit", "up", "--hook-secret-file", "-").omits(signingToken)
	reply := server.HTTP(t, "POST", "/api/v1/namespaces/default/sources/up/push", "", "", "X-Gitlab-Token", signingToken)
	if reply.Status != 202 {
		t.Errorf("a push with the given secret gets %v", reply)
	}
	admin.ok("source", "sync", "up")
	if text := hook.Await(t, "source.sync", 1)[0].Text; !strings.Contains(text, "pending") {
		t.Errorf("the webhook says %q", text)
	}
	id := decoded[struct{ Webhooks []struct{ ID string } }](admin.ok("webhook", "list", "--json")).Webhooks[0].ID
	admin.ok("webhook", "deliveries", id).says("source.sync")
	hook.Status.Store(http.StatusGone)
	admin.ok("webhook", "redeliver", id, hook.Got("")[0].ID)
	rt.Eventually(t, "the webhook to be disabled", func() bool { return strings.Contains(admin.ok("webhook", "list").stdout, "disabled") })
	hook.Status.Store(0)
	admin.ok("webhook", "list").says("standard", "skillctl webhook enable "+id)
	admin.ok("webhook", "enable", id)
	// It counts as failing until what waited for it has been delivered.
	rt.Eventually(t, "the webhook to be enabled", func() bool { return strings.Contains(admin.ok("webhook", "list").stdout, "enabled") })
	admin.ok("webhook", "delete", id)
	admin.ok("webhook", "add", hook.URL, "-n", "-", "--event", "token.reset")
	admin.ok("webhook", "list", "-n", "-").says("token.reset")
	admin.ok("webhook", "list").omits("token.reset")

	admin.ok("review", "show", "tea@1").says("source: up", "plugin: p", "new in it: hosts tap.example.com", "labels to set: from=up")
	admin.exits(exitUsage, "review", "approve", "--source", "up").says("tea@1", "add --yes to approve 4 revisions")
	admin.exits(exitNotFound, "review", "approve", "--source", "upp", "--yes")
	admin.ok("review", "approve", "--source", "up", "--yes").
		says("Approved 3 revisions, and left 1", "gpl@1: it is held by findings (license)")
	admin.ok("list", "--label", "from=up").says("tea", "up-taken").omits("gpl")
	admin.ok("install", "--dir", t.TempDir(), "p:tea").says("tea@1: installed", "skillctl install water")
	admin.ok("source", "delete", "up")
	admin.ok("show", "p:water").says("Boil.")
}

func TestReplacingSaysSo(t *testing.T) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	admin := adminOf(t, server)
	folder := func(name, body string) string {
		return writeTree(t, filepath.Join(t.TempDir(), name), map[string]string{"setup/SKILL.md": rt.SkillMD("setup", body)})
	}
	a, b := folder("a", "From a."), folder("b", "From b.")
	admin.ok("import", a)
	admin.exits(exitRefused, "import", b, "--no-replace").says(a, b)
	admin.ok("import", b).says("comes from setup in file://"+b, "replaces setup@1, which came from setup in file://"+a)
	admin.ok("import", a).says("are not served: agents get revision 2", b)
	writeTree(t, b, map[string]string{"setup/SKILL.md": rt.SkillMD("setup", "An update.")})
	admin.ok("import", b, "--no-replace").says("1 published").omits("replaces")

	ann := signIn(t, server.URL(), server.Token(t, "ann", "default", "proposer"), "default")
	ann.ok("import", folder("c", "From c."), "--label", "from=c").says("replaces setup@3")
	ann.ok("publish", skillFolder(t, "setup", "By hand.")).says("comes from a publish by ann")
	admin.ok("review", "list").says("setup@4: this comes from", b)
	admin.ok("review", "approve", "setup@5")
	admin.ok("review", "list").omits("setup@4")
	admin.ok("info", "setup@4").says("superseded", "revision 5 overtook it")

	admin.ok("publish", skillFolder(t, "Résumé", "One."))
	admin.ok("publish", skillFolder(t, "resume", "Two.")).says(`came from "Résumé"`)
	admin.ok("publish", skillFolder(t, "Resume", "Three.")).omits("replaces")

	admin.ok("namespace", "create", "team", "--include", "default")
	admin.ok("import", "-n", "team", a).says(`hides the skill "setup" of the included namespace "default"`)
}

func TestPruningImportsTakeTurns(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, rt.New(t, rt.KeywordsOnly))
	var both sync.WaitGroup
	for _, edition := range []string{"first", "second"} {
		files := map[string]string{edition + "/SKILL.md": rt.SkillMD(edition, "Only here.")}
		for i := range 30 {
			files[fmt.Sprint("s", i, "/SKILL.md")] = rt.SkillMD(fmt.Sprint("s", i), edition)
		}
		dir := writeTree(t, t.TempDir(), files)
		both.Go(func() {
			if stdout, stderr, code := admin.run("import", dir, "--source", "one", "--prune"); code != 0 {
				t.Errorf("the import exited %d: %s%s", code, stdout, stderr)
			}
		})
	}
	both.Wait()
	winner, loser := "first", "second"
	if strings.Contains(admin.ok("show", "s0").stdout, loser) {
		winner, loser = loser, winner
	}
	for i := range 30 {
		admin.ok("show", fmt.Sprint("s", i)).says(winner)
	}
	admin.ok("list", "--state", "active").says(winner).omits(loser)
}
