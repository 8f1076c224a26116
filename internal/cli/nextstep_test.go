package cli

import "testing"

func TestAHookLoadWarnsOfWhatIsOnItsWayOut(t *testing.T) {
	l := newLaptop(t)
	l.ok("hook", "install", "--global")
	load := func(ref string) output { return l.agent.ok("hook", "load", "-a", "claude-code", ref) }
	load("refunds").omits("deprecated", "withdrawn")

	l.ok("deprecate", "refunds", "--replacement", "ledger", "-m", `It is "old".`)
	load("refunds").says(`deprecated, for this reason: "It is \"old\"." Prefer the skill "ledger".`, "Pay it back.")
	l.ok("yank", "ledger@1")
	load("ledger@1").says("This revision has been withdrawn.", "Add it up.")
}

func TestARestoreSaysHowToMakeTheRevisionCurrent(t *testing.T) {
	server, admin := newLedger(t)
	server.Publish(t, "default", "ledger", ledgerHint, "Two.")
	const next = "skillctl rollback -n default ledger@2"
	admin.ok("yank", "ledger@2")
	admin.ok("restore", "ledger@2").says(next)
	admin.ok("rollback", "-n", "default", "ledger@2").says("get revision 2")
	admin.ok("quarantine", "ledger@2", "--everywhere").omits(next)
	admin.ok("restore", "ledger@2", "--everywhere").says(next)

	admin.ok("yank", "tea@1")
	admin.ok("restore", "tea@1").says("get revision 1").omits("rollback")
}

func TestAMistypedSetIsNotTakenForADeletedOne(t *testing.T) {
	_, admin := newLedger(t)
	admin.ok("set", "put", "prod", "ledger")
	w := newWorkspace(admin)
	w.do(0, "sync", "default.prod")
	w.do(exitNotFound, "sync", "default.prd").omits("--unsubscribe")
	admin.ok("set", "delete", "prod")
	w.do(exitNotFound, "sync").says("--unsubscribe")
}

func TestAnImportCountsOnlyTheWarningsThatItsReportLacks(t *testing.T) {
	_, admin := newLedger(t)
	write := func(name string) string {
		return writeTree(t, t.TempDir(), map[string]string{
			"toast/SKILL.md": "---\nname: " + name + "\ndescription: Browns a slice of bread. Use when making breakfast.\n---\nWait.\n",
		})
	}
	admin.ok("import", write("toast"), "--propose").says("pending").omits("warning")
	admin.ok("import", write("Brown Toast")).says("warning", "add --verbose")
}
