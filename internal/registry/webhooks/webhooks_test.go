package webhooks_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/skill"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/migrations"
)

func add(t *testing.T, tm *rt.Team, to *rt.Receiver, events ...string) string {
	w := rt.Call(tm.Client.CreateWebhook(tm.AsMaintainer, &pb.CreateWebhookRequest{Namespace: "team", Url: to.URL, Events: events})).OK(t)
	to.Secret.Store(&w.Secret)
	return w.Id
}

func TestAWebhookOfAllNamespaces(t *testing.T) {
	to, own := rt.NewReceiver(t), rt.NewReceiver(t)
	tm := rt.NewTeam(t, rt.Allow(to.URL, own.URL))
	add(t, tm, own)
	token := rt.Call(tm.Client.CreateToken(tm.AsAdmin, &pb.CreateTokenRequest{Principal: "ada", Admin: true})).OK(t)
	ada := rt.As(t.Context(), token.Secret)
	create := &pb.CreateWebhookRequest{Namespace: "-", Url: to.URL, Events: []string{"skill", "policy"}}
	hook := rt.Call(tm.Client.CreateWebhook(ada, create)).OK(t)
	to.Secret.Store(&hook.Secret)
	rt.Call(tm.Client.CreateWebhook(ada, create)).Fails(t, codes.AlreadyExists, hook.Id)
	tm.Namespace(t, "later")
	tm.Publish(t, "later", "tea", "d", "i")
	if got := to.Await(t, "skill.publish", 1)[0]; got.Data.Namespace != "later" {
		t.Errorf("it got %+v", got)
	}
	rt.Call(tm.Client.UpdatePolicy(tm.AsAdmin, &pb.UpdatePolicyRequest{RequireReview: new(true)})).OK(t)
	policy := to.Await(t, "policy.update", 1)[0]
	if policy.Data.Namespace != "" || !strings.HasPrefix(policy.Text, "admin changed the policy (") {
		t.Errorf("it got %+v", policy)
	}
	rt.Call(tm.Client.Redeliver(ada, &pb.RedeliverRequest{Namespace: "-", Id: hook.Id, EventId: policy.ID})).OK(t)
	to.Await(t, "policy.update", 2)
	deliveries := &pb.ListDeliveriesRequest{Namespace: "-", Id: hook.Id}
	if got := rt.Call(tm.Client.ListDeliveries(ada, deliveries)).OK(t); len(got.Deliveries) != 2 {
		t.Errorf("its deliveries are %v", got)
	}

	auditor := rt.As(t.Context(), tm.Token(t, "ida", "-", skill.Auditor))
	if got := rt.Call(tm.Client.ListWebhooks(auditor, &pb.ListWebhooksRequest{Namespace: "-"})).OK(t).Webhooks; len(got) != 1 ||
		strings.HasSuffix(got[0].Url, "/hook") {
		t.Errorf("an auditor is shown %v", got)
	}
	rt.Call(tm.Client.ListDeliveries(auditor, deliveries)).Fails(t, codes.PermissionDenied, "admin")
	rt.Call(tm.Client.ListWebhooks(tm.AsMaintainer, &pb.ListWebhooksRequest{Namespace: "-"})).Fails(t, codes.PermissionDenied, "admin")
	for namespace, code := range map[string]codes.Code{"-": codes.PermissionDenied, "team": codes.NotFound} {
		rt.Call(tm.Client.ListDeliveries(tm.AsMaintainer, &pb.ListDeliveriesRequest{Namespace: namespace, Id: hook.Id})).Fails(t, code, "")
		rt.Call(tm.Client.Redeliver(tm.AsMaintainer, &pb.RedeliverRequest{Namespace: namespace, Id: hook.Id})).Fails(t, code, "")
		rt.Call(tm.Client.DeleteWebhook(tm.AsMaintainer, &pb.DeleteWebhookRequest{Namespace: namespace, Id: hook.Id})).Fails(t, code, "")
	}
	seen := fmt.Sprint(own.Got(""), rt.Call(tm.Client.ListWebhooks(tm.AsMaintainer, &pb.ListWebhooksRequest{Namespace: "team"})).OK(t),
		rt.Call(tm.Client.ListAuditEvents(tm.AsMaintainer, &pb.ListAuditEventsRequest{Namespace: "-"})).OK(t))
	if strings.Contains(seen, hook.Id) || strings.Contains(seen, "later") {
		t.Errorf("a maintainer sees %s", seen)
	}

	left := rt.Call(tm.Client.RevokePrincipal(tm.AsAdmin, &pb.RevokePrincipalRequest{Principal: "ada"})).OK(t).Integrations
	if len(left) != 1 || left[0].Namespace != "-" || left[0].Name != hook.Id {
		t.Errorf("the leaver set up %v", left)
	}
	rt.Call(tm.Client.DeleteWebhook(tm.AsAdmin, &pb.DeleteWebhookRequest{Namespace: "-", Id: hook.Id})).OK(t)
	if got := rt.Call(tm.Client.ListWebhooks(tm.AsAdmin, &pb.ListWebhooksRequest{Namespace: "-"})).OK(t).Webhooks; len(got) > 0 {
		t.Errorf("%v is left", got)
	}
}

