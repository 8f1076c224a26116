package webhooks

import (
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/skillreg/skillreg/internal/skill"
)

// A chat is a service that shows an event to people. The event's line holds users' text, so each
// body puts it where that service reads no markup, link or mention. Our own link goes beside it.
type chat struct {
	// address matches the URLs that the service gives out.
	address *regexp.Regexp
	// body takes a link that may be empty.
	body func(line, link string) object
}

type object = map[string]any

var chats = map[string]chat{
	skill.FormatSlack: {regexp.MustCompile(`(?i)^https://hooks\.slack(-gov)?\.com(:443)?/services/`), slackBody},
	skill.FormatTeams: {regexp.MustCompile(`(?i)^https://[a-z0-9.-]+\.(api\.powerplatform|webhook\.office)\.com(:443)?/`), teamsBody},
	skill.FormatDiscord: {
		regexp.MustCompile(`(?i)^https://((ptb|canary)\.)?discord(app)?\.com(:443)?/api/(v\d+/)?webhooks/`), discordBody,
	},
	// Companies run Mattermost at addresses of their own, so only the shape of its hooks' IDs tells.
	skill.FormatMattermost: {regexp.MustCompile(`^[^?]*/hooks/[13-9a-km-uw-z]{26}$`), mattermostBody},
}

// formatFor returns the format of a webhook that is given none.
func formatFor(address string) string {
	for _, format := range skill.WebhookFormats() {
		if chat, ok := chats[format]; ok && chat.address.MatchString(address) {
			return format
		}
	}
	return skill.FormatStandard
}

// addressOf returns where a webhook's body is posted. With /slack at its end, Discord's URL takes
// Slack's bodies, in which nothing can forbid a mention.
func addressOf(w *Webhook) string {
	if w.Format == skill.FormatDiscord {
		return slackSuffix.ReplaceAllString(w.URL, "$1")
	}
	return w.URL
}

var slackSuffix = regexp.MustCompile(`/slack/?($|\?)`)

const linkLabel = "Open in the console"

// slackBody uses a block of plain text, because Slack makes a link of any URL in other text.
// Beside blocks, "text" is only what a notification shows.
func slackBody(line, link string) object {
	line = fit(line, 3000, slackEscapes.Replace)
	blocks := []object{{"type": "section", "text": object{"type": "plain_text", "text": line, "emoji": false}}}
	if link != "" {
		markup := object{"type": "mrkdwn", "text": "<" + slackEscapes.Replace(link) + "|" + linkLabel + ">", "verbatim": true}
		blocks = append(blocks, object{"type": "context", "elements": []object{markup}})
	}
	return object{"text": line, "blocks": blocks, "mrkdwn": false, "parse": "none", "unfurl_links": false, "unfurl_media": false}
}

// teamsBody is an Adaptive Card. Unlike a TextBlock, a TextRun reads no Markdown. It would still
// work out {{DATE(...)}} and {{TIME(...)}}.
func teamsBody(line, link string) object {
	run := object{"type": "TextRun", "text": strings.ReplaceAll(line, "{{", `\x7b\x7b`)}
	card := object{
		"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2",
		"body": []object{{"type": "RichTextBlock", "inlines": []object{run}}},
	}
	if link != "" {
		card["actions"] = []object{{"type": "Action.OpenUrl", "title": linkLabel, "url": link}}
	}
	return object{"type": "message", "attachments": []object{{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}}}
}

func discordBody(line, link string) object {
	const suppressEmbeds = 1 << 2
	return object{"content": markdown(line, link, 2000), "allowed_mentions": object{"parse": []string{}}, "flags": suppressEmbeds}
}

// mattermostBody stays within the length at which an older server splits a post.
func mattermostBody(line, link string) object { return object{"text": markdown(line, link, 4000)} }

// markdown puts a line in a code span, and spells out the backticks that would end it.
func markdown(line, link string, limit int) string {
	if link != "" {
		link = "\n[" + linkLabel + "](" + link + ")"
	}
	return fit(line, limit, func(line string) string { return "`` " + strings.ReplaceAll(line, "``", `\x60\x60`) + " ``" + link })
}

// fit shortens a line until its rendering is within a limit. It counts UTF-16 units, which is the
// strictest way in which a service may count characters.
func fit(line string, limit int, render func(string) string) string {
	rendered := render(line)
	for kept := []rune(line); len(kept) > 0 && len(utf16.Encode([]rune(rendered))) > limit; {
		kept = kept[:len(kept)*9/10]
		rendered = render(string(kept) + "…")
	}
	return rendered
}
