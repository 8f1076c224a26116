package mcp

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillreg/skillreg/internal/skill"
)

// What one reply may put into a model's context.
const (
	// maxTextBytes is about 8,000 tokens, under the size at which Claude Code
	// warns, and holds whole any skill of the length that the format advises.
	maxTextBytes = 32 << 10
	// maxSummaryBytes bounds a description or a reason.
	maxSummaryBytes = 1024
)

// facts keeps authors' text inside JSON strings, where it cannot pose as ours.
func facts(value any) *sdk.TextContent {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Strings and numbers always marshal.
	return &sdk.TextContent{Text: strings.TrimSpace(text.String())}
}

// structured is a reply that is all facts. A reply that holds a skill's text is
// not structured, since some hosts would then show the model only the facts.
func structured(value any) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{facts(value)}, StructuredContent: value}
}

func brief(text string) string {
	if len(text) <= maxSummaryBytes {
		return text
	}
	return text[:runeStart(text, maxSummaryBytes)] + "…"
}

func runeStart(text string, at int) int {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// part returns as much of text, from offset, as a reply may hold, and the offset
// of the rest or 0.
func part(text string, offset int) (content *sdk.TextContent, next int, err error) {
	if offset < 0 || offset > len(text) {
		return nil, 0, skill.Errorf(skill.ErrInvalid, "offset %d is outside the text, which has %d bytes; start without one", offset, len(text))
	}
	offset = runeStart(text, offset)
	rest := text[offset:]
	if len(rest) <= maxTextBytes {
		return &sdk.TextContent{Text: rest}, 0, nil
	}
	end := runeStart(rest, maxTextBytes)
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
	return &deprecation{brief(s.Deprecation.Reason), s.Deprecation.Replacement}
}
