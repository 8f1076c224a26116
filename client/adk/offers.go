package adk

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/model"
	"google.golang.org/adk/v2/session"
	"google.golang.org/genai"

	"github.com/skillreg/skillreg/client/adk/internal/lru"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

// offerBytes bounds the offers that a toolset remembers.
const offerBytes = 16 << 20

// offers puts suggestions beside users' messages. ADK builds each request anew from the
// session's events, so every offer is put back in every request, where it first stood.
// Otherwise a provider's prompt cache would miss from that message on.
type offers struct {
	*suggester
	// recent serves the sessions whose agents lack [KeepSuggestions].
	recent *lru.Map[offerKey, madeOffer]
}

type offerKey struct {
	app, user, session string
	// stateKey names the agent and the message.
	stateKey string
}

type madeOffer struct {
	offer
	turn string
}

func (o *offers) add(ctx agent.Context, req *model.LLMRequest) error {
	exclude := slices.Sorted(maps.Keys(pins(ctx)))
	// A message is known by a digest of all the messages up to it, since two may say the same.
	said := sha256.New()
	for i, content := range req.Contents {
		if !isMessage(content) {
			continue
		}
		fmt.Fprintf(said, "%q", textOf(content))
		stateKey := fmt.Sprintf("skillreg:suggested:%s:%.16x", ctx.AgentName(), said.Sum(nil))
		key := offerKey{ctx.AppName(), ctx.UserID(), ctx.SessionID(), stateKey}
		made := o.find(ctx, key)
		if made.turn != ctx.InvocationID() && req.Tools[modeltext.LoadTool] != nil && opensTurn(ctx, req.Contents[i:]) {
			// The key has an offer already if the agent is shown no history, and the user repeats a message.
			replaces := made.Text != ""
			made = madeOffer{o.ask(ctx, textOf(ctx.UserContent()), exclude), ctx.InvocationID()}
			o.recent.Put(key, made, 512+len(made.Text))
			if made.Text != "" || replaces {
				if err := stage(ctx, stateKey, made.offer); err != nil {
					return fmt.Errorf("store the suggestions: %w", err)
				}
			}
		}
		if made.Text != "" {
			exclude = append(exclude, made.Skills...)
			parts := slices.Concat(content.Parts, []*genai.Part{genai.NewPartFromText(made.Text)})
			req.Contents[i] = genai.NewContentFromParts(parts, genai.RoleUser)
		}
	}
	return nil
}

// find returns the offer that was made for a message, which is empty if there was none.
func (o *offers) find(ctx agent.Context, key offerKey) madeOffer {
	made, _ := o.recent.Get(key)
	stored, _ := ctx.State().Get(key.stateKey) // A missing key is an error.
	var kept offer
	if json.Unmarshal([]byte(asText(stored)), &kept) == nil {
		made.offer = kept
	}
	return made
}

// opensTurn reports whether contents start with what the user has just said, and the model has
// yet to answer it. Once it has, as when a turn is resumed, an offer would rewrite what it saw.
func opensTurn(ctx agent.Context, contents []*genai.Content) bool {
	if slices.ContainsFunc(contents[1:], func(c *genai.Content) bool { return c.Role == genai.RoleModel || isMessage(c) }) {
		return false
	}
	prompt := textOf(ctx.UserContent())
	// ADK adds a part of its own to the message of a single-turn agent.
	return strings.TrimSpace(prompt) != "" && strings.HasPrefix(textOf(contents[0]), prompt)
}

func textOf(content *genai.Content) string {
	if content == nil {
		return ""
	}
	var texts []string
	for _, part := range content.Parts {
		if part != nil && part.Text != "" && !part.Thought {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// isOffer reports whether the part at an index of a message is one that [offers] added.
func isOffer(index int, part *genai.Part) bool {
	return index > 0 && strings.HasPrefix(part.Text, modeltext.SuggestionHeading)
}

// unsavedKey is the state key that tells [KeepSuggestions] which other key to store.
func unsavedKey(ctx agent.Context) string {
	return session.KeyPrefixTemp + "skillreg:unsaved:" + ctx.AgentName()
}

// stage puts an offer in the state. ADK shows a toolset's changes to the rest of the turn, but
// stores only those of tools and callbacks.
func stage(ctx agent.Context, key string, made offer) error {
	if err := ctx.State().Set(key, asText(made)); err != nil {
		return err
	}
	return ctx.State().Set(unsavedKey(ctx), key)
}

// KeepSuggestions stores what [Config.Suggest] offered in the session's state, which ADK does
// not let a toolset do. Put it in the agent's BeforeModelCallbacks if sessions outlive the
// process. Without it, another process leaves out the earlier turns' suggestions: the model's
// prompt cache misses once, and a skill may be suggested again.
func KeepSuggestions(ctx agent.Context, _ *model.LLMRequest) (*model.LLMResponse, error) {
	unsaved, _ := ctx.State().Get(unsavedKey(ctx)) // A missing key is an error, and means that there is nothing to store.
	key := asText(unsaved)
	if key == "" {
		return nil, nil
	}
	made, err := ctx.State().Get(key)
	if err != nil {
		return nil, fmt.Errorf("store the suggestions: %w", err)
	}
	return nil, ctx.State().Set(key, made)
}
