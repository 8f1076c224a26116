package e2e_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/agent/llmagent"
	"google.golang.org/adk/v2/agent/workflowagents/loopagent"
	"google.golang.org/adk/v2/plugin"
	"google.golang.org/adk/v2/session"
	"google.golang.org/adk/v2/tool"
	"google.golang.org/genai"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/client/adk"
	core "github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

const (
	askRefund  = "Please issue a refund for this customer's order."
	askInvoice = "Draft the invoices for a supplier's delivery."
	// The start of each skill's line in a request's JSON.
	offersRefunds  = `\n- refunds: `
	offersInvoices = `\n- invoices: `
)

func newShop(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	w.publish("", "one")
	must(w.admin.PublishInline(t.Context(),
		&skillregv1.InlineSkill{Name: "invoices", Description: "Drafts an invoice for a supplier's delivery.", Instructions: "Add it up."}))
	return w
}

func suggesting(c *client.Client, local ...adk.Skill) tool.Toolset {
	return must(adk.NewToolset(adk.Config{Client: c, Skills: local, Timeout: time.Minute, Suggest: true, SuggestTimeout: time.Minute}))
}

func keeper() *plugin.Plugin {
	return must(plugin.New(plugin.Config{Name: "keeper", BeforeModelCallback: adk.KeepSuggestions}))
}

// expectCacheable checks that each request only adds contents to the one before it.
func expectCacheable(t *testing.T, requests []request) {
	t.Helper()
	for i, later := range requests[1:] {
		earlier := requests[i]
		if later.config != earlier.config {
			t.Errorf("request %d changes the instruction or the tools:\n%s\n%s", i+1, earlier.config, later.config)
		}
		if n := len(earlier.contents); len(later.contents) <= n || asJSON(later.contents[:n]) != asJSON(earlier.contents) {
			t.Errorf("request %d does not extend the one before:\n%s\n%s", i+1, asJSON(earlier.contents), asJSON(later.contents))
		}
	}
}

func TestAModelThatNeverSearchesTakesTheSuggestion(t *testing.T) {
	t.Parallel()
	w := newShop(t)
	plain := newChat(t, w.toolset(w.client(), greet))
	if replies, sent := plain.say(askRefund, takeSuggestion), w.prompts(); len(replies)+len(sent) > 0 {
		t.Errorf("with suggestions off, the model got %v and the registry %v", replies, sent)
	}

	c := newChat(t, suggesting(w.client(), greet), keeper())
	expect(t, strings.Join(c.say(askRefund, takeSuggestion), ""), "Rule one")
	w.expectUses(1)
	if first := c.model.requests[0]; first.config != plain.last().config || len(first.contents) != 1 || len(first.contents[0].Parts) != 2 {
		t.Errorf("the suggestion is not just a part of the user's message: %s", first.text)
	}
	sent := w.prompts()
	if len(sent) != 1 || sent[0].GetPrompt() != askRefund || !slices.Equal(sent[0].GetLocalSkills(), []string{"greet"}) {
		t.Errorf("a turn of two model calls asked %v", sent)
	}
	stored := must(c.sessions.Get(t.Context(), &session.GetRequest{AppName: "test", UserID: c.user, SessionID: "session"})).Session
	expect(t, asJSON(maps.Collect(stored.State().All())), "skillreg:suggested:assistant:", "!Please", "!temp:")
	expect(t, asJSON(stored.Events().At(0).Content), askRefund, "!"+offersRefunds)
}

func TestSuggestionsKeepThePromptCacheWarm(t *testing.T) {
	t.Parallel()
	w := newShop(t)
	for name, restarts := range map[string]bool{"one process": false, "a process for each turn": true} {
		c := newChat(t, suggesting(w.client()))
		say := func(text string, steps ...*genai.Content) {
			if restarts {
				c.restart(suggesting(w.client()), keeper())
			}
			c.say(text, steps...)
		}
		say("ok")
		say(askInvoice) // The model ignores this offer, so no tool call could store it.
		say(askRefund, takeSuggestion, load("refunds"))
		say(askInvoice)
		say("ok", search("invoice"))
		expectCacheable(t, c.model.history)
		if last := c.last().text; strings.Count(last, offersInvoices) != 1 || strings.Count(last, offersRefunds) != 1 {
			t.Errorf("%s: want each skill offered once in %s", name, last)
		}
		if sent := w.prompts(); len(sent) != 5 || !slices.Equal(sent[2].GetExclude(), []string{"invoices"}) {
			t.Errorf("%s: five turns asked %v", name, sent)
		}
	}
}

func TestWhatTheAgentHasIsNotSuggested(t *testing.T) {
	t.Parallel()
	w := newShop(t)
	c := newChat(t, suggesting(w.client(), adk.Skill{Name: "Invoices", Description: "Ours.", Instructions: "Ask."}))
	c.say("ok", load("refunds@1"))
	c.say(askRefund)
	c.say(askInvoice)
	expect(t, c.last().text, "!"+offersRefunds, "!"+offersInvoices)
}

