package modeltext

import (
	"sort"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// suggestionTokens is the budget for all that is said about one prompt's suggestions. It is
// well under the 300 that are promised, since an estimate of tokens can fall short.
const suggestionTokens = 240

// Suggestion is a skill that is offered to a model which did not search.
type Suggestion struct {
	Name, Description string
	// Take is the sentence that says how this model gets the skill's instructions.
	Take string
}

// Suggest returns the text that offers skills to a model, or "" for none. Descriptions share
// what the other words leave of the budget, and are cut to fit it.
func Suggest(suggestions []Suggestion) string {
	if len(suggestions) == 0 {
		return ""
	}
	within := func(limit int) string {
		lines := []string{SuggestionHeading}
		for _, s := range suggestions {
			description := quote(Shorten(strings.Join(strings.Fields(s.Description), " "), limit))
			lines = append(lines, Fill(SuggestedSkill, Values{"name": s.Name, "description": description, "take": s.Take}))
		}
		return strings.Join(lines, "\n")
	}
	return within(sort.Search(MaxDescription, func(limit int) bool { return skill.EstimateTokens(within(limit+1)) > suggestionTokens }))
}

// Agents wrap added context in tags of their own, which a description must not be able to close.
// And some attach the file that a prompt mentions as @path.
var markup = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "@", `\u0040`)

// quote puts text on one line between double quotes, with whatever could end it escaped.
func quote(text string) string { return markup.Replace(strconv.Quote(text)) }
