package console_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

const teamWebhooks = "/ui/namespaces/team/webhooks"

// awaitText loads a page until it shows a text, in any case.
func awaitText(v *consoletest.Visitor, path, text string) (p consoletest.Page) {
	v.T.Helper()
	rt.Eventually(v.T, path+" to say "+text, func() bool {
		p = v.Get(path)
		return strings.Contains(strings.ToLower(consoletest.TextOf(p.HTML)), strings.ToLower(text))
	})
	return p
}

func TestAWebhookLooksBrokenForAsLongAsItIs(t *testing.T) {
	to := rt.NewReceiver(t)
	tm := rt.NewTeam(t, rt.Allow(to.URL))
	hook := rt.Call(tm.Client.CreateWebhook(tm.AsAdmin,
		&pb.CreateWebhookRequest{Namespace: "team", Url: to.URL, Events: []string{"skill", "set"}})).OK(t)
	to.Secret.Store(&hook.Secret)
	v, page := consoletest.SignedIn(t, tm.Server, tm.AdminToken), teamWebhooks+"/"+hook.Id
	tm.PublishNotes(tm.AsPublisher, "one")
	awaitText(v, page, "delivered").Is(200, "skill.publish by publisher", "team/notes@1").Lacks("failing")

	to.Status.Store(http.StatusInternalServerError)
	tm.PutSet("prod", "notes")
	awaitText(v, teamWebhooks, "failing").Is(200, "The receiver answered 500 Internal Server Error.")
	v.Get(page).Is(200, "failing", "set.put by admin", "The set team.prod", "not delivered yet")
	consoletest.SignedIn(t, tm.Server, tm.Token(t, "audrey", "team", skill.Auditor)).Get(teamWebhooks).
		Is(200, "failing").Lacks("Internal Server Error", `action="`+teamWebhooks)

	// An old failure does not count against a receiver that has since taken an event.
	rt.Eventually(t, "the event to be given up on", func() bool {
		return tm.Exec(`UPDATE webhook_deliveries SET state = 'failed' WHERE state = 'pending' AND next_attempt_at > now() + '1s'`) == 1
	})
	to.Status.Store(0)
	tm.PublishNotes(tm.AsAdmin, "two")
	rt.Eventually(t, "the webhook to look well", func() bool { return !strings.Contains(v.Get(teamWebhooks).HTML, "failing") })
	v.Get(teamWebhooks).Is(200, "1 event given up on")
}

func TestFailuresToReachAHostAreInPlainWords(t *testing.T) {
	hosts := rt.BrokenHosts(t)
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice that its caller has gone.
		<-r.Context().Done()
	}))
	t.Cleanup(hung.Close)
	tm := rt.NewTeam(t, rt.Allow(append(slices.Collect(maps.Keys(hosts)), hung.URL)...))
	v := consoletest.SignedIn(t, tm.Server, tm.AdminToken)
	add := func(url string) string {
		return v.Post(teamWebhooks, "url", url, "events", "skill").Is(200).URL.Path
	}
	pages := map[string]string{add(hung.URL): "the receiver did not answer within 15 seconds"}
	for url, words := range hosts {
		pages[add(url)] = words
		name := strings.Repeat("s", len(pages))
		source := v.Post("/ui/namespaces/team/sources", "name", name, "url", url+"/repo", "every", "0").Is(200)
		pages[source.URL.Path] = words
	}
	// A stored URL stops being allowed when the operator narrows the list.
	barred := add(hung.URL + "/barred")
	tm.Exec(`UPDATE webhook_endpoints SET url = replace(url, 'http:', 'https:') WHERE url LIKE '%/barred'`)
	pages[barred] = "the registry did not connect, because this URL"
	tm.PublishNotes(tm.AsAdmin, "one")
	for page, words := range pages {
		shown := awaitText(v, page, words)
		shown.HTML = hiddenFields.ReplaceAllString(shown.HTML, "") // Their random values can spell EOF.
		shown.Lacks("deadline", "dial tcp", "x509", "EOF", "info/refs")
	}
}
