package webhooks_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"google.golang.org/grpc/codes"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/daemon"
	rt "github.com/skillreg/skillreg/internal/testing/registrytest"
)

// shown is what a chat makes of a body: the text that it shows as it is, the text in which it
// would find markup or mentions, and its links.
type shown struct {
	literal, live string
	links         []string
}

func length(s string) int { return len(utf16.Encode([]rune(s))) }

// The functions below each follow one service's documented rules, and refuse what it refuses.

func slack(body []byte) (s shown, err error) {
	type object struct{ Type, Text string }
	var m struct {
		Text   string
		Blocks []struct {
			Text     object
			Elements []object
		}
	}
	if err := json.Unmarshal(body, &m); err != nil || m.Text == "" {
		return s, errors.New("no_text")
	}
	objects := []object{{"mrkdwn", m.Text}}
	if m.Blocks != nil { // The text is then only a notification's, though a mention in it still counts.
		objects, s.live = nil, strings.Join(regexp.MustCompile(`<[!@#].*?>`).FindAllString(m.Text, -1), "")
	}
	for _, block := range m.Blocks {
		objects = append(append(objects, block.Text), block.Elements...)
	}
	link := regexp.MustCompile(`<(https?://[^|>]+)[^>]*>|(https?://\S+)`)
	for _, o := range objects {
		switch {
		case length(o.Text) > 3000:
			return s, errors.New("invalid_blocks")
		case o.Type == "plain_text":
			s.literal += strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(o.Text)
		default:
			for _, m := range link.FindAllStringSubmatch(o.Text, -1) {
				s.links = append(s.links, m[1]+m[2])
			}
			s.live += link.ReplaceAllString(o.Text, "")
		}
	}
	return s, nil
}

func teams(body []byte) (s shown, err error) {
	var m struct {
		Type        string
		Attachments []struct {
			ContentType string
			Content     struct {
				Type, Version string
				Body          []struct {
					Text    string
					Inlines []struct{ Type, Text string }
				}
				Actions []struct{ URL string }
			}
		}
	}
	if err := json.Unmarshal(body, &m); err != nil || m.Type != "message" || len(m.Attachments) != 1 || len(body) > 28_000 {
		return s, errors.New("the workflow needs a message with attachments")
	}
	card := m.Attachments[0].Content
	if m.Attachments[0].ContentType != "application/vnd.microsoft.card.adaptive" || card.Type != "AdaptiveCard" || card.Version < "1.2" {
		return s, errors.New("not an Adaptive Card that can have text runs")
	}
	for _, element := range card.Body {
		s.live += element.Text
		for _, run := range element.Inlines {
			s.literal += run.Text
			s.live += regexp.MustCompile(`\{\{(DATE|TIME)`).FindString(run.Text)
		}
	}
	for _, action := range card.Actions {
		s.links = append(s.links, action.URL)
	}
	return s, nil
}

func discord(body []byte) (shown, error) {
	var m struct {
		Content  string
		Mentions struct{ Parse []string } `json:"allowed_mentions"`
	}
	if err := json.Unmarshal(body, &m); err != nil || m.Content == "" || length(m.Content) > 2000 {
		return shown{}, errors.New("content must have 1 to 2000 characters")
	}
	s := markdown(m.Content)
	if m.Mentions.Parse == nil || len(m.Mentions.Parse) > 0 {
		s.live += regexp.MustCompile(`@everyone|<@`).FindString(m.Content)
	}
	return s, nil
}

func mattermost(body []byte) (shown, error) {
	var m struct{ Type, Text string }
	if err := json.Unmarshal(body, &m); err != nil || m.Text == "" || m.Type != "" && !strings.HasPrefix(m.Type, "custom_") {
		return shown{}, errors.New("invalid post type, or no text")
	}
	return markdown(m.Text), nil
}