func TestWhatAWebhookHears(t *testing.T) {
	all, some := rt.NewReceiver(t), rt.NewReceiver(t)
	tm := rt.NewTeam(t, rt.Allow(all.URL, some.URL))
	add(t, tm, some, "revision", "skill.delete")
	id := add(t, tm, all)
	for want, req := range map[string]*pb.CreateWebhookRequest{
		"--outbound-allow": {Url: all.URL + "s"}, `event "skill.publsh"`: {Url: all.URL, Events: []string{"skill.publsh"}},
	} {
		req.Namespace = "team"
		rt.Call(tm.Client.CreateWebhook(tm.AsMaintainer, req)).Fails(t, codes.InvalidArgument, want)
	}
	tm.Publish(t, "default", "elsewhere", "d", "i")
	dry := rt.Notes("never")
	dry.ValidateOnly = true
	rt.Call(tm.Client.PublishSkill(tm.AsPublisher, dry)).OK(t)
	tm.PublishNotes(tm.AsPublisher, "one")
	rt.Call(tm.Client.SetRevisionStatus(tm.AsMaintainer, &pb.SetRevisionStatusRequest{
		Namespace: "team", Name: "notes", Revision: "1", Status: "quarantined", Reason: "<!channel> a & b\n<https://evil.test|click>",
	})).OK(t)

	const want = "maintainer quarantined notes@1 in team (reason: &lt;!channel&gt; a &amp; b &lt;https://evil.test|click&gt;)"
	if got := some.Await(t, "revision.quarantine", 1)[0]; got.Text != want || got.Data.Skill != "notes" || len(some.Got("")) != 1 {
		t.Errorf("the webhook for some events got %+v", some.Got(""))
	}
	all.Await(t, "skill.publish", 1)
	var queued []string
	for _, d := range rt.Call(tm.Client.ListDeliveries(tm.AsMaintainer, &pb.ListDeliveriesRequest{Namespace: "team",
		Id: id})).OK(t).Deliveries {
		queued = append(queued, d.Event)
	}
	rt.WantList(t, queued, "revision.quarantine", "skill.publish", "webhook.create")
	rt.Call(tm.Client.ListDeliveries(tm.AsAdmin, &pb.ListDeliveriesRequest{Namespace: "default", Id: id})).
		Fails(t, codes.NotFound, "no webhook")
}

func TestRetriesAndRedelivery(t *testing.T) {
	to := rt.NewReceiver(t)
	tm := rt.NewTeam(t, rt.Allow(to.URL))
	id := add(t, tm, to, "skill")
	await := func(state string) (d *pb.Delivery) {
		t.Helper()
		rt.Eventually(t, "the delivery to be "+state, func() bool {
			d = rt.Call(tm.Client.ListDeliveries(tm.AsMaintainer, &pb.ListDeliveriesRequest{Namespace: "team", Id: id})).OK(t).Deliveries[0]
			return d.State == state && d.LastStatus != 0
		})
		return d
	}
	to.Status.Store(http.StatusInternalServerError)
	tm.PublishNotes(tm.AsProposer, "one")
	if d := await("pending"); d.LastStatus != http.StatusInternalServerError ||
		!d.NextAttemptTime.AsTime().After(d.LastAttemptTime.AsTime()) {
		t.Errorf("after one failure the delivery is %v", d)
	}
	rt.Eventually(t, "it to be on its last attempt", func() bool {
		return tm.Exec(`UPDATE webhook_deliveries SET attempts = 8, next_attempt_at = now() WHERE next_attempt_at > now()`) == 1
	})
	d := await("failed")
	metrics := tm.HTTP(t, "GET", "/metrics", "", "").Body
	for _, want := range []string{
		`skillreg_webhook_deliveries{state="failed"} 1`, "skillreg_reviews_waiting 1", "skillreg_sources_stale 0",
	} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
	to.Status.Store(0)
	rt.Call(tm.Client.Redeliver(tm.AsMaintainer, &pb.RedeliverRequest{Namespace: "team", Id: id, EventId: "absent"})).
		Fails(t, codes.NotFound, "no delivery")
	for _, event := range []string{"", d.EventId} {
		reply := rt.Call(tm.Client.Redeliver(tm.AsMaintainer, &pb.RedeliverRequest{Namespace: "team", Id: id, EventId: event})).OK(t)
		if reply.Queued != 1 {
			t.Errorf("redelivering %q queued %d", event, reply.Queued)
		}
		await("delivered")
	}
	if got := to.Got(""); len(got) < 4 || slices.ContainsFunc(got, func(m rt.Message) bool { return m.ID != d.EventId }) {
		t.Errorf("want four attempts with the ID %s, got %+v", d.EventId, got)
	}
}

