package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// holdersOf returns the folder of each installation that has had a revision, and whether it still has it.
func (u user) holdersOf(ref string) (rows []string) {
	u.t.Helper()
	type holder struct{ Principal, InstallationName, GiveUpTime string }
	for _, h := range decoded[struct{ Holders []holder }](u.ok("holders", ref, "--json")).Holders {
		_, folder, _ := strings.Cut(h.InstallationName, ": ")
		rows = append(rows, fmt.Sprint(h.Principal, " ", folder, " ", h.GiveUpTime == ""))
	}
	slices.Sort(rows)
	return rows
}

func TestHoldersShowsWhoStillHasASkill(t *testing.T) {
	server, admin := newLedger(t)
	admin.ok("namespace", "edit", "default", "--record-access")
	admin.ok("set", "put", "prod", "ledger")
	dev := signIn(t, server.URL(), server.Token(t, "dev", "default", skill.Reader), "default")
	project := func(name string) workspace {
		return workspace{dev, writeTree(t, filepath.Join(t.TempDir(), name), map[string]string{"README": ""})}
	}
	synced, asleep, checked, tidy := project("synced"), project("asleep"), project("checked"), project("tidy")
	synced.git("init", "-qb", "main")
	synced.commitSync()
	asleep.git("clone", "-q", synced.dir, "clone")
	asleep.dir = filepath.Join(asleep.dir, "clone")
	asleep.do(0, "sync")
	asleep.holds(lockFile, synced.read(lockFile))
	checked.do(0, "install", "ledger")
	// A copy of a project's folder is an installation of its own.
	rt.Call(0, os.CopyFS(filepath.Join(tidy.dir, ".agents"), os.DirFS(filepath.Join(checked.dir, ".agents")))).OK(t)
	tidy.put(lockFile, checked.read(lockFile))
	tidy.do(0, "install")
	rt.WantList(t, admin.holdersOf("ledger@1"), "dev checked true", "dev clone true", "dev synced true", "dev tidy true")

	tidy.do(0, "uninstall", "ledger")
	admin.ok("quarantine", "ledger@1", "--reason", "Leaks.")
	synced.do(0, "sync")
	checked.do(exitFailed, "sync", "--check")
	rt.WantList(t, admin.holdersOf("ledger@1"), "dev checked true", "dev clone true", "dev synced false", "dev tidy false")
	admin.ok("holders", "ledger@1").says("INSTALLATION", ": synced", "gave it up", "has it")

	admin.ok("restore", "ledger@1")
	synced.do(0, "sync")
	server.Publish(t, "default", "ledger", ledgerHint, "Two.")
	checked.do(0, "update")
	rt.WantList(t, admin.holdersOf("ledger@1"), "dev checked false", "dev clone true", "dev synced true", "dev tidy false")
	rt.WantList(t, admin.holdersOf("ledger@2"), "dev checked true")
}
