package cli

import (
	"strings"
	"testing"
)

func TestALaptopWithATokenForOneSet(t *testing.T) {
	server, admin := newLedger(t)
	server.Namespace(t, "vault")
	server.Publish(t, "vault", "keys", "Keeps the keys.", "One.")
	admin.ok("namespace", "create", "team", "--include", "vault,default")
	admin.ok("set", "put", "-n", "team", "prod", "keys", "ledger")
	token := strings.TrimSpace(admin.ok("token", "create", "-n", "team", "--set", "prod", "--principal", "agent").stdout)
	admin.ok("token", "list", "-n", "team").says("agent set=team.prod")
	server.Publish(t, "vault", "keys", "Keeps the keys.", "Two.")

	agent := signIn(t, server.URL(), token, "team.prod")
	agent.ok("whoami").says("team.prod")
	agent.ok("search", "keys").says("vault/keys")
	agent.ok("show", "keys").says("One.")
	agent.exits(exitDenied, "show", "keys", "-n", "team").says("give team.prod as the namespace")
	agent.exits(exitDenied, "show", "tea", "-n", "default").says("team.prod")
	synced, byHand := newWorkspace(agent), newWorkspace(agent)
	synced.do(0, "sync", "team.prod").says("keys@1: installed", "ledger@1: installed")
	byHand.do(0, "install", "keys").says("keys@1: installed")
	clone := newWorkspace(agent)
	clone.git("clone", "-q", strings.Replace(server.URL(), "://", "://token:"+token+"@", 1)+"/git/team.prod.git", ".")
	clone.holds("skills/keys/SKILL.md", "One.")

	admin.ok("set", "put", "-n", "team", "prod", "keys")
	synced.do(0, "sync").says("keys@2: updated", "ledger@1: removed")
	byHand.do(0, "update").says("keys@2: updated")
	admin.ok("quarantine", "-n", "vault", "keys@2", "--reason", "It leaks.")
	synced.do(0, "sync").says("recalled (moved to", "It leaks.")
}

func TestTheHookWithATokenForOneSet(t *testing.T) {
	l := newLaptop(t)
	l.ok("set", "put", "prod", "refunds")
	token := strings.TrimSpace(l.ok("token", "create", "--set", "prod").stdout)
	l.server.Publish(t, "default", "refunds", refundHint, "Not released.")
	signIn(t, l.url, token, "default.prod").ok("hook", "install")
	l.prompt("s", refundPrompt).says("hook load -a claude-code refunds")
	l.agent.ok("hook", "load", "-a", "claude-code", "refunds").says("Pay it back.")
	l.agent.ok("hook", "load", "-a", "claude-code", "refunds@1", "notes/a b.md").says("A note.")
	l.hasUses("refunds", 1)
	if last := l.sent(); !strings.Contains(last[len(last)-1], token) {
		t.Errorf("the hook sent another token: %s", last[len(last)-1])
	}
}
