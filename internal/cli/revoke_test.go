package cli

import (
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestRevokingAPrincipal(t *testing.T) {
	t.Parallel()
	to := rt.NewReceiver(t)
	server := rt.New(t, rt.KeywordsOnly, rt.Allow(to.URL))
	admin, ann := adminOf(t, server), signIn(t, server.URL(), server.Token(t, "ann", "default", skill.Maintainer), "default")
	ann.ok("token", "create", "--role", "reader", "--description", "Her agent")
	ann.ok("webhook", "add", to.URL+"/hush")
	ann.exits(exitConflict, "webhook", "add", to.URL+"/hush").says("already sends")

	admin.exits(exitUsage, "token", "revoke")
	admin.exits(exitUsage, "token", "revoke", "admin", "--principal", "ann")
	admin.exits(exitUsage, "token", "revoke", "admin", "--dry-run")
	admin.exits(exitNotFound, "token", "revoke", "--principal", "an").says(`these match: "ann"`)
	admin.ok("token", "revoke", "--principal", "ann", "--dry-run").says("would revoke 2 tokens of ann", "webhook default").omits("hush").
		says("--namespace does not narrow this")
	ann.ok("whoami")
	admin.ok("token", "revoke", "--principal", "ann").says("Revoked 2 tokens of ann", "Her agent", "webhook default")
	ann.exits(exitDenied, "whoami")
}

func TestAReaderListsTheirOwnTokensInAnyScope(t *testing.T) {
	t.Parallel()
	server := rt.New(t, rt.KeywordsOnly)
	token := server.Token(t, "ann", "default", skill.Reader)
	for _, scope := range []string{"default", "default.prod"} {
		signIn(t, server.URL(), token, scope).ok("token", "list").says("ann default=reader", "Only a maintainer").omits("admin")
	}
}
