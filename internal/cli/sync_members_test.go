package cli

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestSyncKeepsMembersThatItsUserCannotRead(t *testing.T) {
	server, admin := newLedger(t)
	server.Namespace(t, "vault")
	server.Publish(t, "vault", "keys", ledgerHint, "One.")
	admin.ok("namespace", "create", "team", "--include", "vault,default")
	admin.ok("set", "put", "-n", "team", "prod", "keys", "ledger", "tea")
	origin := newWorkspace(admin)
	origin.git("init", "-qb", "main")
	origin.do(0, "sync", "team.prod")
	origin.git("add", "-A")
	origin.git("commit", "-qm", "skills")

	reader := signIn(t, server.URL(), server.Token(t, "dev", "team", skill.Reader), "team")
	clone, lockOnly := newWorkspace(reader), newWorkspace(reader)
	clone.git("clone", "-q", origin.dir, ".")
	lockOnly.put(lockFile, origin.read(lockFile))
	clone.leavesAlone(0, "sync", "--check")
	for _, w := range []workspace{clone, lockOnly} {
		w.do(0, "sync").says("keys:", "cannot read")
		w.do(0, "update").says("keys:", "cannot read")
		w.holds(lockFile, origin.read(lockFile))
	}
	clone.holds(".claude/skills/keys/SKILL.md", "One.")

	admin.ok("set", "put", "-n", "team", "prod", "keys", "ledger")
	clone.do(0, "sync").says("tea@1: removed")
	clone.holds(lockFile, `"keys"`)
	clone.do(0, "sync", "prod", "--unsubscribe").says("keys@1: removed")

	// Nobody can read a namespace that is gone, and its members leave all the same.
	admin.ok("set", "put", "-n", "team", "prod", "ledger")
	admin.ok("delete", "-n", "vault", "keys")
	database := rt.Call(pgx.Connect(t.Context(), server.Config.DatabaseURL)).OK(t)
	defer database.Close(t.Context())
	rt.Call(database.Exec(t.Context(), `UPDATE skills SET deleted_at = now() - interval '31 days' WHERE name = 'keys'`)).OK(t)
	server.Sweep(t)
	admin.ok("namespace", "delete", "vault")
	lockOnly.do(0, "sync").says("keys@1: removed")
}

func TestSyncTellsOfADeprecation(t *testing.T) {
	server, admin := newLedger(t)
	admin.ok("set", "put", "prod", "ledger")
	subscribed, byHand := newWorkspace(admin), newWorkspace(admin)
	subscribed.do(0, "sync", "prod").omits("deprecated")
	byHand.do(0, "install", "ledger")
	admin.ok("deprecate", "ledger", "--reason", "Moved.", "--replacement", "tea")
	const told = `ledger: it is deprecated (reason: "Moved."); use tea`

	newWorkspace(admin).do(0, "sync", "prod").says("ledger@1: installed", told)
	for _, w := range []workspace{subscribed, byHand} {
		w.leavesAlone(0, "sync").says(told)
	}
	before := strings.Count(server.Log(), "method=")
	subscribed.do(0, "sync")
	rt.Eventually(t, "the log", func() bool { return strings.Count(server.Log(), "method=") > before })
	if n := strings.Count(server.Log(), "method=") - before; n != 1 {
		t.Errorf("a sync with nothing to do made %d requests", n)
	}
	server.Publish(t, "default", "ledger", ledgerHint, "Two.")
	if out := byHand.do(0, "sync").says("ledger@2: updated"); strings.Count(out.stderr, told) != 1 {
		t.Errorf("want the deprecation once in %q", out.stderr)
	}
}