func markdown(source string) (s shown) {
	document := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader([]byte(source)))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.Link:
			s.links = append(s.links, string(n.Destination))
			return ast.WalkSkipChildren, nil
		case *ast.AutoLink:
			s.links = append(s.links, string(n.URL([]byte(source))))
		case *ast.Text:
			if n.Parent().Kind() == ast.KindCodeSpan {
				s.literal += string(n.Value([]byte(source)))
			} else {
				s.live += string(n.Value([]byte(source)))
			}
		}
		return ast.WalkContinue, nil
	})
	return s
}

func TestChatsShowUsersTextAsText(t *testing.T) {
	chats := map[string]func([]byte) (shown, error){"slack": slack, "teams": teams, "discord": discord, "mattermost": mattermost}
	var mu sync.Mutex
	got := map[string][]shown{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		name, rest, _ := strings.Cut(r.URL.Path[1:], "/")
		s, err := chats[name](body)
		if err != nil || rest == "slack" {
			t.Errorf("%s refuses %s: %v", r.URL.Path, body, err)
		}
		mu.Lock()
		defer mu.Unlock()
		got[name] = append(got[name], s)
	}))
	t.Cleanup(server.Close)
	tm := rt.NewTeam(t, rt.KeywordsOnly, rt.Allow(server.URL), func(c *daemon.Config) { c.PublicURL = "https://skills.example.com" })
	for path, format := range map[string]string{
		"/slack": "slack", "/teams": "teams", "/discord/slack": "discord", "/mattermost/hooks/8x5kq3ge1jrdmcyn7bt9fhw4za": "",
	} {
		create := &pb.CreateWebhookRequest{Namespace: "team", Url: server.URL + path, Format: format, Events: []string{"revision.yank"}}
		rt.Call(tm.Client.CreateWebhook(tm.AsMaintainer, create)).OK(t)
	}
	rt.Call(tm.Client.CreateWebhook(tm.AsMaintainer, &pb.CreateWebhookRequest{Namespace: "team", Url: server.URL, Format: "irc"})).
		Fails(t, codes.InvalidArgument, "discord")

	const reason = "@everyone <!channel> <@U1> *a* `b` & https://evil.test [c](https://evil.test) " +
		"``` @here {{DATE(2030-01-01T00:00:00Z)}} `"
	tm.PublishNotes(tm.AsPublisher, "one")
	rt.Call(tm.Client.SetRevisionStatus(tm.AsMaintainer, &pb.SetRevisionStatusRequest{
		Namespace: "team", Name: "notes", Revision: "1", Status: "yanked", Reason: reason,
	})).OK(t)
	// The second event's line is as long as a line can be, and each chat's escapes make it longer.
	long := map[string]string{}
	for i := range 10 {
		long[fmt.Sprint("d", i)] = strings.Repeat("&``😀", 100)
	}
	tm.Exec(`WITH event AS (INSERT INTO audit_events (principal, token_id, action, namespace_id, namespace, skill, revision, details)
		SELECT principal, token_id, action, namespace_id, namespace, skill, revision, $1 FROM audit_events WHERE action = 'revision.yank'
		RETURNING position)
		INSERT INTO webhook_deliveries (webhook_id, event_position) SELECT id, position FROM webhook_endpoints, event`, long)

	ours := []string{"https://skills.example.com/ui/skills/team/notes@1/diff"}
	for name := range chats {
		var messages []shown
		rt.Eventually(t, "two messages in "+name, func() bool {
			mu.Lock()
			defer mu.Unlock()
			messages = got[name]
			return len(messages) == 2
		})
		want := "maintainer yanked notes@1 in team (reason: " + reason + ")"
		if literal := strings.NewReplacer(`\x60`, "`", `\x7b`, "{").Replace(messages[0].literal); literal != want {
			t.Errorf("%s shows %q", name, literal)
		}
		for _, m := range messages {
			if strings.TrimSpace(m.live) != "" || !slices.Equal(m.links, ours) {
				t.Errorf("%s reads markup in %q, and links to %q", name, m.live, m.links)
			}
		}
		if !strings.HasSuffix(messages[1].literal, "…") {
			t.Errorf("%s does not show that %q is cut", name, messages[1].literal)
		}
	}
}