func TestEveryActionCanBeSubscribedTo(t *testing.T) {
	named, met := regexp.MustCompile(`(?:[rR]ecord|Events?)\("([a-z]+\.[a-z]+)"`), 0
	for _, path := range rt.Call(fs.Glob(os.DirFS(".."), "*/*.go")).OK(t) {
		for _, m := range named.FindAllSubmatch(rt.Call(os.ReadFile("../"+path)).OK(t), -1) {
			if met++; !slices.Contains(skill.Actions(), string(m[1])) {
				t.Errorf("%s records %s, which skill.Actions lacks", path, m[1])
			}
		}
	}
	if met == 0 {
		t.Error("no action was found in the source")
	}
}

func TestTheSameWebhookIsRefused(t *testing.T) {
	to := rt.NewReceiver(t)
	tm := rt.NewTeam(t, rt.Allow(to.URL))
	create := func(on *rt.Server, url string, events ...string) (*pb.Webhook, error) {
		return on.Client.CreateWebhook(tm.AsMaintainer, &pb.CreateWebhookRequest{Namespace: "team", Url: url, Events: events})
	}
	var racing sync.WaitGroup
	for _, on := range []*rt.Server{tm.Server, tm.Replica(t), tm.Replica(t)} {
		racing.Go(func() { _, _ = create(on, to.URL, "set", "skill.delete") }) // The list tells.
	}
	racing.Wait()
	list := func() []*pb.Webhook {
		return rt.Call(tm.Client.ListWebhooks(tm.AsMaintainer, &pb.ListWebhooksRequest{Namespace: "team"})).OK(t).GetWebhooks()
	}
	if len(list()) != 1 {
		t.Fatalf("a race left %v", list())
	}
	first := list()[0].GetId()
	rt.Call(create(tm.Server, to.URL, "skill.delete", "set")).Fails(t, codes.AlreadyExists, first)
	rt.Call(create(tm.Server, strings.Replace(to.URL, "http", "HTTP", 1), "set.put")).Fails(t, codes.AlreadyExists, first)
	rt.Call(create(tm.Server, to.URL+"?another", "set")).OK(t)
	rt.Call(create(tm.Server, to.URL, "tag")).OK(t)
	all := rt.Call(create(tm.Server, to.URL)).OK(t).GetId()
	rt.Call(create(tm.Server, to.URL)).Fails(t, codes.AlreadyExists, all)

	// An earlier release may have stored one twice.
	tm.Exec(`INSERT INTO webhook_endpoints (id, namespace_id, url, events, secret)
		SELECT 'twin', namespace_id, url, events, secret FROM webhook_endpoints WHERE id = $1`, first)
	if len(list()) != 5 {
		t.Errorf("with a stored twin, the webhooks are %v", list())
	}
	rt.Call(tm.Client.DeleteWebhook(tm.AsMaintainer, &pb.DeleteWebhookRequest{Namespace: "team", Id: "twin"})).OK(t)
}

func TestAnUpgradeChangesOnlyTheBodiesOfKnownChats(t *testing.T) {
	tm := rt.NewTeam(t, rt.KeywordsOnly, rt.Allow("none"))
	tm.Exec(`INSERT INTO webhook_endpoints (id, namespace_id, url, events, secret)
		SELECT i, 0, url, '{rescan}', '' FROM unnest($1::text[]) WITH ORDINALITY u (url, i)`, []string{
		"https://hooks.slack.com/services/T/B/x", "https://discord.com/api/webhooks/1/x/slack",
		"https://hooks.slack.com/triggers/T/1/x", "https://e.environment.api.powerplatform.com/flow",
	})
	migration := string(rt.Call(fs.ReadFile(migrations.Files, rt.Call(fs.Glob(migrations.Files, "*_webhook_pace.sql")).OK(t)[0])).OK(t))
	for _, update := range regexp.MustCompile(`UPDATE webhook_endpoints .*`).FindAllString(migration, -1) {
		tm.Exec(update)
	}
	var formats []string
	for _, w := range rt.Call(tm.Client.ListWebhooks(tm.AsAdmin, &pb.ListWebhooksRequest{Namespace: "-"})).OK(t).Webhooks {
		formats = append(formats, w.Format)
	}
	rt.WantList(t, formats, "slack", "discord", "standard", "standard")
}
