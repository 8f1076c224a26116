package adk

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/model"
	"google.golang.org/adk/v2/tool"
	"google.golang.org/genai"

	"github.com/skillreg/skillreg/client/adk/internal/cache"
	"github.com/skillreg/skillreg/client/adk/internal/lru"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

// requestProcessor is how ADK asks a tool to declare itself in a request.
type requestProcessor interface {
	ProcessRequest(ctx agent.Context, req *model.LLMRequest) error
}

type toolset struct {
	*catalog
	instruction string
	core        []tool.Tool
	additional  map[string]tool.Tool
	offers      *offers // Nil unless suggestions are on.
}

// NewToolset returns the tools search_skills, load_skill and
// load_skill_resource, for llmagent.Config.Toolsets. The prompt lists only the
// agent's own skills, so it does not grow with the registry.
//
// A conversation keeps the revision that it loaded. Once a turn the registry is
// asked whether that revision is still served: if it says no, the skill's
// instructions and tools are withdrawn; if it cannot be reached, they stay.
//
// The session's state has each loaded revision under "skillreg:loaded:AGENT:NAME",
// as "NAMESPACE/NAME@NUMBER". A tool that fails returns a result with an error_code.
func NewToolset(cfg Config) (tool.Toolset, error) {
	c, err := newCatalog(cfg)
	if err != nil {
		return nil, err
	}
	t := &toolset{catalog: c, instruction: c.describe(), additional: map[string]tool.Tool{}}
	if t.core, err = c.tools(); err != nil {
		return nil, err
	}
	if cfg.SuggestTimeout < 0 {
		return nil, fmt.Errorf("the timeout for suggestions is %v, and must not be negative", cfg.SuggestTimeout)
	}
	if cfg.Suggest {
		t.offers = &offers{
			suggester: &suggester{remote: c.remote, timeout: cmp.Or(cfg.SuggestTimeout, time.Second), local: c.localNames},
			recent:    lru.New[offerKey, madeOffer](offerBytes),
		}
	}
	for _, extra := range cfg.AdditionalTools {
		if _, ok := extra.(requestProcessor); !ok {
			return nil, errors.New("an additional tool is nil or has no ProcessRequest method")
		}
		name := extra.Name()
		if t.additional[name] != nil || slices.ContainsFunc(t.core, func(core tool.Tool) bool { return core.Name() == name }) {
			return nil, fmt.Errorf("two tools are named %q", name)
		}
		t.additional[name] = extra
	}
	return t, nil
}

func (c *catalog) describe() string {
	var skills strings.Builder
	for _, name := range c.localNames {
		skills.WriteString(modeltext.Fill(modeltext.LocalSkill, modeltext.Values{
			"name": html.EscapeString(name), "description": html.EscapeString(c.local[name].Description),
		}))
	}
	return modeltext.Fill(modeltext.ToolsetGuidance, modeltext.Values{"skills": skills.String()})
}

func (t *toolset) Name() string { return "skillreg" }

// Tools includes the tools that earlier turns unlocked, because ADK looks here
// for a call that waited on the user's confirmation.
func (t *toolset) Tools(ctx agent.ReadonlyContext) ([]tool.Tool, error) {
	return slices.Concat(t.core, t.unlocked(t.active(ctx))), nil
}

// ProcessRequest runs before every call to the model, whereas Tools runs once a
// turn, so this is where a skill loaded a moment ago gets its tools.
func (t *toolset) ProcessRequest(ctx agent.Context, req *model.LLMRequest) error {
	appendInstruction(req, t.instruction)
	active := t.active(ctx)
	withdraw(req.Contents, active)
	for _, extra := range t.unlocked(active) {
		if processor, ok := extra.(requestProcessor); ok && req.Tools[extra.Name()] == nil {
			if err := processor.ProcessRequest(ctx, req); err != nil {
				return fmt.Errorf("offer tool %q: %w", extra.Name(), err)
			}
		}
	}
	if t.offers == nil {
		return nil
	}
	return t.offers.add(ctx, req)
}

// standing is the outcome of this turn's check of a skill that the conversation loaded.
type standing struct {
	opened
	err error
}

// active checks the loaded skills together, so that an outage costs one wait.
func (t *toolset) active(ctx agent.ReadonlyContext) map[string]*standing {
	active := map[string]*standing{}
	var checks sync.WaitGroup
	for name, pin := range pins(ctx) {
		if pin.Ref == "" && t.local[name] == nil {
			continue // It was local, and the agent no longer has it.
		}
		s := &standing{}
		active[name] = s
		checks.Go(func() {
			if s.opened, s.err = t.open(ctx, name, false); s.err != nil && !cache.Refused(s.err) {
				// An earlier refusal stands through an outage.
				if refusal := t.remote.refusal(ctx, pin); refusal != nil {
					s.err = refusal
				}
			}
		})
	}
	checks.Wait()
	return active
}

func (t *toolset) unlocked(active map[string]*standing) []tool.Tool {
	named := map[string]bool{}
	for _, s := range active {
		if s.err == nil {
			for _, name := range s.AdditionalTools {
				named[name] = true
			}
		}
	}
	var tools []tool.Tool
	// A steady order keeps the model's prompt cache warm.
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if extra := t.additional[name]; extra != nil {
			tools = append(tools, extra)
		}
	}
	return tools
}

// readsSkill reports whether a reply is from one of the tools that return a skill's text.
func readsSkill(reply *genai.FunctionResponse) bool {
	return reply.Name == modeltext.LoadTool || reply.Name == modeltext.ResourceTool
}

// withdraw takes out of a request what was read from a revision that the
// registry now refuses, or that another has replaced. The session keeps it.
func withdraw(contents []*genai.Content, active map[string]*standing) {
	for _, content := range contents {
		for _, part := range content.Parts {
			reply := part.FunctionResponse
			if reply == nil || !readsSkill(reply) {
				continue
			}
			name, _ := reply.Response["skill_name"].(string)
			s, served := active[name], asText(reply.Response["revision"])
			var notice string
			switch {
			case s == nil || served == "":
				continue
			case cache.Refused(s.err):
				notice = modeltext.Fill(modeltext.Withdrawn, modeltext.Values{"reason": s.err.Error()})
			case s.rev != nil && served != asText(s.rev.GetRevision().GetNumber()):
				notice = modeltext.Fill(modeltext.Replaced, modeltext.Values{"number": asText(s.rev.GetRevision().GetNumber())})
			default:
				continue
			}
			reply.Response = map[string]any{"skill_name": name, "withdrawn": notice}
		}
	}
}
