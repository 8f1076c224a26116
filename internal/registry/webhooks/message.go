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

// message is a delivery's body. Its first three fields are the specification's, and
// the other two are Slack's.
type message struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      eventData `json:"data"`
	Text      string    `json:"text"`
	// Markdown is false, so that Slack formats nothing in users' text.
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

// slackEscapes keep text from making a link or a mention.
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
	"set.reject": "rejected a change to a set",
}

func bodyOf(e skill.AuditEvent, publicURL string) []byte {
	details := maps.Clone(e.Details)
	// This detail can name private namespaces that this namespace's maintainers may not know of.
	delete(details, "includes")

	line := cmp.Or(e.PrincipalName, e.Principal) + " " + cmp.Or(phrases[e.Action], "did "+e.Action)
	if e.Skill != "" {
		line += " " + skill.Ref{Name: e.Skill, Number: e.Revision}.String()
	}
	if e.Namespace != "" {
		line += " in " + e.Namespace
	}
	var facts []string
	for _, key := range slices.Sorted(maps.Keys(details)) {
		if details[key] != "" && key != "digest" {
			facts = append(facts, key+": "+text.Brief(details[key], fault.MaxShortText))
		}
	}
	if facts != nil {
		line += " (" + strings.Join(facts, "; ") + ")"
	}
	// The line is for people, in a chat or a terminal. The data, which is for programs, keeps the exact values.
	line = slackEscapes.Replace(text.Brief(text.Visible(line), fault.MaxLongText))
	if publicURL != "" && e.Revision != 0 {
		line += fmt.Sprintf(" %s/ui/skills/%s/%s@%d/diff", publicURL, e.Namespace, url.PathEscape(e.Skill), e.Revision)
	}
	if publicURL != "" && e.Action == "set.propose" {
		line += fmt.Sprintf(" %s/ui/namespaces/%s/sets/%s", publicURL, e.Namespace, url.PathEscape(details["set"]))
	}
	if publicURL != "" && e.Action == "rescan.fail" {
		line += fmt.Sprintf(" %s/ui/namespaces/%s/rescan", publicURL, e.Namespace)
	}
	body, _ := json.Marshal(message{ // Strings and numbers always marshal.
		Type: e.Action, Timestamp: e.Time.UTC(), Text: line,
		Data: eventData{
			ID: e.ID, Namespace: e.Namespace, Principal: e.Principal, PrincipalName: e.PrincipalName, Skill: e.Skill,
			Revision: e.Revision, Details: details,
		},
	})
	return body
}