func TestOnlyTextIsSent(t *testing.T) {
	t.Parallel()
	w := newShop(t)
	c := newChat(t, suggesting(w.client()))
	picture := genai.NewPartFromBytes([]byte("\x89PNG"), "image/png")
	c.send(genai.NewContentFromParts([]*genai.Part{picture}, genai.RoleUser))
	c.say(" \n")
	if sent := w.prompts(); len(sent) > 0 {
		t.Errorf("turns with no text asked %v", sent)
	}
	c.send(genai.NewContentFromParts([]*genai.Part{picture, genai.NewPartFromText(askRefund)}, genai.RoleUser))
	expect(t, c.last().text, offersRefunds)
	long := "\xff" + strings.Repeat("€", 2<<20)
	c.say(long)
	if sent := w.prompts(); len(sent) != 2 || sent[1].GetPrompt() != core.CutPrompt(long) {
		t.Errorf("%d prompts were sent, want 2 with the last one cut", len(sent))
	}
	expectCacheable(t, c.model.history)
}

func TestAgentsThatShareASessionHaveTheirOwnSuggestions(t *testing.T) {
	t.Parallel()
	w := newShop(t)
	skills := []tool.Toolset{suggesting(w.client())}
	first, second, bare := &scripted{}, &scripted{}, &scripted{}
	c := newChat(t, skills[0])
	c.start(must(loopagent.New(loopagent.Config{MaxIterations: 2, AgentConfig: agent.Config{Name: "team", SubAgents: []agent.Agent{
		must(llmagent.New(llmagent.Config{Name: "first", Model: first, Toolsets: skills})),
		must(llmagent.New(llmagent.Config{Name: "second", Model: second, Toolsets: skills})),
		must(llmagent.New(llmagent.Config{Name: "bare", Model: bare})),
	}}})), keeper())
	c.say(askRefund)
	c.say("ok")
	if sent := w.prompts(); len(sent) != 4 {
		t.Errorf("two agents in two turns asked %v", sent)
	}
	for _, m := range []*scripted{first, second} {
		expect(t, asJSON(m.history[0].contents[0]), offersRefunds)
		expectCacheable(t, m.history)
	}
	expect(t, bare.history[3].text, "!"+offersRefunds)
}

func TestSuggestionsAreNotSummarised(t *testing.T) {
	t.Parallel()
	w := newShop(t)
	notes := &summariser{}
	c := newChat(t, suggesting(w.client()), keeper(), must(adk.NewCompaction(adk.CompactionConfig{Model: notes, Interval: 2})))
	c.say(askRefund)
	c.say("ok")
	c.say(askInvoice)
	c.say(askRefund)
	expect(t, strings.Join(notes.prompts, ""), askRefund, "!"+modeltext.SuggestionHeading)
	expect(t, c.last().text, "notes-1", offersInvoices, "!"+offersRefunds)
	expectCacheable(t, c.model.history[2:])
}

func TestASkillRecalledAfterItsSuggestionDoesNotLoad(t *testing.T) {
	t.Parallel()
	w := newShop(t)
	c := newChat(t, suggesting(w.client()))
	c.say(askRefund)
	w.setStatus("1", "quarantined")
	expect(t, strings.Join(c.say("ok", takeSuggestion), ""), "error_code", "!Rule one")
	expectCacheable(t, c.model.history)
	w.expectUses(0)
}

func TestTheAgentAnswersWithoutTheRegistry(t *testing.T) {
	t.Parallel()
	w := newShop(t)
	reader := w.client()
	answers := func(c *chat, text string) {
		t.Helper()
		if c.say(text); len(c.model.requests) != 1 {
			t.Errorf("the model was called %d times", len(c.model.requests))
		}
		expect(t, c.last().text, text, "!"+offersRefunds)
	}

	w.hung.Store(true)
	hung := must(adk.NewToolset(adk.Config{Client: reader, Timeout: time.Hour, Suggest: true}))
	answers(newChat(t, hung), askRefund)
	w.hung.Store(false)
	w.down.Store(true)
	down := suggesting(reader)
	answers(newChat(t, down), askRefund)
	w.down.Store(false)
	// Neither asks again at once, in any conversation.
	answers(newChat(t, hung), askRefund)
	answers(newChat(t, down), askRefund)

	w.old.Store(true)
	c := newChat(t, suggesting(reader))
	answers(c, askRefund)
	expect(t, c.say("ok", load("refunds"))[0], "Rule one")
}

func TestOneUsersTokenDoesNotSilenceOthers(t *testing.T) {
	t.Parallel()
	w := newShop(t)
	tokens := map[string]string{"ann": w.token("default").GetSecret(), "bob": "wrong"}
	skills := suggesting(must(client.New(client.Config{URL: w.url, TokenProvider: func(ctx context.Context) (string, error) {
		if token, ok := tokens[adk.UserID(ctx)]; ok {
			return token, nil
		}
		return "", errors.New("no such user")
	}})))
	for _, tc := range [][2]string{{"bob", "!" + offersRefunds}, {"eve", "!" + offersRefunds}, {"ann", offersRefunds}} {
		c := newChat(t, skills)
		c.user = tc[0]
		c.say(askRefund)
		expect(t, c.last().text, tc[1])
	}
}
