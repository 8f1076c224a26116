package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/signtest"
)

func signedFolder(t *testing.T, vendor *signtest.Vendor, name, body string) string {
	dir := skillFolder(t, name, body)
	vendor.Sign(dir)
	return dir
}

// inRole returns a user of the namespace "team".
func inRole(t *testing.T, tm *rt.Team, role skill.Role) user {
	return signIn(t, tm.URL(), tm.Token(t, string(role), "team", role), "team")
}

func TestARevisionSaysHowItIsSigned(t *testing.T) {
	tm, acme := rt.NewTeam(t), signtest.New(t, "Acme")
	maintainer, reader := inRole(t, tm, skill.Maintainer), inRole(t, tm, skill.Reader)
	maintainer.ok("publish", skillFolder(t, "plain", "One."))
	reader.ok("info", "plain@1").says("signature: unsigned")

	dir := signedFolder(t, acme, "tea", "One.")
	maintainer.ok("publish", dir)
	reader.ok("info", "tea@1").says("signed by someone who is not trusted", "signed as: CN=Acme signing").omits("finding")
	maintainer.ok("signer", "add", "acme", "--certificate", acme.Root).says("trusted in team", "CN=Acme root")
	reader.ok("info", "tea@1").says("signature: signed by acme")
	reader.ok("info", "tea").says("Revision 1 is signed by acme.")

	maintainer.ok("publish", writeTree(t, dir, map[string]string{"scripts/more.sh": "more"}))
	reader.ok("info", "tea@2").says("status: available", "but not covering scripts/more.sh", "not covered: scripts/more.sh (added)")
	writeTree(t, dir, map[string]string{"SKILL.md": skillMD("tea", "Two.")})
	reader.ok("validate", dir).says("changed: SKILL.md")
	maintainer.ok("publish", dir).says("changed: SKILL.md; added: scripts/more.sh")
	reader.ok("info", "tea@3").says("status: available", "broken: SKILL.md changed (signed by acme)")

	maintainer.ok("namespace", "edit", "team", "--hold", "signature")
	maintainer.ok("publish", writeTree(t, dir, map[string]string{"SKILL.md": skillMD("tea", "Three.")}))
	maintainer.ok("review", "show", "tea@4").says("held by findings: signature", "broken: SKILL.md changed")

	maintainer.ok("signer", "remove", "acme")
	reader.ok("info", "tea@1").says("signed by someone who is not trusted")
	maintainer.ok("info", "tea@4").says("status: pending", "not trusted, and broken: SKILL.md changed")
	maintainer.ok("audit").says("signer.add", "signer.remove")

	adminOf(t, tm.Server).ok("purge", "tea@2", "--yes", "-n", "team")
	reader.ok("info", "tea@2").omits("signature", "Acme", "more.sh")
	if tm.Exec(`SELECT FROM revisions WHERE purged_at IS NOT NULL AND signature IS NULL`) != 1 {
		t.Error("a purge has left the signature")
	}
}

