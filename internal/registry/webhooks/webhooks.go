// Package webhooks tells other systems of a namespace's events, or of all, by the Standard
// Webhooks specification. The store queues a delivery with each audit event, in
// the change's own transaction; this package keeps the webhooks and sends the deliveries.
//
// Start at [Service.Create], and at deliver.go for sending. pace.go decides what an answer leads to,
// and message.go and chats.go have the bodies.
package webhooks

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/jobs"
	"github.com/skillreg/skillreg/internal/platform/outbound"
	"github.com/skillreg/skillreg/internal/platform/page"
	"github.com/skillreg/skillreg/internal/platform/seal"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

const (
	maxWebhooks   = 20
	secretPurpose = "webhook secret"
)

// Config is what a [Service] is made from.
type Config struct {
	Store    *store.Store
	Access   *access.Service
	Pages    *page.Tokens
	Jobs     *jobs.Runner
	Outbound *outbound.Policy
	Secrets  *seal.Box
	// PublicURL, if set, gives each message a link.
	PublicURL string
}

// Service keeps webhooks. Each use case takes the caller's credential, and all but List need a maintainer.
// The namespace "-" has the webhooks that hear of every event, which need an admin. It is a nil namespace here.
type Service struct{ config Config }

// New returns a service.
func New(config Config) *Service { return &Service{config} }

type (
	// Webhook is an address that hears of a namespace's events.
	Webhook = store.Webhook
	// Delivery is one event on its way to one webhook.
	Delivery = store.Delivery
)

// Create adds a webhook for some actions, or kinds of action, or with none for all.
// With no format, it gets the one that its address suggests. Its signing secret is returned this once.
func (s *Service) Create(
	ctx context.Context, c access.Caller, namespace, address, format string, events []string,
) (w *Webhook, secret access.Secret, err error) {
	secret = access.NewSigningSecret()
	apply := func(v *access.Viewer, ns *skill.Namespace, q *store.Queries) ([]skill.AuditEvent, error) {
		if u, err := s.config.Outbound.Check(address); err != nil {
			return nil, fault.InField("url", err)
		} else if u.Scheme == "file" {
			return nil, fault.InField("url", fault.Errorf(fault.ErrInvalid, "a webhook's URL must start with https:// or http://"))
		}
		if format = cmp.Or(format, formatFor(address)); !slices.Contains(skill.WebhookFormats(), format) {
			return nil, fault.InField("format",
				fault.Errorf(fault.ErrInvalid, "the format %.40q is not one of %v", format, skill.WebhookFormats()))
		}
		events = slices.Compact(slices.Sorted(slices.Values(events)))
		for _, event := range events {
			if !slices.ContainsFunc(skill.Actions(), func(action string) bool { return covers(event, action) }) {
				return nil, fault.InField("events", fault.Errorf(fault.ErrInvalid,
					"event %.40q is not one of %v, nor the part before the dot in one of them", event, skill.Actions()))
			}
		}
		existing, err := q.Webhooks(ctx, ownerID(ns))
		if err != nil {
			return nil, err
		}
		// The access lock is held, so two that arrive together cannot both pass.
		if i := slices.IndexFunc(existing, func(old *Webhook) bool { return sends(old, address, events) }); i >= 0 {
			return nil, fault.InField("url", fault.Errorf(fault.ErrExists,
				"webhook %s already sends these events to that URL; for a new secret or format, delete it first", existing[i].ID).
				Because("WEBHOOK_EXISTS"))
		}
		if err := fault.CheckCount("webhooks of "+ownerName(ns), len(existing)+1, maxWebhooks); err != nil {
			return nil, err
		}
		w, err = q.InsertWebhook(ctx, &Webhook{
			ID: strings.ToLower(rand.Text()[:12]), NamespaceID: ownerID(ns), URL: address, Format: format, Events: events,
			Secret: s.config.Secrets.Seal(string(secret), secretPurpose),
		})
		if err != nil {
			return nil, err
		}
		return auditEvent(v, ns, "webhook.create", w, "events", strings.Join(events, " ")), nil
	}
	err = s.config.Access.ConfigureOneOrAll(ctx, c, namespace, apply)
	return w, secret, err
}

