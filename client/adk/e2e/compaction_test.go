package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/model"
	"google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/functiontool"
	"google.golang.org/genai"

	"github.com/skillreg/skillreg/client/adk"
)

type summariser struct {
	prompts []string
	// fail, if set, answers in place of a good summary.
	fail func() (*model.LLMResponse, error)
}

func (s *summariser) Name() string { return "summariser" }

func (s *summariser) GenerateContent(_ context.Context, req *model.LLMRequest, _ bool) iter.Seq2[*model.LLMResponse, error] {
	s.prompts = append(s.prompts, req.Contents[0].Parts[0].Text)
	return func(yield func(*model.LLMResponse, error) bool) {
		if s.fail != nil {
			yield(s.fail())
			return
		}
		yield(&model.LLMResponse{Content: genai.NewContentFromText(fmt.Sprint("notes-", len(s.prompts)), genai.RoleModel)}, nil)
	}
}

// offline serves only local skills, and never calls its registry.
func offline(skills ...adk.Skill) tool.Toolset {
	return must(adk.NewToolset(adk.Config{Skills: skills}))
}

func TestInstructionsSurviveTwoCompactions(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("", "one")
	var kept *chat
	for _, tc := range []struct {
		name        string
		skills      tool.Toolset
		skillTokens int
		copies      int
	}{
		{"without restoring", w.toolset(w.client()), -1, 0},
		{"ADK's toolset", stock(t, adk.Config{Client: w.client()}), 0, 1},
		{"our toolset", w.toolset(w.client()), 0, 1},
	} {
		notes := &summariser{}
		cfg := adk.CompactionConfig{Model: notes, Interval: 2, Overlap: 1, SkillTokens: tc.skillTokens}
		c := newChat(t, tc.skills, must(adk.NewCompaction(cfg)))
		c.say("turn-1", load("refunds"))
		for turn := 2; turn <= 6; turn++ {
			c.restart(tc.skills, must(adk.NewCompaction(cfg)))
			c.say(fmt.Sprint("turn-", turn))
		}
		if len(notes.prompts) != 2 {
			t.Fatalf("%s: %d compactions, want 2", tc.name, len(notes.prompts))
		}
		expect(t, notes.prompts[0], "turn-1", "turn-2", "!turn-3", "!Rule one")
		expect(t, notes.prompts[1], "notes-1", "!turn-1", "turn-2", "turn-4", "!turn-5")
		expect(t, c.last().text, "notes-2", "!notes-1", "!turn-4", "turn-5", "turn-6")
		if got := strings.Count(c.last().text, instructions("one")); got != tc.copies {
			t.Errorf("%s: the instructions appear %d times, want %d", tc.name, got, tc.copies)
		}
		kept = c
	}

	kept.say("turn-7", load("refunds"))
	if got := strings.Count(kept.last().text, instructions("one")); got != 1 {
		t.Errorf("after a second load the instructions appear %d times", got)
	}
	w.setStatus("1", "quarantined")
	kept.say("turn-8")
	expect(t, kept.last().text, "notes-3", "!Rule one")
}

func TestRestoringKeepsToItsBudget(t *testing.T) {
	t.Parallel()
	older := adk.Skill{Name: "older", Description: "x", Instructions: instructions("older")}
	newer := adk.Skill{Name: "newer", Description: "x", Instructions: instructions("newer")}
	c := newChat(t, offline(greet, older, newer), must(adk.NewCompaction(adk.CompactionConfig{
		Model: &summariser{}, Interval: 1, SkillTokens: 1000,
	})))
	c.say("first", load("greet"), load("older"), load("newer"))
	c.say("second")
	expect(t, c.last().text, instructions("newer"), "Wave.", "!Rule older", "no longer shown: older")
}

func TestFailedSummaryLosesNothing(t *testing.T) {
	t.Parallel()
	notes := &summariser{}
	c := newChat(t, offline(greet), must(adk.NewCompaction(adk.CompactionConfig{
		Model: notes, Interval: 1, Prompt: "Mine: {conversation_history}",
	})))
	c.say("turn-1")
	c.say("turn-2")
	for i, fail := range []func() (*model.LLMResponse, error){
		func() (*model.LLMResponse, error) { return nil, errors.New("down") },
		func() (*model.LLMResponse, error) { return &model.LLMResponse{}, nil },
		func() (*model.LLMResponse, error) {
			return &model.LLMResponse{Content: genai.Text("half")[0], FinishReason: genai.FinishReasonMaxTokens}, nil
		},
	} {
		notes.fail = fail
		c.say(fmt.Sprint("turn-", i+3), load("greet"))
		expect(t, c.last().text, "notes-1", "turn-2", "turn-3")
	}
	notes.fail = nil
	c.say("turn-6")
	if len(notes.prompts) != 5 {
		t.Fatalf("%d attempts, want one a turn", len(notes.prompts))
	}
	expect(t, notes.prompts[4], "Mine: ", "notes-1", "turn-2", "turn-5")
	expect(t, c.last().text, "notes-5", "!turn-5")
}

func TestLateReplyStaysWithItsCall(t *testing.T) {
	t.Parallel()
	slow := must(functiontool.New(functiontool.Config{Name: "slow", Description: "slow", IsLongRunning: true},
		func(agent.Context, struct{}) (object, error) { return object{"state": "queued"}, nil }))
	starter := adk.Skill{Name: "starter", Description: "x", Instructions: "Start it.", AdditionalTools: []string{"slow"}}
	notes := &summariser{}
	c := newChat(t, must(adk.NewToolset(adk.Config{Skills: []adk.Skill{starter}, AdditionalTools: []tool.Tool{slow}})),
		must(adk.NewCompaction(adk.CompactionConfig{Model: notes, Interval: 1})))
	started := call("slow", object{})
	started.Parts[0].FunctionCall.ID = "job"
	c.say("turn-1", load("starter"), started)
	c.say("turn-2")
	expect(t, c.last().text, "notes-1", "!queued")

	late := genai.NewContentFromFunctionResponse("slow", object{"state": "finished"}, genai.RoleUser)
	late.Parts[0].FunctionResponse.ID = "job"
	c.send(late)
	contents := c.last().contents
	if n := len(contents); contents[n-1].Parts[0].FunctionResponse == nil || contents[n-2].Parts[0].FunctionCall == nil {
		t.Errorf("the reply does not follow its call: %s", c.last().text)
	}
	c.say("turn-3")
	expect(t, notes.prompts[len(notes.prompts)-1], "finished", "turn-2")
}

func TestBadCompactionConfigurations(t *testing.T) {
	t.Parallel()
	for want, cfg := range map[string]adk.CompactionConfig{
		"model":                  {},
		"negative":               {Model: &summariser{}, Overlap: -1},
		"{conversation_history}": {Model: &summariser{}, Prompt: "Summarise {history}"},
	} {
		_, err := adk.NewCompaction(cfg)
		expect(t, fmt.Sprint(err), want)
	}
}
