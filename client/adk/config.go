// Package adk connects agents built on Google's Agent Development Kit to a
// skillreg registry.
//
// [NewToolset] gives an agent search_skills, load_skill and
// load_skill_resource, and can suggest skills that the model did not search for.
// [NewSource] serves ADK's own skill toolset instead.
// [NewCompaction] keeps long conversations short without losing their skills.
package adk

import (
	"context"
	"time"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/model"
	"google.golang.org/adk/v2/tool"
	"google.golang.org/genai"

	"github.com/skillreg/skillreg/client"
)

// Config says where an agent's skills come from.
type Config struct {
	// Client reaches the registry. Nil means client.New(client.Config{}). Give
	// it a token provider that calls [UserID] to act as each of the agent's users.
	Client *client.Client
	// Skills are the agent's own, written inline or read by [ReadSkills]. Each
	// hides any registry skill of the same name.
	Skills []Skill
	// AdditionalTools are offered to the model only once it has loaded a skill
	// that names them in metadata.adk_additional_tools. [NewSource] ignores them.
	AdditionalTools []tool.Tool
	// Timeout is how long to wait for the registry before treating it as down.
	// It defaults to 10 seconds.
	Timeout time.Duration
	// CacheDir is a folder in which loaded skills, and the registry's refusals, are kept for a
	// process that starts during an outage. Processes may share it. If it is empty, they are
	// kept only in memory.
	CacheDir string
	// CacheSize bounds the copies in CacheDir, in bytes. The least recently used go first.
	// It defaults to 256 MiB.
	CacheSize int64
	// Suggest sends each of the user's messages to the registry, and tells the model of
	// the few skills, if any, that fit it. See also [KeepSuggestions]. [NewSource] ignores it.
	Suggest bool
	// SuggestTimeout is how long a turn waits for suggestions. It defaults to a second.
	SuggestTimeout time.Duration
}

type userKey struct{}

// UserID returns the ADK user on whose behalf a token provider is being
// called, or "" outside a conversation.
func UserID(ctx context.Context) string {
	if conversation, ok := ctx.(agent.ReadonlyContext); ok {
		return conversation.UserID()
	}
	id, _ := ctx.Value(userKey{}).(string)
	return id
}

// withUser lets [UserID] find the user in the contexts that are derived from ctx.
func withUser(ctx context.Context) context.Context {
	return context.WithValue(ctx, userKey{}, UserID(ctx))
}

// appendInstruction adds text to the system instruction. The old one may be
// shared with the agent's configuration, so it is replaced and not edited.
func appendInstruction(req *model.LLMRequest, text string) {
	if req.Config == nil {
		req.Config = &genai.GenerateContentConfig{}
	}
	instruction := &genai.Content{Role: genai.RoleUser}
	if old := req.Config.SystemInstruction; old != nil {
		instruction.Parts = append(instruction.Parts, old.Parts...)
	}
	instruction.Parts = append(instruction.Parts, genai.NewPartFromText(text))
	req.Config.SystemInstruction = instruction
}
