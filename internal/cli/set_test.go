package cli

import "testing"

func TestChangingOneSkillOfASet(t *testing.T) {
	_, admin := newLedger(t)
	admin.ok("set", "put", "prod", "--all")
	admin.ok("set", "remove", "prod", "tea", "--dry-run").says("removed tea@1", "1 member would change").omits("ledger")
	admin.ok("set", "remove", "prod", "tea").says("removed tea@1", "now version 2")
	admin.ok("set", "show", "prod").says("every active skill; except tea")
	admin.ok("set", "put", "staging", "--all", "--except", "ledger").says("tea@1").omits("ledger")
	admin.exits(exitUsage, "set", "promote", "staging", "prod", "--only", "").says("needs a skill's name")
	admin.ok("set", "promote", "staging", "prod", "--only", "tea").says("added tea@1", "now version 3").omits("ledger")
	admin.ok("set", "add", "staging", "ledger@1").says("added ledger@1").omits("tea")
	admin.ok("set", "history", "prod").says("remove", "promote")
}
