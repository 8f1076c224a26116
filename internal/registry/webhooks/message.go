package webhooks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// message is the standard body. Its first three fields are the specification's, and the other
// two are for the many receivers that take Slack's simplest message.
type message struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      eventData `json:"data"`
	Text      string    `json:"text"`
	// Markdown is false, so that those format nothing in users' text.
	Markdown bool `json:"mrkdwn"`
}

type eventData struct {
	ID            string            `json:"id"`
	Namespace     string            `json:"namespace"`
	Principal     string            `json:"principal"`
	PrincipalName string            `json:"principalName,omitempty"`
	Skill         string            `json:"skill,omitempty"`
	Revision      int               `json:"revision,omitempty"`
	Details       map[string]string `json:"details"`
}

// slackEscapes keep text from being read as Slack's markup for a link or a mention.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// phrases word the events that people most want to hear of. The rest go by their actions.
var phrases = map[string]string{
	"skill.publish": "published", "skill.propose": "asks for review of", "revision.approve": "approved", "revision.reject": "rejected",
	"revision.quarantine": "quarantined", "revision.yank": "yanked", "skill.delete": "deleted", "skill.prune": "deprecated",
	"check.passed": "reports a passed check of", "check.failed": "reports a failed check of",
	"rescan.pass": "found nothing new in a rescan", "rescan.fail": "found served revisions that fail today's rules",
	"policy.update": "changed the policy",
	"source.sync":   "synced", "source.fail": "could not sync",
	"set.propose": "asks for review of a change to a set", "set.approve": "approved a change to a set",
	"set.reject": "rejected a change to a set", "webhook.disable": "disabled a webhook",
}

// bodyOf returns an event's body in one of [skill.WebhookFormats].
func bodyOf(format string, e skill.AuditEvent, publicURL string) []byte {
	e.Details = maps.Clone(e.Details)
	// This detail can name private namespaces that this namespace's maintainers may not know of.
	delete(e.Details, "includes")

	line, link := lineOf(e), linkOf(e, publicURL)
	var content any
	if chat, ok := chats[format]; ok {
		content = chat.body(line, link)
	} else {
		content = message{
			Type: e.Action, Timestamp: e.Time.UTC(), Text: strings.TrimSuffix(slackEscapes.Replace(line)+" "+link, " "),
			Data: eventData{
				ID: e.ID, Namespace: e.Namespace, Principal: e.Principal, PrincipalName: e.PrincipalName, Skill: e.Skill,
				Revision: e.Revision, Details: e.Details,
			},
		}
	}
	body, _ := json.Marshal(content) // Strings and numbers always marshal.
	return body
}

// lineOf words an event on one line, for people in a chat or a terminal. It holds users' text.
func lineOf(e skill.AuditEvent) string {
	line := cmp.Or(e.PrincipalName, e.Principal) + " " + cmp.Or(phrases[e.Action], "did "+e.Action)
	if e.Skill != "" {
		line += " " + skill.Ref{Name: e.Skill, Number: e.Revision}.String()
	}
	if e.Namespace != "" {
		line += " in " + e.Namespace
	}
	var facts []string
	for _, key := range slices.Sorted(maps.Keys(e.Details)) {
		if e.Details[key] != "" && key != "digest" {
			facts = append(facts, key+": "+text.Brief(e.Details[key], fault.MaxShortText))
		}
	}
	if facts != nil {
		line += " (" + strings.Join(facts, "; ") + ")"
	}
	return text.Brief(text.Visible(line), fault.MaxLongText)
}

// linkOf returns the console's page for an event, if it has one.
func linkOf(e skill.AuditEvent, publicURL string) string {
	switch {
	case publicURL == "":
	case e.Revision != 0:
		return fmt.Sprintf("%s/ui/skills/%s/%s@%d/diff", publicURL, e.Namespace, url.PathEscape(e.Skill), e.Revision)
	case e.Action == "set.propose":
		return fmt.Sprintf("%s/ui/namespaces/%s/sets/%s", publicURL, e.Namespace, url.PathEscape(e.Details["set"]))
	case e.Action == "rescan.fail":
		return fmt.Sprintf("%s/ui/namespaces/%s/rescan", publicURL, e.Namespace)
	}
	return ""
}
