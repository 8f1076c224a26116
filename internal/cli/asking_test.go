//go:build unix

package cli

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// questioned is a standard error stream that calls a function whenever a question is written to it.
type questioned struct {
	bytes.Buffer
	answer func()
}

func (q *questioned) Write(p []byte) (int, error) {
	if strings.Contains(string(p), "[y/N]") {
		q.answer()
	}
	return q.Buffer.Write(p)
}

// answering runs skillctl on a terminal. If it asks a question, the user types what answer returns.
func (u user) answering(answer func() string, want int, args ...string) output {
	u.t.Helper()
	keyboard, terminal, err := pty.Open()
	if err != nil {
		u.t.Fatal(err)
	}
	defer keyboard.Close()
	defer terminal.Close()
	var stdout bytes.Buffer
	stderr := &questioned{answer: func() { rt.Call(keyboard.WriteString(answer() + "\n")).OK(u.t) }}
	if code := Run(u.t.Context(), slices.Concat(u.flags, args), terminal, &stdout, stderr); code != want {
		u.t.Fatalf("skillctl %q exited %d, want %d:\n%s%s", args, code, want, &stdout, stderr)
	}
	return output{u.t, stdout.String(), stderr.String()}
}

func typing(text string) func() string { return func() string { return text } }

func TestSetPutAsksBeforeItRemovesMembers(t *testing.T) {
	_, admin := newLedger(t)
	admin.answering(typing("n"), 0, "set", "put", "prod", "ledger", "tea").omits("[y/N]")
	admin.answering(typing("n"), 0, "set", "put", "prod", "ledger", "tea", "jam").omits("[y/N]")
	admin.answering(typing("n"), 0, "set", "put", "prod", "jam", "--dry-run").omits("[y/N]")
	admin.answering(typing("n"), exitFailed, "set", "put", "prod", "jam").says("ledger@1", "tea@1", "remove 2 members from default.prod?")
	admin.ok("set", "show", "prod").says("ledger", "tea")
	admin.answering(typing("y"), 0, "set", "put", "prod", "ledger", "tea").says("remove 1 member", "is now version 3")
	admin.answering(typing("n"), 0, "set", "put", "prod", "ledger", "--yes").omits("[y/N]")
	admin.ok("set", "put", "prod", "tea").says("removed ledger@1")
}

func TestSetPutDoesOnlyWhatWasConfirmed(t *testing.T) {
	_, admin := newLedger(t)
	meanwhile := func(args ...string) func() string {
		return func() string {
			admin.ok(args...)
			return "y"
		}
	}
	admin.ok("set", "put", "prod", "ledger", "tea")
	admin.answering(meanwhile("set", "put", "prod", "--all"), exitConflict, "set", "put", "prod", "tea")
	admin.answering(meanwhile("set", "put", "prod", "--all", "--follow"), exitConflict, "set", "delete", "prod")
	admin.ok("set", "put", "prod", "--all")

	// The set is as it was, but the same request would now remove more.
	admin.ok("edit", "jam", "--state", "disabled")
	admin.answering(meanwhile("edit", "tea", "--state", "disabled"), exitConflict, "set", "put", "prod", "--refresh")
	admin.ok("set", "show", "prod").says("jam 1 default", "tea 1 default")
}

func TestSetDeleteAsks(t *testing.T) {
	_, admin := newLedger(t)
	for _, name := range []string{"a", "b", "c"} {
		admin.ok("set", "put", name, "ledger", "tea")
	}
	admin.answering(typing(""), exitFailed, "set", "delete", "a").says("default.a", "2 members")
	admin.answering(typing("y"), 0, "set", "delete", "a").says("Deleted")
	admin.answering(typing("n"), 0, "set", "delete", "b", "--yes").omits("[y/N]")
	admin.ok("set", "delete", "c")
}

func TestTurningTheRecordOfAccessOffAsks(t *testing.T) {
	_, admin := newLedger(t)
	on := []string{"namespace", "edit", "default", "--record-access"}
	off := []string{"namespace", "edit", "default", "--record-access=false"}
	admin.answering(typing("n"), 0, off...).omits("[y/N]")
	admin.answering(typing("n"), 0, on...).omits("[y/N]")
	admin.answering(typing("n"), exitFailed, off...).says("erase")
	admin.answering(func() string {
		admin.ok("namespace", "edit", "default", "--description", "Changed meanwhile.")
		return "y"
	}, exitConflict, off...)
	admin.answering(typing("y"), 0, off...).says("[y/N]")
	admin.ok(on...)
	admin.answering(typing("n"), 0, append(off, "--yes")...).omits("[y/N]")
	admin.ok(on...)
	admin.ok(off...)
}

func TestSetApproveDecidesOnlyWhatItShowed(t *testing.T) {
	server, admin := newLedger(t)
	bob := signIn(t, server.URL(), server.Token(t, "bob", "default", "maintainer"), "default")
	admin.ok("set", "put", "prod", "ledger")
	admin.ok("set", "protect", "prod")
	admin.ok("set", "add", "prod", "tea")
	bob.answering(typing("n"), exitFailed, "set", "approve", "prod").says("added tea@1", "nothing was changed")
	bob.answering(func() string {
		admin.ok("set", "remove", "prod", "ledger")
		return "y"
	}, exitConflict, "set", "approve", "prod").says("added tea@1", "not the change that now waits")
	bob.answering(typing("y"), 0, "set", "approve", "prod").says("removed ledger@1", "now serves version 2")
}

func TestRevokingAPrincipalAsks(t *testing.T) {
	server, admin := newLedger(t)
	ann := signIn(t, server.URL(), server.Token(t, "ann", "default", "reader"), "default")
	admin.answering(typing("n"), exitFailed, "token", "revoke", "--principal", "ann").says("default=reader", "revoke 1 token of ann?")
	ann.ok("whoami")
	admin.answering(typing("y"), 0, "token", "revoke", "--principal", "ann").says("Revoked 1 token")
	ann.exits(exitDenied, "whoami")
}