// covers reports whether a webhook's event is another one, or the kind of it.
func covers(event, other string) bool { return other == event || strings.HasPrefix(other, event+".") }

// sends reports whether a webhook already sends all of some events to an address.
func sends(w *Webhook, address string, events []string) bool {
	lacks := func(event string) bool {
		return !slices.ContainsFunc(w.Events, func(own string) bool { return covers(own, event) })
	}
	return destination(w.URL) == destination(address) && (len(w.Events) == 0 || len(events) > 0 && !slices.ContainsFunc(events, lacks))
}

// destination is the same for the usual spellings of one URL.
func destination(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + port + u.RequestURI()
}

// hostOf is all that the audit log says of a webhook's URL, since a path such as Slack's is a secret.
func hostOf(w *Webhook) string {
	u, _ := url.Parse(w.URL) // It was checked when it was stored.
	return cmp.Or(u, &url.URL{}).Host
}

func auditEvent(v *access.Viewer, ns *skill.Namespace, action string, w *Webhook, details ...string) []skill.AuditEvent {
	return []skill.AuditEvent{v.AuditEvent(action, ns, append(details, "host", hostOf(w), "webhook", w.ID)...)}
}

// List returns a namespace's webhooks. An auditor gets each URL only as far as its host.
func (s *Service) List(ctx context.Context, c access.Caller, namespace string) ([]*Webhook, error) {
	v, ns, err := s.authorize(ctx, c, namespace, skill.Auditor)
	if err != nil {
		return nil, err
	}
	all, err := s.config.Store.Webhooks(ctx, ownerID(ns))
	if err != nil {
		return nil, err
	}
	for _, w := range all {
		if w.Failing, err = s.config.Store.LastAttemptIfFailed(ctx, w.ID); err != nil {
			return nil, err
		}
	}
	if !v.IsAdmin() && !v.Has(ownerID(ns), skill.Maintainer) {
		hideSecretURLs(all)
	}
	return all, nil
}

// hideSecretURLs cuts each URL after its host, since a path such as Slack's is a secret. It also
// drops the words of a failure, in which the receiver may quote that path.
func hideSecretURLs(all []*Webhook) {
	for _, w := range all {
		u, _ := url.Parse(w.URL) // It was checked when it was stored.
		u = cmp.Or(u, &url.URL{})
		w.URL = u.Scheme + "://" + u.Host + "/…"
		if w.Failing != nil {
			w.Failing.Error = ""
		}
	}
}

// authorize checks a role in a namespace or, for "-", over the whole registry.
func (s *Service) authorize(
	ctx context.Context, c access.Caller, namespace string, role skill.Role,
) (*access.Viewer, *skill.Namespace, error) {
	if namespace != skill.AllNamespaces {
		return s.config.Access.Authorize(ctx, c, namespace, role)
	}
	v, err := s.config.Access.Authenticate(ctx, c)
	if err == nil {
		_, err = v.NamespacesWith(namespace, role) // It asks for a token.
	}
	if err == nil && !v.HasEverywhere(role) {
		err = fault.Errorf(fault.ErrDenied,
			"only a registry admin can manage the webhooks for all namespaces; name a namespace to see that namespace's webhooks")
	}
	return v, nil, err
}

func ownerID(ns *skill.Namespace) int64 {
	if ns == nil {
		return skill.Everywhere
	}
	return ns.ID
}

func ownerName(ns *skill.Namespace) string {
	if ns == nil {
		return "the registry as a whole"
	}
	return "namespace " + strconv.Quote(ns.Name)
}

func find(ctx context.Context, q *store.Queries, ns *skill.Namespace, id string) (*Webhook, error) {
	if err := fault.CheckText("the webhook's ID", id, skill.MaxNameLength); err != nil {
		return nil, err
	}
	w, err := q.Webhook(ctx, id)
	if errors.Is(err, store.ErrNoRow) || err == nil && w.NamespaceID != ownerID(ns) {
		return nil, fault.Errorf(fault.ErrNotFound, "%s has no webhook %q", ownerName(ns), id).Because("WEBHOOK_NOT_FOUND")
	}
	return w, err
}

