// This example is an ADK agent that uses four kinds of skill together: one
// written inline, those in a folder, those imported into the registry, and those
// that it writes itself. It answers each line of standard input.
//
//	GOOGLE_API_KEY=... SKILLREG_TOKEN=... go run -C client/adk ./example
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/agent/llmagent"
	"google.golang.org/adk/v2/model"
	"google.golang.org/adk/v2/model/gemini"
	"google.golang.org/adk/v2/plugin"
	"google.golang.org/adk/v2/runner"
	"google.golang.org/adk/v2/session"
	"google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/functiontool"
	"google.golang.org/genai"

	skillregv1 "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/client"
	"github.com/skillreg/skillreg/client/adk"
)

// skillWriter is the inline skill. Loading it is what unlocks save_skill.
var skillWriter = adk.Skill{
	Name:        "skill-writer",
	Description: "Saves a procedure as a new skill. Use when asked to remember how to do something.",
	Instructions: `Search for a skill that already covers the procedure, and stop if there is one.
Otherwise call save_skill with a kebab-case name, a description that says when to use it, and numbered steps.
Load the ref that it returns to check the result.`,
	AdditionalTools: []string{"save_skill"},
}

func main() {
	folder := flag.String("skills", "../../examples/agents/skills", "folder of the agent's own skills")
	flag.Parse()
	if err := run(context.Background(), *folder); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, folder string) error {
	key := os.Getenv("GOOGLE_API_KEY")
	if key == "" {
		return errors.New("set GOOGLE_API_KEY to a Gemini API key")
	}
	llm, err := gemini.NewModel(ctx, cmp.Or(os.Getenv("AGENT_MODEL"), "gemini-flash-latest"),
		&genai.ClientConfig{APIKey: key, Backend: genai.BackendGeminiAPI})
	if err != nil {
		return err
	}
	chat, err := newRunner(llm, folder)
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Type a request, or Ctrl-D to leave.")
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		message := genai.NewContentFromText(lines.Text(), genai.RoleUser)
		for event, err := range chat.Run(ctx, "you", "chat", message, agent.RunConfig{}) {
			if err != nil {
				return err
			}
			show(event.Content)
		}
	}
	return lines.Err()
}

func newRunner(llm model.LLM, folder string) (*runner.Runner, error) {
	registry, err := client.New(client.Config{}) // From SKILLREG_URL and SKILLREG_TOKEN.
	if err != nil {
		return nil, err
	}
	onDisk, err := adk.ReadSkills(os.DirFS(folder))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	tools, err := additionalTools(registry)
	if err != nil {
		return nil, err
	}
	skills, err := adk.NewToolset(adk.Config{
		Client:          registry,
		Skills:          append(onDisk, skillWriter),
		AdditionalTools: tools,
		Suggest:         true, // Sends each request to the registry, which names the skills that fit it.
	})
	if err != nil {
		return nil, err
	}
	assistant, err := llmagent.New(llmagent.Config{
		Name:        "assistant",
		Model:       llm,
		Instruction: "You help with writing and engineering tasks.",
		Toolsets:    []tool.Toolset{skills},

		BeforeModelCallbacks: []llmagent.BeforeModelCallback{adk.KeepSuggestions},
	})
	if err != nil {
		return nil, err
	}
	compaction, err := adk.NewCompaction(adk.CompactionConfig{Model: llm, Interval: 10, Overlap: 1})
	if err != nil {
		return nil, err
	}
	return runner.New(runner.Config{
		AppName:           "example",
		Agent:             assistant,
		SessionService:    session.InMemoryService(),
		AutoCreateSession: true,
		PluginConfig:      runner.PluginConfig{Plugins: []*plugin.Plugin{compaction}},
	})
}

func additionalTools(registry *client.Client) ([]tool.Tool, error) {
	type draft struct {
		Name         string `json:"name"`
		Description  string `json:"description"`
		Instructions string `json:"instructions"`
	}
	save, saveErr := functiontool.New(
		functiontool.Config{Name: "save_skill", Description: "Proposes a new skill to the registry."},
		func(ctx agent.Context, in draft) (map[string]any, error) {
			// As a proposal it reaches other agents only once a maintainer approves.
			out, err := registry.API().PublishSkill(ctx, &skillregv1.PublishSkillRequest{
				Propose: true,
				Source: &skillregv1.PublishSkillRequest_Inline{
					Inline: &skillregv1.InlineSkill{Name: in.Name, Description: in.Description, Instructions: in.Instructions},
				},
			})
			if err != nil {
				return nil, err
			}
			ref := fmt.Sprintf("%s@%d", out.GetSkill().GetName(), out.GetRevision().GetNumber())
			return map[string]any{"ref": ref, "status": out.GetRevision().GetStatus()}, nil
		})
	type text struct {
		Text string `json:"text"`
	}
	count, countErr := functiontool.New(
		functiontool.Config{Name: "count_words", Description: "Counts the words in a text."},
		func(_ agent.Context, in text) (map[string]any, error) {
			return map[string]any{"words": len(strings.Fields(in.Text))}, nil
		})
	return []tool.Tool{save, count}, errors.Join(saveErr, countErr)
}

func show(content *genai.Content) {
	if content == nil {
		return
	}
	for _, part := range content.Parts {
		switch {
		case part.FunctionCall != nil:
			fmt.Fprintf(os.Stderr, "[%q]\n", part.FunctionCall.Name)
		case part.Text != "" && !part.Thought:
			fmt.Println(part.Text)
		}
	}
}
