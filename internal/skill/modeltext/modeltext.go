// Package modeltext is the one home of what a model is told about a search, a suggestion or a
// load, whether through MCP, a hook, the Go toolset or the Python package.
//
// Start at texts.go, which holds the wording. Python's copy of it, _texts.py, is
// generated. Where both languages put texts together, as [Restore] does, the cases in
// testdata hold them to the same output.
//
// The keys of a reply, and the wording of a tool or an argument that only one host
// has, stay with that host's adapter: ADK fixes the shapes of its own tools.
package modeltext

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/skill"
)

// Values gives each placeholder of a text its value.
type Values map[string]string

// Fill replaces a text's placeholders. Braces inside a value are left as they are.
func Fill(text string, values Values) string {
	var pairs []string
	for name, value := range values {
		pairs = append(pairs, "{"+name+"}", value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Brief shortens a description or a reason to [MaxDescription] bytes.
func Brief(text string) string { return Shorten(text, MaxDescription) }

// Shorten cuts a text that is over limit bytes, and marks the cut with an ellipsis.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// Search counts what a search found.
type Search struct {
	Results, WeakMatches int
	// Local counts the caller's own skills that fit too. The reply lists them under LocalKey.
	Local    int
	LocalKey string
}

// Note tells the model what to make of the search. It is empty if the results need no comment.
func (s Search) Note() string {
	var notes []string
	switch {
	case s.Local > 0:
		notes = append(notes, Fill(LocalSkillsFit, Values{"key": s.LocalKey}))
	case s.Results == 0:
		notes = append(notes, NothingFits)
	}
	if s.WeakMatches > 0 {
		notes = append(notes, WeakMatches)
	}
	return strings.Join(notes, " ")
}

// Loaded is a skill that a conversation has loaded.
type Loaded struct{ Name, Instructions string }

// Restore returns the text that puts skills' instructions back into a prompt, within a
// budget of tokens. The loads come newest first, and claim the budget in that order. A
// skill that does not fit is named and never cut, since half of a procedure is worse than none.
func Restore(loads []Loaded, budget int) string {
	var blocks, leftOut []string
	for _, load := range loads {
		cost := skill.EstimateTokens(load.Instructions)
		if cost > budget {
			leftOut = append(leftOut, load.Name)
			continue
		}
		budget -= cost
		blocks = append(blocks, Fill(RestoredSkill, Values{"name": strconv.Quote(load.Name), "instructions": load.Instructions}))
	}
	if len(blocks) > 0 {
		blocks = append(blocks, RestoredHeading)
		slices.Reverse(blocks)
	}
	if len(leftOut) > 0 {
		blocks = append(blocks, Fill(NotRestored, Values{"names": strings.Join(leftOut, ", ")}))
	}
	return strings.Join(blocks, "\n")
}
