package webhooks_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/testing/consoletest"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// endpoint is a receiver whose answers a test decides.
type endpoint struct {
	URL string
	mu  sync.Mutex
	// types holds each request's event, in the order of arrival.
	types []string
}

// newEndpoint starts one. answer is told how many requests have arrived, this one included.
func newEndpoint(t testing.TB, answer func(w http.ResponseWriter, n int)) *endpoint {
	e := &endpoint{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Type string }
		_ = json.NewDecoder(r.Body).Decode(&body) // A test of the types notices.
		e.mu.Lock()
		e.types = append(e.types, body.Type)
		n := len(e.types)
		e.mu.Unlock()
		answer(w, n)
	}))
	t.Cleanup(server.Close)
	e.URL = server.URL + "/hook"
	return e
}

func (e *endpoint) got() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.types)
}

// hook is a webhook of the namespace "default", for the events of skills and revisions.
type hook struct {
	*rt.Server
	t  testing.TB
	id string
}

func newHook(t testing.TB, to *endpoint) hook {
	s := rt.New(t, rt.KeywordsOnly, rt.Allow(to.URL))
	create := &pb.CreateWebhookRequest{Namespace: "default", Url: to.URL, Events: []string{"skill", "revision"}}
	return hook{s, t, rt.Call(s.Client.CreateWebhook(s.Admin(t), create)).OK(t).Id}
}

// backlog queues n events at once, which publishing would take a while to do.
func (h hook) backlog(n int) {
	conn := rt.Call(pgx.Connect(h.t.Context(), h.Config.DatabaseURL)).OK(h.t)
	defer conn.Close(h.t.Context())
	rt.Call(conn.Exec(h.t.Context(), `WITH events AS (
			INSERT INTO audit_events (principal, token_id, action, namespace_id, namespace, skill, revision, details)
			SELECT 'admin', '', 'skill.publish', id, name, 'skill-' || i, 1, '{}' FROM namespaces, generate_series(1, $2) i
			WHERE name = 'default' RETURNING position)
		INSERT INTO webhook_deliveries (webhook_id, event_position) SELECT $1, position FROM events ORDER BY position`, h.id, n)).OK(h.t)
}

func (h hook) state() *pb.Webhook {
	return rt.Call(h.Client.ListWebhooks(h.Admin(h.t), &pb.ListWebhooksRequest{Namespace: "default"})).OK(h.t).Webhooks[0]
}

func (h hook) deliveries() []*pb.Delivery {
	list := &pb.ListDeliveriesRequest{Namespace: "default", Id: h.id, PageSize: 1000}
	return rt.Call(h.Client.ListDeliveries(h.Admin(h.t), list)).OK(h.t).Deliveries
}

func (h hook) drained() {
	h.t.Helper()
	rt.Eventually(h.t, "the backlog to be sent", func() bool { return h.state().PendingDeliveries == 0 })
}

func (h hook) redeliver() int32 {
	return rt.Call(h.Client.Redeliver(h.Admin(h.t), &pb.RedeliverRequest{Namespace: "default", Id: h.id})).OK(h.t).Queued
}

func (h hook) quarantine(name string) {
	request := &pb.SetRevisionStatusRequest{Namespace: "default", Name: name, Revision: "1", Status: "quarantined", Reason: "It leaks."}
	rt.Call(h.Client.SetRevisionStatus(h.Admin(h.t), request)).OK(h.t)
}

func TestARecallOvertakesABacklogThatIsBeingSent(t *testing.T) {
	t.Parallel()
	const backlog, stallAt, inFlight = 400, 100, 16
	recalled := make(chan struct{})
	to := newEndpoint(t, func(_ http.ResponseWriter, n int) {
		if n >= stallAt {
			select {
			case <-recalled:
			case <-t.Context().Done():
			}
		}
	})
	h := newHook(t, to)
	h.Replica(t)
	h.Publish(t, "default", "tea", "d", "i")
	h.backlog(backlog)
	rt.Eventually(t, "the receiver to stall", func() bool { return len(to.got()) >= stallAt })
	h.quarantine("tea")
	close(recalled)
	h.drained()
	got := to.got()
	if at := slices.Index(got, "revision.quarantine"); at < stallAt || at >= stallAt+2*inFlight {
		t.Errorf("the recall was made during request %d, and was request %d", stallAt, at+1)
	}
	if len(got) != len(h.deliveries()) {
		t.Errorf("two replicas sent %d requests for %d events", len(got), len(h.deliveries()))
	}
}

func TestTooManyRequestsSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	var allowedAt, early atomic.Int64
	to := newEndpoint(t, func(w http.ResponseWriter, n int) {
		if time.Now().UnixNano() < allowedAt.Load() {
			early.Add(1)
		}
		if n <= 2 {
			allowedAt.Store(time.Now().Add(2 * time.Second).UnixNano())
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	h := newHook(t, to)
	h.Replica(t)
	h.backlog(10)
	h.drained()
	if early.Load() > 0 || len(to.got()) != 12 {
		t.Errorf("of %d requests, %d came before Retry-After had passed", len(to.got()), early.Load())
	}
	// The list is newest first. What was refused kept its place, and the rest followed one at a time.
	all := h.deliveries()
	for i, d := range all {
		if d.State != "delivered" || d.Attempts != 1 || i > 0 && !d.LastAttemptTime.AsTime().Before(all[i-1].LastAttemptTime.AsTime()) {
			t.Fatalf("delivery %d of %v is wrong", i, all)
		}
	}
}

func TestAPauseIsBoundedAndCanBeEnded(t *testing.T) {
	t.Parallel()
	to := newEndpoint(t, func(w http.ResponseWriter, n int) {
		if n == 1 {
			w.Header().Set("Retry-After", "99999999")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	h := newHook(t, to)
	h.Publish(t, "default", "tea", "d", "i")
	rt.Eventually(t, "the pause", func() bool { return h.state().ResumeTime != nil })
	h.quarantine("tea")
	resume := h.state().ResumeTime.AsTime()
	if wait := time.Until(resume); wait > time.Hour || wait < 50*time.Minute || !h.deliveries()[0].NextAttemptTime.AsTime().Equal(resume) {
		t.Errorf("it is paused for %v, with %v", wait, h.deliveries())
	}
	consoletest.SignedIn(t, h.Server, h.AdminToken).Get("/ui/namespaces/default/webhooks/"+h.id).Is(http.StatusOK, "Sending goes on")
	h.redeliver()
	h.drained()
	if got := to.got(); got[1] != "revision.quarantine" || h.state().ResumeTime != nil {
		t.Errorf("it was sent %q, and is %v", got, h.state())
	}
}

func TestGoneDisablesAWebhook(t *testing.T) {
	t.Parallel()
	var back atomic.Bool
	to := newEndpoint(t, func(w http.ResponseWriter, _ int) {
		if !back.Load() {
			w.WriteHeader(http.StatusGone)
		}
	})
	h := newHook(t, to)
	h.backlog(4)
	rt.Eventually(t, "it to be disabled", func() bool { return h.state().DisableTime != nil })
	h.backlog(1)
	// A second webhook hears of a later event, so the first has had its chance.
	witness := &pb.CreateWebhookRequest{Namespace: "default", Url: to.URL + "?witness", Events: []string{"webhook.create"}}
	rt.Call(h.Client.CreateWebhook(h.Admin(t), witness)).OK(t)
	rt.Eventually(t, "the second webhook's event", func() bool { return slices.Contains(to.got(), "webhook.create") })
	rt.WantList(t, to.got(), "skill.publish", "webhook.create")
	if d := h.deliveries()[0]; h.state().PendingDeliveries != 5 || d.NextAttemptTime != nil {
		t.Errorf("while disabled it is %v, with %v", h.state(), d)
	}

	v, page := consoletest.SignedIn(t, h.Server, h.AdminToken), "/ui/namespaces/default/webhooks/"+h.id
	v.Get("/ui/namespaces/default/webhooks").Is(http.StatusOK, "disabled")
	v.Get(page).Is(http.StatusOK, "This webhook is disabled")
	back.Store(true)
	v.Post(page+"/enable").Is(http.StatusOK, "The webhook is enabled").Lacks("is disabled")
	h.drained()
	rt.Call(h.Client.EnableWebhook(h.Admin(t), &pb.EnableWebhookRequest{Namespace: "default", Id: h.id})).OK(t)
	var log []string
	for _, e := range rt.Call(h.Client.ListAuditEvents(h.Admin(t), &pb.ListAuditEventsRequest{Namespace: "default"})).OK(t).Events {
		if e.Details["webhook"] == h.id && !strings.Contains(fmt.Sprint(e), "/hook") {
			log = append(log, e.Principal+" "+e.Action+" "+e.Namespace)
		}
	}
	rt.WantList(t, log, "admin webhook.enable default", "registryd webhook.disable default", "admin webhook.create default")
}

func TestSendingAllAgainIncludesWhatIsBeingRetried(t *testing.T) {
	t.Parallel()
	const events = 3
	to := newEndpoint(t, func(w http.ResponseWriter, n int) {
		if n <= events {
			w.Header().Set("Retry-After", "3000")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	h := newHook(t, to)
	h.backlog(events)
	rt.Eventually(t, "each to fail once", func() bool {
		return !slices.ContainsFunc(h.deliveries(), func(d *pb.Delivery) bool { return d.Attempts != 1 || d.State != "pending" })
	})
	if queued := h.redeliver(); queued != events {
		t.Errorf("it queued %d", queued)
	}
	h.drained()
	if queued := h.redeliver(); queued != 0 || len(to.got()) != 2*events {
		t.Errorf("with nothing left it queued %d, after %d requests", queued, len(to.got()))
	}
}

func TestRetriesAreSpreadOut(t *testing.T) {
	t.Parallel()
	h := newHook(t, newEndpoint(t, func(w http.ResponseWriter, _ int) { w.WriteHeader(http.StatusInternalServerError) }))
	h.backlog(10)
	var waits []time.Duration
	rt.Eventually(t, "each to fail twice", func() bool {
		waits = nil
		for _, d := range h.deliveries() {
			if d.Attempts == 2 {
				waits = append(waits, d.NextAttemptTime.AsTime().Sub(d.LastAttemptTime.AsTime()))
			}
		}
		return len(waits) == 10
	})
	if least, most := slices.Min(waits), slices.Max(waits); least < 10*time.Second || most > 12*time.Second || least == most {
		t.Errorf("the waits are %v", waits)
	}
}

// BenchmarkBacklog sends b.N events to one webhook whose receiver takes a while to answer. Halfway
// through it quarantines a revision, and reports how long that took to arrive.
func BenchmarkBacklog(b *testing.B) {
	for _, latency := range []time.Duration{0, 50 * time.Millisecond, 100 * time.Millisecond} {
		b.Run(fmt.Sprint("answer=", latency), func(b *testing.B) {
			to := newEndpoint(b, func(http.ResponseWriter, int) { time.Sleep(latency) })
			h := newHook(b, to)
			h.Publish(b, "default", "tea", "d", "i")
			h.drained()
			before := len(to.got())
			await := func(holds func(got []string) bool) {
				for !holds(to.got()[before:]) {
					time.Sleep(2 * time.Millisecond)
				}
			}
			h.backlog(b.N)
			b.ResetTimer()
			await(func(got []string) bool { return len(got) >= b.N/2 })
			h.quarantine("tea")
			recalled := time.Now()
			await(func(got []string) bool { return slices.Contains(got, "revision.quarantine") })
			b.ReportMetric(time.Since(recalled).Seconds()*1000, "recall-ms")
			await(func(got []string) bool { return len(got) > b.N })
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "deliveries/s")
		})
	}
}
