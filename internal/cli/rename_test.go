package cli

import (
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestSyncSwapsTheFolderOfARenamedSkill(t *testing.T) {
	server, admin := newLedger(t)
	admin.ok("set", "put", "staging", "--all", "--follow")
	admin.ok("set", "promote", "staging", "prod")
	following, held, byName, updated, pinned, edited := newWorkspace(admin), newWorkspace(admin), newWorkspace(admin),
		newWorkspace(admin), newWorkspace(admin), newWorkspace(admin)
	following.do(0, "sync", "staging")
	held.do(0, "sync", "prod")
	for _, w := range []workspace{byName, updated, edited} {
		w.do(0, "install", "ledger")
	}
	pinned.do(0, "install", "ledger@1")
	edited.put(".agents/skills/ledger/SKILL.md", "My own.")

	admin.ok("rename", "ledger", "books", "--dry-run").says("Would rename ledger to books")
	admin.exits(exitUsage, "rename", "ledger")
	admin.ok("rename", "ledger", "books").says("Renamed ledger to books")
	admin.ok("show", "ledger").says("default/ledger is now default/books")
	admin.ok("info", "books").says("old names", "default/ledger")

	fresh := newWorkspace(admin)
	fresh.do(0, "install", "ledger").says("ledger has been renamed to books")
	following.do(0, "sync")
	byName.do(0, "sync").says("ledger has been renamed to books")
	updated.do(0, "update")
	for _, w := range []workspace{fresh, following, byName, updated} {
		w.holds(".claude/skills/books/SKILL.md", `name: "books"`)
		w.lacks(".agents/skills/ledger", ".claude/skills/ledger")
		w.leavesAlone(0, "sync")
	}
	edited.do(exitConflict, "sync")
	edited.holds(".agents/skills/ledger/SKILL.md", "My own.")
	edited.lacks(".agents/skills/books")

	// Lock files that have the old name still restore the same bytes, even once another skill has that name.
	admin.ok("rename", "--free", "ledger")
	server.Publish(t, "default", "ledger", "Is another skill.", "Other.")
	for _, w := range []workspace{held, pinned} {
		w.leavesAlone(0, "sync")
		clone := newWorkspace(admin)
		clone.put(lockFile, w.read(lockFile))
		clone.do(0, "install")
		clone.holds(".agents/skills/ledger/SKILL.md", w.read(".agents/skills/ledger/SKILL.md"))
	}
	admin.ok("quarantine", "books@1", "--reason", "Harmful.")
	held.do(0, "sync").says("Harmful.")
	held.lacks(".agents/skills/ledger")
}

func TestAnInstallFollowsASkillThatMovesAway(t *testing.T) {
	server, admin := newLedger(t)
	server.Namespace(t, "shared")
	w := newWorkspace(admin)
	w.do(0, "install", "ledger")
	admin.ok("rename", "ledger", "shared/books").says("does not include")
	w.do(0, "sync")
	server.Publish(t, "shared", "books", ledgerHint, "Later.")
	w.do(0, "sync")
	w.holds(".agents/skills/books/SKILL.md", "Later.")
	w.lacks(".agents/skills/ledger")
}

func TestHookLoadGoesOnByAnOldName(t *testing.T) {
	l := newLaptop(t)
	l.ok("hook", "install")
	l.server.Namespace(t, "other")
	rt.Call(l.server.Client.RenameSkill(l.server.Admin(t), &pb.RenameSkillRequest{
		Namespace: "default", Name: "refunds", NewName: "other/returns",
	})).OK(t)
	rt.Call(l.server.Client.UpdateNamespace(l.server.Admin(t), &pb.UpdateNamespaceRequest{Namespace: "other", Public: new(true)})).OK(t)
	l.agent.ok("hook", "load", "-a", "claude-code", "refunds").says("Pay it back.", "claude-code refunds@1 PATH")
	l.agent.ok("hook", "load", "-a", "claude-code", "refunds@1", "notes/a b.md").says("A note.")
}
