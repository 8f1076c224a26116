//go:build unix

package cli

import (
	"strings"
	"testing"
)

func TestPolicySetPreviewsAsksAndKeepsWhatIsNotGiven(t *testing.T) {
	_, admin := newLedger(t)
	admin.ok("policy", "set", "--no-public", "--dry-run").says("default", "public", "stay private", "nothing was changed")
	admin.answering(typing("n"), exitFailed, "policy", "set", "--no-public").says("stay private", "change the policy?")
	admin.ok("namespace", "list").says("public")

	meanwhile := func() string {
		admin.ok("policy", "set", "--require-check", "scanner", "--hold", "hidden-unicode").says("requiredChecks", "rescan all namespaces")
		return "y"
	}
	admin.answering(meanwhile, exitConflict, "policy", "set", "--no-public")
	admin.answering(typing("y"), 0, "policy", "set", "--no-public")
	admin.answering(typing("n"), 0, "policy", "set", "--no-public").says("already has these settings").omits("[y/N]")
	admin.exits(exitConflict, "namespace", "edit", "default", "--public").says("policy allows no public namespace")

	admin.ok("policy", "set", "--require-check", "")
	admin.ok("policy", "show", "--json").says("noPublic", "hidden-unicode").omits("scanner")
}

func TestAnAuditorOfAllNamespaces(t *testing.T) {
	server, admin := newLedger(t)
	made := admin.ok("token", "create", "-n", "-", "--role", "auditor", "--grant", "-=checker", "--principal", "audit")
	auditor := signIn(t, server.URL(), strings.TrimSpace(made.stdout), "default")
	auditor.ok("whoami").says("-=auditor,-=checker")
	auditor.ok("audit", "-n", "-").says("token.create", "auditor and checker")
	auditor.ok("namespace", "show", "default").says("auditor, checker")
	auditor.exits(exitDenied, "policy", "set", "--no-public")
}
