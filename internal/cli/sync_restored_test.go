package cli

import (
	"bytes"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/daemon"
	"github.com/skillreg/skillreg/internal/daemon/backup"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testdb"
)

// restorable is a registry that keeps its address when it is restored from an export.
type restorable struct {
	t       *testing.T
	admin   user
	url     string
	serving atomic.Pointer[rt.Server]
}

func newRestorable(t *testing.T) *restorable {
	server, _ := newLedger(t)
	r := &restorable{t: t}
	r.serving.Store(server)
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) {
		target, _ := url.Parse(r.serving.Load().URL())
		request.SetURL(target)
	}})
	t.Cleanup(front.Close)
	r.url, r.admin = front.URL, signIn(t, front.URL, server.AdminToken, "default")
	return r
}

func (r *restorable) publish(name, body string) {
	r.serving.Load().Publish(r.t, "default", name, ledgerHint, body)
}

// export returns a function that puts the registry back as it is at this moment.
func (r *restorable) export() (restore func()) {
	t, path := r.t, filepath.Join(r.t.TempDir(), "export.zip")
	source := rt.Call(store.Open(t.Context(), r.serving.Load().Config.DatabaseURL)).OK(t)
	defer source.Close()
	var exported bytes.Buffer
	rt.Call(backup.Export(t.Context(), source, &exported)).OK(t)
	rt.Call(0, os.WriteFile(path, exported.Bytes(), 0o600)).OK(t)
	return func() {
		database := testdb.Empty(t)
		target := rt.Call(store.Open(t.Context(), database)).OK(t)
		defer target.Close()
		file := rt.Call(backup.Open(path)).OK(t)
		defer file.Close()
		rt.Call(0, file.Restore(t.Context(), target)).OK(t)
		restored := rt.New(t, rt.KeywordsOnly, func(c *daemon.Config) { c.DatabaseURL, c.AdminToken = database, "" })
		restored.AdminToken = r.serving.Load().AdminToken
		r.serving.Store(restored)
	}
}

func (r *restorable) machine(args ...string) workspace {
	w := newWorkspace(r.admin)
	w.do(0, args...)
	return w
}

func TestAPinHoldsToItsFilesAfterARestore(t *testing.T) {
	r := newRestorable(t)
	restore := r.export()
	r.publish("ledger", "Pinned.")
	r.admin.ok("set", "put", "prod", "ledger", "tea")
	byNumber, byVersion := r.machine("install", "ledger@2"), r.machine("sync", "prod@1")
	throughVersion, following := r.machine("install", "-n", "default.prod@1", "ledger"), r.machine("install", "ledger")

	restore()
	r.publish("ledger", "Other.")
	r.admin.ok("set", "put", "prod", "ledger", "jam")
	for _, w := range []workspace{byNumber, byVersion, throughVersion} {
		locked := w.read(lockFile)
		w.do(exitConflict, "sync").says("other files", "restored").omits("no skills")
		w.do(exitConflict, "update").says("other files")
		w.do(0, "install")
		w.holds(forClaude, "Pinned.")
		w.holds(lockFile, locked)
		clone := newWorkspace(r.admin)
		clone.put(lockFile, locked)
		clone.do(exitConflict, "install")
		clone.do(exitConflict, "sync")
		clone.lacks(forAgents, ".agents/skills/jam")
	}
	byNumber.do(exitConflict, "install", "ledger@2").says("uninstall")
	byVersion.do(exitConflict, "sync", "prod@1").says("--unsubscribe")
	byVersion.holds(".agents/skills/tea/SKILL.md", "One.")
	byVersion.lacks(".agents/skills/jam")
	following.do(0, "sync").says("ledger@2: updated", "other files")

	byNumber.do(0, "uninstall", "ledger")
	byNumber.do(0, "install", "ledger@2")
	byVersion.do(0, "sync", "prod@1", "--unsubscribe")
	byVersion.do(0, "sync", "prod@1").says("jam@1: installed")
	for _, w := range []workspace{byNumber, byVersion} {
		w.holds(forClaude, "Other.")
	}
}

