package cli

import (
	"context"
	"crypto/rand"
	"encoding/pem"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/daemon/datadir"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestSearchAndInsight(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, registrytest.New(t))
	admin.ok("import", "../../examples/skills").says("10 skills: 10 published.")

	type results = struct{ Results []struct{ Name string } }
	if found := decoded[results](admin.ok("search", "--json", "my", "container", "keeps", "restarting")).Results; len(found) == 0 ||
		found[0].Name != "kubernetes-pod-debugging" {
		t.Errorf("found %v", found)
	}
	admin.ok("search", "changelog", "--explain").says("release-notes", "SIGNALS", "%", "Query vector: ")
	admin.ok("search", "changelog", "--local", "Release Notes").says("Left out, because a local skill has the same name: release-notes")
	admin.ok("list", "--limit", "2").says("code-review 1 active", "csv-profile", "There are more").omits("flaky")

	admin.ok("show", "csv-profile").says("# Profile a table", "scripts/profile_csv.py")
	admin.ok("insight", "usage").says("csv-profile 0 0 1 0")
	admin.ok("insight", "usage", "csv-profile", "--days", "2").says("DATE", " 0 0 1")
	admin.ok("insight", "unused").says("code-review").omits("csv-profile")
	admin.ok("insight", "missed").says("Nothing found")
	admin.ok("publish", "../../examples/skills/code-review", "--name", "review-code").says("Published review-code@1")
	admin.ok("insight", "similar").says("code-review", "review-code")

	admin.ok("__complete", "show", "c").says("code-review csv-profile :4").omits("flaky")
	admin.ok("tag", "code-review", "stable")
	admin.ok("__complete", "pull", "code-review@").says("code-review@stable")
}

func TestCuration(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly))
	first := skillFolder(t, "settle", "One.")
	admin.ok("publish", first, "--dry-run").says("Would publish")
	admin.exits(exitNotFound, "info", "settle")
	admin.ok("publish", first, "--tag", "stable", "--label", "team=cards")
	admin.ok("publish", filepath.Join(first, "SKILL.md")).says("settle@1 has these files already")
	piped := admin
	piped.stdin = skillMD("settle", "Two.")
	piped.ok("publish", "-").says("Published settle@2")

	etag := decoded[struct{ Etag string }](admin.ok("info", "settle", "--json")).Etag
	admin.ok("label", "settle", "tier=1", "team-", "--etag", etag).says("labels: tier=1", "tags: stable=1").omits("cards")
	admin.exits(exitConflict, "label", "settle", "tier=2", "--etag", etag)
	admin.ok("list", "--label", "tier=2").says("Nothing found")
	admin.ok("tag", "settle", "stable", "--delete")
	admin.exits(exitNotFound, "show", "settle@stable")

	admin.ok("deprecate", "settle", "--reason", "Too slow")
	admin.ok("show", "settle").says("deprecated: Too slow")
	admin.ok("edit", "settle", "--state", "active", "--display-name", "Settler").says("state: active", "Settler")
	admin.ok("yank", "settle@2", "--reason", "Wrong")
	admin.ok("show", "settle").says("One.")
	admin.ok("history", "settle").says("2 yanked admin", "1 available admin")
	admin.ok("restore", "settle@2").says("available")

	admin.ok("delete", "settle", "--dry-run").says("warning:", "Would delete")
	admin.ok("delete", "settle")
	admin.ok("list", "--deleted").says("settle", "deleted, until")
	admin.ok("undelete", "settle")

	secret := "ghp_" + (rand.Text() + rand.Text())[:36]
	for len(decoded[struct{ Skills []verdict }](admin.ok("validate", "--json", skillFolder(t, "settle", secret))).Skills[0].Findings) == 0 {
		secret = "ghp_" + (rand.Text() + rand.Text())[:36] // It spelled a placeholder by chance.
	}
	admin.ok("publish", skillFolder(t, "settle", secret)).says("Proposed settle@3", "credential").omits(secret)
	admin.ok("waive", "settle@3", "1", "--reason", "Revoked").says("settle@3 is available")
	admin.ok("info", "settle@3").says("waived by admin: Revoked")
	admin.exits(exitUsage, "purge", "settle@3").says("would erase the files of settle@3")
	admin.ok("purge", "settle@3", "--yes").says("Erased")
	admin.ok("show", "settle").omits(secret)
}

