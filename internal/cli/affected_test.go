//go:build unix

package cli

import (
	"slices"
	"testing"
)

func TestAWithdrawalAsksIfOthersRelyOnIt(t *testing.T) {
	for name, command := range map[string][]string{
		"delete": {"delete", "tea"}, "disable": {"edit", "tea", "--state", "disabled"},
		"quarantine": {"quarantine", "tea@1"}, "recall": {"quarantine", "tea@1", "--everywhere"},
	} {
		t.Run(name, func(t *testing.T) {
			server, admin := newLedger(t)
			server.Publish(t, "default", "picnic", ledgerHint, "Use the tea skill.")
			admin.ok("set", "put", "prod", "tea")
			affected := []string{"sets that lose it: default.prod", "skills that depend on it: default/picnic"}
			with := func(flag string) []string { return append(slices.Clip(command), flag) }

			admin.answering(typing("n"), 0, with("--dry-run")...).says(affected...).says("Would").omits("[y/N]")
			admin.answering(typing("n"), exitFailed, command...).says(affected...).says("[y/N]")
			admin.ok("show", "tea").says("One.")
			admin.answering(typing("y"), 0, command...).says(affected...)
			admin.ok("set", "show", "prod").says("left out")
		})
	}
}

func TestAWithdrawalAsksNoOneElse(t *testing.T) {
	_, admin := newLedger(t)
	admin.ok("set", "put", "prod", "tea", "jam")
	admin.answering(typing("n"), 0, "quarantine", "ledger@1").omits("[y/N]")
	admin.answering(typing("n"), 0, "deprecate", "tea").omits("[y/N]", "lose it")
	admin.answering(typing("n"), 0, "quarantine", "tea@1", "--yes").omits("[y/N]").says("sets that lose it: default.prod")
	admin.ok("edit", "jam", "--state", "disabled").says("sets that lose it: default.prod")
	admin.ok("edit", "jam", "--state", "active")
	admin.answering(typing("n"), 0, "delete", "jam", "--json").omits("[y/N]").says("affects-sets")
}

func TestARemovalFromASetAsksIfMembersDependOnIt(t *testing.T) {
	server, admin := newLedger(t)
	server.Publish(t, "default", "picnic", ledgerHint, "Use the tea skill.")
	admin.ok("set", "put", "staging", "picnic").says("the set lacks default/tea, on which these members depend: default/picnic")
	admin.ok("set", "put", "prod", "picnic", "tea", "jam").omits("depend")
	const loses = "the set loses default/tea, on which these members depend: default/picnic"
	admin.answering(typing("n"), 0, "set", "remove", "prod", "jam").omits("[y/N]")
	admin.answering(typing("n"), exitFailed, "set", "remove", "prod", "tea").says(loses, "remove tea from default.prod?")
	admin.answering(typing("n"), exitFailed, "set", "put", "prod", "picnic").says(loses)
	admin.answering(typing("n"), exitFailed, "set", "promote", "staging", "prod").says(loses)
	admin.answering(typing("y"), 0, "set", "remove", "prod", "tea").says("removed tea@1")
}

func TestAChangeWhileTheUserReadsCancelsAWithdrawal(t *testing.T) {
	label := []string{"label", "tea", "kind=green"}
	for name, c := range map[string]struct{ command, meanwhile []string }{
		"delete":      {[]string{"delete", "tea"}, label},
		"disable":     {[]string{"edit", "tea", "--state", "disabled"}, label},
		"quarantine":  {[]string{"quarantine", "tea@1"}, label},
		"recall":      {[]string{"quarantine", "tea@1", "--everywhere"}, label},
		"another set": {[]string{"delete", "tea"}, []string{"set", "put", "other", "tea"}},
		"set remove":  {[]string{"set", "remove", "prod", "tea"}, []string{"set", "add", "prod", "jam"}},
		"set promote": {[]string{"set", "promote", "staging", "prod"}, []string{"set", "add", "staging", "jam"}},
	} {
		t.Run(name, func(t *testing.T) {
			server, admin := newLedger(t)
			server.Publish(t, "default", "picnic", ledgerHint, "Use the tea skill.")
			admin.ok("set", "put", "prod", "picnic", "tea")
			admin.ok("set", "put", "staging", "picnic")
			admin.answering(func() string {
				admin.ok(c.meanwhile...)
				return "y"
			}, exitConflict, c.command...)
			admin.ok("show", "-n", "default.prod", "tea").says("One.")
			admin.answering(typing("y"), 0, c.command...).says("[y/N]")
		})
	}
}

func TestAnOldPinIsQuarantinedThoughANewcomerHasItsName(t *testing.T) {
	for _, flag := range []string{"--everywhere=false", "--everywhere"} {
		t.Run(flag, func(t *testing.T) {
			server, admin := newLedger(t)
			admin.ok("set", "put", "prod", "tea")
			admin.ok("rename", "tea", "chai")
			admin.ok("rename", "--free", "tea")
			server.Publish(t, "default", "tea", ledgerHint, "A newcomer.")
			admin.answering(typing("y"), 0, "quarantine", "tea@1", flag).
				says("sets that lose it: default.prod", "[y/N]", "chai@1 is quarantined")
		})
	}
}
