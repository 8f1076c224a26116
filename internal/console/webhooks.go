package console

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/skillreg/skillreg/internal/registry/webhooks"
	"github.com/skillreg/skillreg/internal/skill"
)

func webhooksURL(namespace string) string { return namespaceURL(namespace) + "/webhooks" }

func webhookURL(namespace, id string) string {
	return webhooksURL(namespace) + "/" + url.PathEscape(id)
}

func (c *console) webhooksPage(r *request) error {
	all, err := c.Webhooks.List(r.ctx, r.caller, r.namespace())
	if err != nil {
		return err
	}
	return r.render("webhooks", "Webhooks", struct {
		Namespace        string
		Webhooks         []*webhooks.Webhook
		Actions, Formats []string
	}{r.namespace(), all, skill.Actions(), skill.WebhookFormats()})
}

func (c *console) webhookPage(r *request) error {
	w, deliveries, err := c.Webhooks.Deliveries(r.ctx, r.caller, r.namespace(), r.http.PathValue("id"), r.listPage(0))
	if err != nil {
		return err
	}
	here := webhookURL(r.namespace(), w.ID)
	return r.render("webhook", "Webhook "+w.ID, struct {
		Webhook                *webhooks.Webhook
		Namespace, URL, Secret string
		Deliveries             []*webhooks.Delivery
		Pager                  pager
	}{w, r.namespace(), here, r.revealed(), deliveries.Items, r.pager(here, deliveries.Next)})
}

func (c *console) createWebhook(r *request) error {
	events := strings.Fields(strings.ReplaceAll(r.field("events"), ",", " "))
	w, secret, err := c.Webhooks.Create(r.ctx, r.caller, r.namespace(), r.field("url"), r.field("format"), events)
	if err != nil {
		return err
	}
	r.revealNext(secret)
	return r.redirect(webhookURL(r.namespace(), w.ID), "The webhook is added.")
}

func (c *console) redeliver(r *request) error {
	id := r.http.PathValue("id")
	queued, err := c.Webhooks.Redeliver(r.ctx, r.caller, r.namespace(), id, r.field("event"))
	if err != nil {
		return err
	}
	return r.redirect(webhookURL(r.namespace(), id), fmt.Sprintf("Queued %s.", count(queued, "event")))
}

func (c *console) enableWebhook(r *request) error {
	id := r.http.PathValue("id")
	if err := c.Webhooks.Enable(r.ctx, r.caller, r.namespace(), id); err != nil {
		return err
	}
	return r.redirect(webhookURL(r.namespace(), id), "The webhook is enabled.")
}

func (c *console) deleteWebhook(r *request) error {
	if err := c.Webhooks.Delete(r.ctx, r.caller, r.namespace(), r.http.PathValue("id")); err != nil {
		return err
	}
	return r.redirect(webhooksURL(r.namespace()), "The webhook is deleted.")
}