func TestWithdrawalsSayWhatAgentsGet(t *testing.T) {
	t.Parallel()
	admin := adminOf(t, registrytest.New(t, registrytest.KeywordsOnly))
	good := skillFolder(t, "settle", "Good.")
	admin.ok("publish", good)
	admin.ok("publish", skillFolder(t, "settle", "Bad."))
	admin.ok("publish", good).says("get revision 1.")
	admin.ok("yank", "settle@1").says("get nothing")
	admin.ok("rollback", "settle@2")
	admin.ok("quarantine", "settle@2").says("get nothing").omits("a later one")
	admin.ok("info", "settle").says("not served", "get nothing, because revision 2 is quarantined").omits("draft")
	admin.ok("restore", "settle@1").says("get revision 1.")
	admin.ok("audit", "--skill", "default/settle@2").says("revision.quarantine").omits("revision.yank")
	admin.ok("restore", "settle@2").says("get revision 1.")
	admin.ok("yank", "settle@1").says("get revision 2.", "it is a later one")
}

func TestAccessCommands(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewServer(nil)
	defer issuer.Close()
	server := registrytest.New(t, registrytest.KeywordsOnly, func(c *daemon.Config) {
		c.OIDC = daemon.OIDCConfig{Issuers: []string{issuer.URL}, Audiences: []string{"skillreg"}}
	})
	admin := adminOf(t, server)
	admin.ok("namespace", "create", "team", "--public", "--include", "default").says("public namespace")
	admin.exits(exitConflict, "namespace", "create", "team")
	admin.ok("namespace", "edit", "team", "--require-review").says("visibility: public", "requires review: true", "includes: default")
	admin.ok("namespace", "edit", "team", "--public=false", "--include", "").says("visibility: private").omits("includes")
	admin.ok("namespace", "list").says("default public", "team private")

	type created = struct {
		Token  struct{ ID, ExpireTime string }
		Secret string
	}
	made := decoded[created](admin.ok("token", "create", "--json", "--principal", "bot", "--grant", "team=proposer", "--expires", "2d"))
	bot := signIn(t, server.URL(), made.Secret, "team")
	bot.ok("whoami").says("principal: bot", "team=proposer")
	bot.ok("publish", skillFolder(t, "settle", "One."))
	admin.exits(exitUsage, "review", "reject", "-n", "team", "settle@1")
	admin.ok("review", "reject", "-n", "team", "settle@1", "-m", "No").says("rejected")
	admin.ok("token", "list", "-n", "team").says(made.Token.ID + " bot team=proposer " + made.Token.ExpireTime[:10]).omits(made.Secret)
	admin.ok("token", "revoke", made.Token.ID)
	bot.exits(exitDenied, "whoami").says("SKILLREG_TOKEN").omits(made.Secret)

	binding := decoded[struct{ ID string }](admin.ok("binding", "create", "--json", "-n", "team", "--role", "reader", "--claim",
		"group=cn=a,dc=b"))
	admin.ok("binding", "list", "-n", "team").says("team reader " + issuer.URL + " group=cn=a,dc=b")
	admin.ok("binding", "delete", binding.ID)
	admin.ok("binding", "list", "-n", "team").says("Nothing found")

	admin.ok("namespace", "create", "spare")
	admin.ok("namespace", "delete", "spare")
	admin.exits(exitNotFound, "namespace", "show", "spare")
}

func TestUsersTextCannotCommandTheTerminal(t *testing.T) {
	t.Parallel()
	server := registrytest.New(t, registrytest.KeywordsOnly)
	const hostile = "ledger \x1b]0;title\a\u009b2J\u202e\U000E0041 end"
	server.Publish(t, "default", "settle", hostile+"\nforged 9 active", hostile)
	admin := adminOf(t, server)
	for _, args := range [][]string{
		{"list"}, {"search", "ledger", "--min-score", "0"}, {"show", "settle"}, {"info", "settle@1"}, {"diff", "settle"},
	} {
		admin.ok(args...).says(`ledger \x1b]0;title\a\u009b2J\u202e\U000e0041 end`).omits("\x1b", "\u009b", "\u202e", "\nforged")
		admin.ok(append(args, "--json")...).omits("\x1b", "\u009b", "\u202e", "\U000E0041")
	}
	if got := decoded[struct{ Instructions string }](admin.ok("show", "settle", "--json")).Instructions; got != hostile {
		t.Errorf("JSON changed the text to %q", got)
	}
	admin.ok("show", "settle", "SKILL.md").says(hostile)
}