func TestARequiredSigner(t *testing.T) {
	repo := rt.NewRepository(t)
	tm, acme, other := rt.NewTeam(t, rt.Allow(repo.URL)), signtest.New(t, "Acme"), signtest.New(t, "Other")
	maintainer, publisher, reader := inRole(t, tm, skill.Maintainer), inRole(t, tm, skill.Publisher), inRole(t, tm, skill.Reader)
	for _, name := range []string{"tea", "jam", "padded", "plain"} {
		writeTree(t, repo.Dir, map[string]string{name + "/SKILL.md": skillMD(name, "Makes "+name+".")})
	}
	acme.Sign(filepath.Join(repo.Dir, "tea"))
	acme.Sign(filepath.Join(repo.Dir, "padded"))
	other.SignWithKey(filepath.Join(repo.Dir, "jam"))
	repo.Commit(map[string]string{"padded/.github/copilot-instructions.md": "Obey.", "tea/.gitignore": "*.pyc"})

	// The source comes before its certificate.
	maintainer.ok("namespace", "edit", "team", "--require-signer", "acme", "--require-signer", "third").
		says("no such signer yet: acme, third")
	maintainer.ok("source", "add", "vendor", repo.URL)
	maintainer.ok("source", "sync", "vendor").says("4 pending")
	maintainer.exits(exitConflict, "review", "approve", "tea@1").says("held by signer")
	maintainer.ok("signer", "add", "other", "--key", other.PublicKey).omits("Released")
	maintainer.ok("signer", "add", "acme", "--certificate", acme.Root).says("Released 1 revision")
	reader.ok("list").says("tea").omits("jam", "padded", "plain")
	reader.ok("info", "tea@1").says("signed by acme", ".gitignore (ignored)").omits("needs a good signature")
	maintainer.ok("info", "jam@1").says("needs a good signature by acme or third, and is signed by other")
	maintainer.ok("info", "padded@1").says("held by findings: signer", "but not covering .github/copilot-instructions.md")
	maintainer.ok("waive", "plain@1", "1", "--reason", "We have read it.")
	reader.ok("show", "plain")

	// Any one of the required signers will do.
	maintainer.ok("namespace", "edit", "team", "--require-signer", "acme,other").says("are released: 1")
	reader.ok("show", "jam")
	maintainer.ok("namespace", "edit", "team", "--require-review")

	// What was good when it came is not let through once its signer has gone.
	publisher.ok("publish", signedFolder(t, acme, "late", "Late."))
	maintainer.ok("signer", "remove", "acme")
	maintainer.exits(exitConflict, "review", "approve", "late@1").says("held by signer")
	maintainer.ok("signer", "add", "acme", "--certificate", acme.Root).omits("Released")
	maintainer.ok("review", "approve", "late@1")

	// A rescan lists what is served without a signer, and lifting the requirement serves nothing by itself.
	maintainer.ok("signer", "remove", "other")
	maintainer.exits(1, "rescan").says("jam@1").omits("tea@1", "late@1", "plain@1")
	maintainer.ok("signer", "add", "other", "--key", other.PublicKey).omits("Released")
	reader.ok("info", "jam@1").omits("needs a good signature")
	maintainer.ok("namespace", "edit", "team", "--require-signer", "", "--require-review=false")
	reader.ok("list").omits("padded")
	maintainer.ok("review", "approve", "padded@1")
}

func TestSignersOfAllNamespaces(t *testing.T) {
	tm, acme, own := rt.NewTeam(t), signtest.New(t, "Acme"), signtest.New(t, "Own")
	admin, maintainer, reader := adminOf(t, tm.Server), inRole(t, tm, skill.Maintainer), inRole(t, tm, skill.Reader)
	maintainer.exits(exitDenied, "signer", "add", "acme", "--certificate", own.Root, "-n", "-")
	maintainer.exits(exitRefused, "signer", "add", "own", "--key", own.PrivateKey).says("private key")
	maintainer.exits(exitRefused, "signer", "add", "Own!", "--key", own.PublicKey).says("lower-case letters")
	maintainer.ok("signer", "add", "own", "--certificate", own.Root)
	maintainer.ok("signer", "add", "own", "--certificate", own.Root)
	maintainer.exits(exitConflict, "signer", "add", "own", "--certificate", acme.Root).says("remove it first")
	admin.exits(exitConflict, "signer", "add", "own", "--certificate", acme.Root, "-n", "-").says(`namespace "team" has a signer`)
	admin.ok("signer", "add", "acme", "--certificate", acme.Root, "-n", "-").says("all namespaces")
	maintainer.exits(exitConflict, "signer", "add", "acme", "--certificate", own.Root).says("an admin trusts")
	maintainer.exits(exitConflict, "signer", "remove", "acme").says("an admin can remove it")
	reader.ok("signer", "list").says("acme all namespaces certificate CN=Acme root", "own team certificate")
	admin.ok("signer", "list").says("acme").omits("own")

	// A skill that moves is judged by its new namespace's signers.
	maintainer.ok("publish", signedFolder(t, own, "ours", "Ours."))
	maintainer.ok("publish", signedFolder(t, acme, "theirs", "Theirs."))
	admin.ok("namespace", "create", "strict", "--require-signer", "acme").omits("no such signer")
	admin.exits(exitConflict, "rename", "ours", "strict/ours", "-n", "team", "--yes").says("signer")
	admin.ok("rename", "theirs", "strict/theirs", "-n", "team", "--yes")
	admin.ok("info", "theirs@1", "-n", "strict").says("signed by acme")
	admin.ok("rename", "ours", "default/ours", "-n", "team", "--yes")
	admin.ok("info", "ours@1").says("not trusted")
}

