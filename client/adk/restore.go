package adk

import (
	"slices"

	"google.golang.org/genai"

	"github.com/skillreg/skillreg/internal/skill/modeltext"
)

// loadedIn returns the last load of each skill in contents, newest first.
func loadedIn(contents []*genai.Content) []modeltext.Loaded {
	var loads []modeltext.Loaded
	for _, content := range slices.Backward(contents) {
		for _, part := range slices.Backward(content.Parts) {
			if part.FunctionResponse == nil || part.FunctionResponse.Name != modeltext.LoadTool {
				continue
			}
			name, _ := part.FunctionResponse.Response["skill_name"].(string)
			instructions, _ := part.FunctionResponse.Response["instructions"].(string)
			if instructions != "" && !holds(loads, name) {
				loads = append(loads, modeltext.Loaded{Name: name, Instructions: instructions})
			}
		}
	}
	return loads
}

func holds(loads []modeltext.Loaded, name string) bool {
	return slices.ContainsFunc(loads, func(load modeltext.Loaded) bool { return load.Name == name })
}

// restoration returns the instructions that dropped holds and kept does not, within a budget of tokens.
func restoration(dropped, kept []*genai.Content, budget int) string {
	present := loadedIn(kept)
	missing := slices.DeleteFunc(loadedIn(dropped), func(load modeltext.Loaded) bool { return holds(present, load.Name) })
	return modeltext.Restore(missing, budget)
}