func TestValidateNeedsNoRegistry(t *testing.T) {
	t.Parallel()
	offline := user{t: t, flags: []string{"--url", "not a URL"}}
	offline.ok("validate", "--strict", "../../examples/skills").says("valid: skill-creator (3 files)")
	dir := writeTree(t, t.TempDir(), map[string]string{"a/SKILL.md": skillMD("A", "Body."), "b/SKILL.md": "---\nname: b\n---\n"})
	offline.ok("validate", dir+"/a").says("SKILL.md:2:", "[name-tidied]")
	offline.exits(exitRefused, "validate", "--strict", dir+"/a")
	offline.exits(exitRefused, "validate", dir).says("valid: a", "b: refused: SKILL.md:2: description", "1 of 2 skills")
	offline.exits(exitRefused, "validate", t.TempDir()).says("no SKILL.md")
	offline.exits(exitNotFound, "validate", "--json", dir+"/absent").says(`{"error":{"message":`, `"exitCode":4`)
}

func TestWrongUsage(t *testing.T) {
	t.Parallel()
	gone := httptest.NewServer(nil)
	gone.Close()
	u := signIn(t, gone.URL, "token", "default")
	for _, line := range []string{
		"serch", "token creat", "show", "list --nope", "yank settle", "rollback settle@", "delete settle@2", "label settle loose",
		"edit settle", "token create", "token create --grant reader", "token create --admin --expires soon", "audit --since -1h",
		"waive settle@1 first --reason r", "import . --jobs 0", "list --url ftp://example.com",
	} {
		u.exits(exitUsage, strings.Fields(line)...).says("--help")
	}
	u.exits(exitUnavailable, "publish", skillFolder(t, "settle", "One.")).says("cannot reach the registry at " + gone.URL)
}

func TestConnecting(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	server := registrytest.New(t, registrytest.KeywordsOnly)
	address, _ := url.Parse(server.URL())
	dataDir := t.TempDir()
	if _, err := datadir.Announce(address.Port(), dataDir); err != nil {
		t.Fatal(err)
	}
	if err := datadir.WriteAdminToken(dataDir, server.AdminToken); err != nil {
		t.Fatal(err)
	}
	local := user{t: t}
	t.Setenv("SKILLREG_URL", server.URL())
	t.Setenv("SKILLREG_TOKEN", server.Token(t, "app", "default", "reader"))
	local.ok("whoami").says("principal: app")
	t.Setenv("SKILLREG_TOKEN", "")
	local.ok("whoami").says("(anonymous)")
	if err := os.Unsetenv("SKILLREG_TOKEN"); err != nil {
		t.Fatal(err)
	}
	local.ok("whoami").says("principal: admin")

	secure := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(address))
	defer secure.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	dir := writeTree(t, t.TempDir(), map[string]string{"ca.pem": string(authority)})
	remote := signIn(t, secure.URL, server.AdminToken, "default")
	remote.exits(exitFailed, "whoami").says("certificate")
	remote.ok("whoami", "--ca-file", dir+"/ca.pem").says("principal: admin")
}

func TestPagesAreJoined(t *testing.T) {
	t.Parallel()
	server := registrytest.New(t, registrytest.KeywordsOnly)
	for _, name := range strings.Fields("a b c d e") {
		server.Publish(t, "default", name, "A letter.", "Body.")
	}
	// Short pages, so that five skills are enough to need several.
	inTwos := func(registry api, ctx context.Context, request *pb.ListSkillsRequest, _ ...grpc.CallOption) (*pb.ListSkillsResponse, error) {
		request.PageSize = min(request.PageSize, 2)
		return registry.ListSkills(ctx, request)
	}
	for limit, want := range map[uint]string{0: "abcde", 3: "abc", 9: "abcde"} {
		all, err := allPages(server.Admin(t), server.Client, inTwos, &pb.ListSkillsRequest{Namespace: "default"}, limit)
		got := ""
		for _, s := range all.Skills {
			got += s.Name
		}
		if more := all.NextPageToken != ""; err != nil || got != want || more != (len(want) < 5) {
			t.Errorf("limit %d listed %q, more = %t, error = %v", limit, got, more, err)
		}
	}
}