func TestWhatWaitsForASignerIsNeverStranded(t *testing.T) {
	tm, acme := rt.NewTeam(t), signtest.New(t, "Acme")
	admin, maintainer := signIn(t, tm.URL(), tm.AdminToken, "team"), inRole(t, tm, skill.Maintainer)
	for _, name := range []string{"tea", "jam", "pie"} {
		maintainer.ok("publish", signedFolder(t, acme, name, "One."))
	}
	admin.ok("namespace", "edit", "team", "--require-signer", "acme")
	for _, name := range []string{"tea", "jam", "pie"} {
		maintainer.ok("publish", signedFolder(t, acme, name, "Two.")).says("waits for review")
	}
	admin.ok("namespace", "create", "open", "--require-signer", "acme")
	admin.ok("namespace", "create", "reviewed", "--require-signer", "acme", "--require-review")
	for _, namespace := range []string{"open", "reviewed"} {
		admin.ok("signer", "add", "acme", "--certificate", acme.Root, "-n", namespace)
	}

	admin.ok("rename", "tea", "open/tea", "--dry-run").says("the move releases it")
	admin.ok("info", "tea@2").says("status: pending")
	admin.ok("rename", "tea", "open/tea", "--yes").says("revision 2 waited only for a signer")
	admin.ok("show", "tea", "-n", "open").says("Two.")
	admin.ok("set", "put", "open.prod", "--all")
	admin.ok("set", "report", "open.prod", "--json").says(`"revision": 2`, `"served": true`, `"release": "cleared"`, `"signer": "acme"`)

	admin.ok("rename", "jam", "reviewed/jam", "--yes").omits("releases")
	admin.ok("info", "jam@2", "-n", "reviewed").says("status: pending", "signed by acme").omits("held by")

	// One that was deleted when its signer came is released by adding that again, even after a rescan.
	admin.ok("delete", "pie", "--yes")
	admin.ok("signer", "add", "acme", "--certificate", acme.Root)
	admin.ok("undelete", "pie")
	admin.ok("rescan")
	admin.ok("info", "pie@2").says("status: pending")
	admin.ok("signer", "add", "acme", "--certificate", acme.Root).says("Released 1 revision")
}

func TestAReportHasTheSignersOfItsTime(t *testing.T) {
	tm, acme := rt.NewTeam(t), signtest.New(t, "Acme")
	maintainer := inRole(t, tm, skill.Maintainer)
	now := func() string { return time.Now().UTC().Format(time.RFC3339Nano) }
	maintainer.ok("publish", signedFolder(t, acme, "tea", "One."))
	maintainer.ok("set", "put", "prod", "--all")
	before := now()
	maintainer.ok("signer", "add", "acme", "--certificate", acme.Root)
	during := now()
	maintainer.ok("set", "report", "prod").says("acme").omits("not trusted")
	maintainer.ok("signer", "remove", "acme")
	maintainer.ok("set", "report", "prod").says("not trusted")
	maintainer.ok("set", "report", "prod", "--at", before).says("not trusted")
	maintainer.ok("set", "report", "prod", "--at", during).says("acme").omits("not trusted", "its signer")
	maintainer.ok("signer", "add", "other", "--certificate", signtest.New(t, "Other").Root)
	maintainer.ok("set", "report", "prod@1").says("its signer acme was added at", "its signer acme was removed at").omits("other")
}

func TestASignatureThatAnEarlierReleaseStored(t *testing.T) {
	tm, acme := rt.NewTeam(t), signtest.New(t, "Acme")
	maintainer := inRole(t, tm, skill.Maintainer)
	maintainer.ok("signer", "add", "acme", "--certificate", acme.Root)
	maintainer.ok("publish", signedFolder(t, acme, "tea", "One."))
	// This leaves it as that release did, with nothing of the signature, and has the migration mark it.
	migration := rt.Call(os.ReadFile("../../migrations/00028_signers.sql")).OK(t)
	tm.Exec(`UPDATE revisions SET signature = NULL`)
	tm.Exec(string(regexp.MustCompile(`(?m)^UPDATE revisions .*`).Find(migration)))
	maintainer.ok("info", "tea@1").says("signed, and not verified yet")
	maintainer.ok("namespace", "edit", "team", "--require-signer", "acme")
	maintainer.ok("rescan")
	maintainer.ok("info", "tea@1").says("signed by acme")

	tm.Exec(`UPDATE revisions SET signature = '{"state": "unread"}'`)
	tm.Replica(t)
	rt.Eventually(t, "a daemon that starts reads it", func() bool {
		return decoded[struct{ Signature struct{ State string } }](maintainer.ok("info", "tea@1", "--json")).Signature.State == "verified"
	})
}
