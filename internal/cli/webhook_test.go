package cli

import (
	"net/http"
	"strings"
	"testing"

	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

func TestAFailingWebhookIsShownWithWhatItMissed(t *testing.T) {
	t.Parallel()
	hook := rt.NewReceiver(t)
	hook.Status.Store(http.StatusInternalServerError)
	admin := adminOf(t, rt.New(t, rt.KeywordsOnly, rt.Allow(hook.URL)))
	id := decoded[struct{ ID string }](admin.ok("webhook", "add", hook.URL, "--event", "skill.publish", "--json")).ID
	admin.ok("webhook", "list").says("enabled")
	admin.ok("publish", skillFolder(t, "tea", "Boil water."))
	rt.Eventually(t, "the webhook to fail", func() bool { return strings.Contains(admin.ok("webhook", "list").stdout, "failing") })
	admin.ok("webhook", "deliveries", id).says("default/tea@1", "the receiver answered")
}