func TestAPinnedSetHoldsToItsMembersAfterARestore(t *testing.T) {
	r := newRestorable(t)
	restore := r.export()
	r.admin.ok("set", "put", "prod", "ledger", "tea")
	r.admin.ok("set", "put", "same", "ledger")
	changed, same := r.machine("sync", "prod@1"), r.machine("sync", "same@1")
	restore()
	r.admin.ok("set", "put", "prod", "ledger", "jam")
	r.admin.ok("set", "put", "same", "ledger")

	changed.leavesAlone(exitConflict, "sync").says("jam:", "tea:", "default.prod@1")
	changed.do(exitConflict, "update")
	changed.holds(".agents/skills/tea/SKILL.md", "One.")
	same.do(0, "sync").says("1 unchanged")
	r.admin.ok("quarantine", "ledger@1", "--reason", "Leaks.")
	changed.do(exitConflict, "sync").says("recalled (moved to")
	same.do(0, "sync").says("recalled (moved to")
	r.admin.ok("restore", "ledger@1")
	same.do(0, "sync").says("ledger@1: installed")
}

func TestARecallOutlastsARestoreUntilItIsLifted(t *testing.T) {
	for name, recall := range map[string][]string{"quarantine": {"quarantine"}, "everywhere": {"quarantine", "--everywhere"}} {
		t.Run(name, func(t *testing.T) {
			r := newRestorable(t)
			lift := append([]string{"restore", "ledger@2"}, recall[1:]...)
			recall = append(recall, "ledger@2", "--reason", "Leaks.")
			r.publish("ledger", "Harmful.")
			r.admin.ok("set", "put", "prod", "ledger")
			pinned, subscribed, following := r.machine("install", "ledger@2"), r.machine("sync", "prod"), r.machine("install", "ledger")
			clone := newWorkspace(r.admin)
			clone.put(lockFile, pinned.read(lockFile))
			machines := []workspace{pinned, subscribed, following, clone, newWorkspace(r.admin)}
			syncAll := func() {
				for _, w := range machines {
					w.do(0, "sync")
				}
			}
			// The export holds a lifting, but of an earlier recall than the last that the machines saw.
			r.admin.ok(recall...)
			machines[4].do(0, "sync", "prod")
			syncAll()
			r.admin.ok(lift...)
			r.admin.ok("rollback", "ledger@2")
			restore := r.export()
			r.admin.ok(recall...)
			syncAll()

			restore()
			// The end of a yank lifts no recall.
			r.admin.ok("yank", "ledger@2", "--reason", "Old.")
			r.admin.ok("restore", "ledger@2")
			r.admin.ok("rollback", "ledger@2")
			for _, w := range machines {
				w.do(0, "sync").says("Leaks.", "lifted")
				w.leavesAlone(0, "sync", "--check")
				w.run("update", "--dir", w.dir)
				w.run("install", "--dir", w.dir)
				w.do(exitConflict, "install", "ledger@2").says("Leaks.")
				if w.dir == following.dir {
					w.holds(forClaude, "One.")
				} else {
					w.lacks(forAgents, forClaude)
				}
			}

			r.admin.ok(recall...)
			r.admin.ok(lift...)
			r.admin.ok("rollback", "ledger@2")
			syncAll()
			for _, w := range machines {
				w.holds(forClaude, "Harmful.")
			}
		})
	}
}