// Delete removes a webhook, and drops what it has yet to be sent.
func (s *Service) Delete(ctx context.Context, c access.Caller, namespace, id string) error {
	apply := func(v *access.Viewer, ns *skill.Namespace, q *store.Queries) ([]skill.AuditEvent, error) {
		w, err := find(ctx, q, ns, id)
		if err != nil {
			return nil, err
		}
		return auditEvent(v, ns, "webhook.delete", w), q.DeleteWebhook(ctx, id)
	}
	return s.config.Access.ConfigureOneOrAll(ctx, c, namespace, apply)
}

// Deliveries returns a webhook, and lists its deliveries newest first.
func (s *Service) Deliveries(
	ctx context.Context, c access.Caller, namespace, id string, pageReq page.Request,
) (w *Webhook, listing page.Listing[*Delivery], err error) {
	_, ns, err := s.authorize(ctx, c, namespace, skill.Maintainer)
	if err == nil {
		w, err = find(ctx, &s.config.Store.Queries, ns, id)
	}
	if err == nil {
		w.Failing, err = s.config.Store.LastAttemptIfFailed(ctx, id)
	}
	if err != nil {
		return nil, listing, err
	}
	listing, err = page.List[*Delivery]{
		Identity: []any{"deliveries", id},
		Fetch: func(after page.Cursor, limit int) ([]*Delivery, error) {
			return s.config.Store.Deliveries(ctx, id, after.ID, limit)
		},
		Key: func(d *Delivery) page.Cursor { return page.Cursor{ID: d.ID} },
	}.Page(s.config.Pages, pageReq)
	return w, listing, err
}

// Enable has a disabled webhook sent what waits for it, and later events. It changes no other.
func (s *Service) Enable(ctx context.Context, c access.Caller, namespace, id string) error {
	defer s.config.Jobs.Wake()
	apply := func(v *access.Viewer, ns *skill.Namespace, q *store.Queries) ([]skill.AuditEvent, error) {
		w, err := find(ctx, q, ns, id)
		if err != nil || w.DisabledAt == nil {
			return nil, err
		}
		return resume(ctx, v, ns, q, w)
	}
	return s.config.Access.ConfigureOneOrAll(ctx, c, namespace, apply)
}

// resume ends a webhook's pause, and enables it if it is disabled.
func resume(ctx context.Context, v *access.Viewer, ns *skill.Namespace, q *store.Queries, w *Webhook) ([]skill.AuditEvent, error) {
	if err := q.ResumeWebhook(ctx, w.ID); err != nil || w.DisabledAt == nil {
		return nil, err
	}
	return auditEvent(v, ns, "webhook.enable", w), nil
}

// Redeliver sends one event to a webhook again or, if event is empty, all that have failed to reach it,
// also those that are still being retried. It enables the webhook, and returns how many it queued.
func (s *Service) Redeliver(ctx context.Context, c access.Caller, namespace, id, event string) (queued int, err error) {
	defer s.config.Jobs.Wake()
	apply := func(v *access.Viewer, ns *skill.Namespace, q *store.Queries) ([]skill.AuditEvent, error) {
		w, err := find(ctx, q, ns, id)
		if err != nil {
			return nil, err
		}
		if err := fault.CheckText("the event's ID", event, skill.MaxNameLength); err != nil {
			return nil, err
		}
		events, err := resume(ctx, v, ns, q, w)
		if err != nil {
			return nil, err
		}
		switch queued, err = q.Redeliver(ctx, id, event); {
		case err != nil || queued == 0 && event == "":
			return events, err
		case queued == 0:
			return nil, fault.Errorf(fault.ErrNotFound, "webhook %q has no delivery of event %q", id, event)
		}
		return append(events, auditEvent(v, ns, "webhook.redeliver", w, "event", event, "count", strconv.Itoa(queued))...), nil
	}
	err = s.config.Access.ConfigureOneOrAll(ctx, c, namespace, apply)
	return queued, err
}
