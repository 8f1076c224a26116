package catalog

import (
	"context"

	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
	"slices"
)

// SuggestRequest asks which skills to offer for a user's prompt.
type SuggestRequest struct {
	// Namespace may be any scope, or "-".
	Namespace string
	// Prompt is private: it must reach no table, log, trace or error.
	Prompt string
	// LocalSkills and Exclude are left out. InstalledSkills are offered as already there.
	LocalSkills, InstalledSkills, Exclude []string
	// Untracked leaves the suggestions out of usage counts.
	Untracked bool
}

// Suggested is what a prompt is offered.
type Suggested struct {
	Hits []Hit
	// Context is the text for the model.
	Context string
}

// Suggest returns the few skills that are fairly sure to fit a prompt, which is usually none.
func (sv *Service) Suggest(ctx context.Context, c access.Caller, req SuggestRequest) (Suggested, error) {
	prompt := []rune(skill.CutPrompt(req.Prompt))
	found, err := sv.Search(ctx, c, SearchRequest{
		Namespace: req.Namespace, Query: "the " + string(prompt[:min(len(prompt), 4000)]),
		LocalSkills: slices.Concat(req.LocalSkills, req.Exclude),
		States:      []skill.State{skill.Active}, MinScore: new(0.8), ForModel: true, Untracked: true,
	})
	if err != nil {
		return Suggested{}, err
	}
	hits := found.Hits[:min(len(found.Hits), skill.MaxSuggestions)]
	var offered []modeltext.Suggestion
	for _, hit := range hits {
		take := modeltext.TakeByTool
		if slices.Contains(req.InstalledSkills, hit.Skill.Name) {
			take = modeltext.TakeInstalled
		}
		offered = append(offered, modeltext.Suggestion{Name: hit.Skill.Name, Description: hit.Skill.Description(), Take: take})
	}
	return Suggested{Hits: hits, Context: modeltext.Suggest(offered)}, nil
}