func TestARecallHoldsUnderAnotherNameAfterARestore(t *testing.T) {
	r := newRestorable(t)
	r.admin.ok("namespace", "create", "other")
	restore := r.export()
	purged, barred := skillFolder(t, "purged", "Secret."), skillFolder(t, "barred", "Harmful.")
	r.admin.ok("publish", purged)
	r.admin.ok("publish", barred)
	w := r.machine("install", "purged", "barred")
	w.git("init", "-qb", "main")
	w.git("add", "-A")
	w.git("commit", "-qm", "skills")
	r.admin.ok("purge", "purged@1", "--reason", "Leaks.", "--yes")
	r.admin.ok("quarantine", "barred@1", "--everywhere", "--reason", "Leaks.")
	w.do(0, "sync")

	restore()
	w.git("checkout", ".")
	w.do(0, "sync").says("purged@1: recalled (moved to", "barred@1: recalled (moved to")
	r.admin.ok("publish", purged, "--name", "renamed")
	r.admin.ok("publish", barred, "-n", "other", "--name", "moved")
	r.admin.ok("set", "put", "prod", "renamed")
	w.do(exitConflict, "install", "renamed").says("purged")
	w.do(exitConflict, "install", "-n", "other", "moved").says("Leaks.")
	w.do(0, "sync", "prod").says("renamed@1: recalled (not installed)")
	w.lacks(".agents/skills/renamed", ".agents/skills/moved", ".agents/skills/purged", ".agents/skills/barred")

	r.admin.ok("quarantine", "renamed@1", "--reason", "Again.")
	r.admin.ok("restore", "renamed@1")
	r.admin.ok("quarantine", "moved@1", "-n", "other", "--everywhere", "--reason", "Again.")
	r.admin.ok("restore", "moved@1", "-n", "other", "--everywhere")
	w.do(0, "install", "renamed", "-n", "default.prod")
	w.do(0, "install", "-n", "other", "moved")
}

func TestAQuarantineOfOneNamespaceSparesAnothersCopy(t *testing.T) {
	server, admin := newLedger(t)
	server.Namespace(t, "other")
	server.Publish(t, "other", "ledger", ledgerHint, "One.")
	w := newWorkspace(signIn(t, server.URL(), server.Token(t, "dev", "other", skill.Reader), "other"))
	w.do(0, "install", "-n", "default", "ledger")
	admin.ok("quarantine", "ledger@1", "--reason", "Not for us.")
	w.do(0, "sync").says("recalled")
	w.do(0, "install", "ledger").says("ledger@1: installed")
	w.do(0, "sync").says("1 unchanged")
}

func TestARecallHoldsForARenamedCopyAfterARestore(t *testing.T) {
	r := newRestorable(t)
	restore := r.export()
	r.publish("start", "Harmful.")
	w := r.machine("install", "start")
	r.admin.ok("quarantine", "start@1", "--reason", "Leaks.")
	w.do(0, "sync")

	restore()
	r.publish("sales-start", "Harmful.")
	r.admin.ok("set", "put", "prod", "sales-start", "tea")
	w.do(exitConflict, "install", "sales-start").says("Leaks.")
	w.do(0, "sync", "prod").says("sales-start@1: recalled (not installed)", "tea@1: installed")
	w.leavesAlone(0, "sync", "--check")
	w.lacks(".agents/skills/sales-start")

	r.admin.ok("quarantine", "sales-start@1", "--reason", "Again.")
	r.admin.ok("restore", "sales-start@1")
	w.do(0, "sync").says("sales-start@1: installed")
}

func TestARecallAndItsLiftingOutlastTheErasedRevision(t *testing.T) {
	server, admin := newLedger(t)
	awake, asleep := newWorkspace(admin), newWorkspace(admin)
	awake.do(0, "install", "ledger")
	asleep.do(0, "install", "ledger")
	admin.ok("quarantine", "ledger@1", "--reason", "Leaks.")
	awake.do(0, "sync")
	admin.ok("delete", "ledger")
	database := rt.Call(pgx.Connect(t.Context(), server.Config.DatabaseURL)).OK(t)
	defer database.Close(t.Context())
	rt.Call(database.Exec(t.Context(), `UPDATE skills SET deleted_at = now() - interval '31 days' WHERE name = 'ledger'`)).OK(t)
	server.Sweep(t)
	asleep.do(0, "sync").says("recalled (moved to")

	admin.ok("restore", "ledger@1", "--everywhere")
	server.Publish(t, "default", "ledger", ledgerHint, "One.")
	for _, w := range []workspace{awake, asleep} {
		w.do(0, "sync").says("ledger@2: installed")
	}
}
