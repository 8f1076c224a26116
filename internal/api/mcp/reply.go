package mcp

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

// What one reply may put into a model's context.
const (
	// maxReplyBytes is under the size, about 20 KiB, past which Copilot CLI shows its
	// model only the first 500 characters.
	maxReplyBytes = 18 << 10
	// noteBytes is room for the note that is added once the text has been cut.
	noteBytes = 256
)

// facts renders a value as JSON. That keeps authors' text inside JSON strings, where it cannot
// pose as the registry's.
func facts(value any) *sdk.TextContent {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Strings and numbers always marshal.
	return &sdk.TextContent{Text: strings.TrimSpace(text.String())}
}

// withFacts returns a reply of a text and then a value as JSON. It adds a blank line, since
// some hosts put nothing between the two.
func withFacts(text *sdk.TextContent, value any) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{text, &sdk.TextContent{Text: "\n\n" + facts(value).Text}}}
}

// fitting is [structured] for a reply that holds summaries. It shortens their texts
// until it fits, and so loses no skill.
func fitting(value any, summaries ...[]summary) *sdk.CallToolResult {
	for limit := modeltext.MaxDescription * 3 / 4; limit > 0 && len(facts(value).Text) > maxReplyBytes; limit = limit * 3 / 4 {
		for _, list := range summaries {
			for i := range list {
				if list[i].Description = modeltext.Shorten(list[i].Description, limit); list[i].Deprecated != nil {
					list[i].Deprecated.Reason = modeltext.Shorten(list[i].Deprecated.Reason, limit)
				}
			}
		}
	}
	return structured(value)
}

// structured returns a reply that is only JSON, as both text and structured content. A reply
// that holds a skill's text is never structured, since some hosts would then show the model
// only the JSON.
func structured(value any) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{facts(value)}, StructuredContent: value}
}

func runeStart(text string, at int) int {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// part returns as much of text, from offset, as fits in room, and the offset
// of the rest or 0.
func part(text string, offset, room int) (content *sdk.TextContent, next int, err error) {
	if offset < 0 || offset > len(text) {
		return nil, 0, fault.Errorf(fault.ErrInvalid,
			"offset %d is outside the text, which has %d bytes; start without one", offset, len(text))
	}
	offset = runeStart(text, offset)
	rest := text[offset:]
	if len(rest) <= room {
		return &sdk.TextContent{Text: rest}, 0, nil
	}
	end := runeStart(rest, room)
	if line := strings.LastIndexByte(rest[:end], '\n'); line > end/2 {
		end = line + 1
	}
	return &sdk.TextContent{Text: rest[:end]}, offset + end, nil
}

// deprecation tells a model why to prefer another skill.
type deprecation struct {
	Reason      string `json:"reason,omitempty"`
	Replacement string `json:"replacement,omitempty"`
}

func deprecationOf(s *skill.Skill) *deprecation {
	if s.State != skill.Deprecated {
		return nil
	}
	return &deprecation{modeltext.Brief(s.Deprecation.Reason), s.Deprecation.Replacement}
}
