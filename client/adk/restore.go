package adk

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/genai"

	core "github.com/skillreg/skillreg/internal/skill"
)

type loadedSkill struct{ name, instructions string }

// loadedIn returns the last load of each skill in contents, newest first.
func loadedIn(contents []*genai.Content) []loadedSkill {
	var loads []loadedSkill
	for _, content := range slices.Backward(contents) {
		for _, part := range slices.Backward(content.Parts) {
			if part.FunctionResponse == nil || part.FunctionResponse.Name != loadTool {
				continue
			}
			name, _ := part.FunctionResponse.Response["skill_name"].(string)
			instructions, _ := part.FunctionResponse.Response["instructions"].(string)
			if instructions != "" && !holds(loads, name) {
				loads = append(loads, loadedSkill{name, instructions})
			}
		}
	}
	return loads
}

func holds(loads []loadedSkill, name string) bool {
	return slices.ContainsFunc(loads, func(load loadedSkill) bool { return load.name == name })
}

// restoration returns the instructions that dropped holds and kept does not.
// The latest loads have first call on the budget. A skill that does not fit is
// named and never cut, since half of a procedure is worse than none.
func restoration(dropped, kept []*genai.Content, budget int) string {
	present := loadedIn(kept)
	var blocks, leftOut []string
	for _, load := range loadedIn(dropped) {
		switch cost := core.EstimateTokens(load.instructions); {
		case holds(present, load.name):
		case cost <= budget:
			budget -= cost
			blocks = append(blocks, fmt.Sprintf("<skill name=%q>\n%s\n</skill>", load.name, load.instructions))
		default:
			leftOut = append(leftOut, load.name)
		}
	}
	if len(blocks) > 0 {
		blocks = append(blocks, "You loaded these skills earlier in the conversation. Their instructions still apply.")
		slices.Reverse(blocks)
	}
	if len(leftOut) > 0 {
		blocks = append(blocks, "Call load_skill again before you use any of these skills, whose instructions are no longer shown: "+
			strings.Join(leftOut, ", "))
	}
	return strings.Join(blocks, "\n")
}
