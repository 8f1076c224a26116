package catalog

import (
	"context"
	"slices"

	"github.com/skillreg/skillreg/internal/platform/budget"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/access"
	"github.com/skillreg/skillreg/internal/search"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/skill/modeltext"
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
	v, err := sv.access.Authenticate(ctx, c)
	if err != nil {
		return Suggested{}, err
	}
	sc, err := v.ScopeOrAll(req.Namespace)
	if err != nil {
		return Suggested{}, err
	}
	leftOut, installed, err := req.names()
	if err != nil {
		return Suggested{}, err
	}
	var found []search.Hit
	err = sv.queues.Searching.Do(ctx, v.ShareKey, func() (err error) {
		prompt := search.Prompt{Text: skill.CutPrompt(req.Prompt), Filter: ServedIn(sc), LeaveOut: leftOut}
		found, err = sv.finder.Suggest(ctx, v.Head, prompt, sc.Set)
		return err
	})
	if err != nil || len(found) == 0 {
		return Suggested{}, err
	}
	hits, size := hitsOf(v, found)
	var offers []modeltext.Suggestion
	for _, hit := range hits {
		s, take := hit.Skill, modeltext.TakeByTool
		if installed[s.Name] {
			take = modeltext.TakeInstalled
		} else if req.Namespace == skill.AllNamespaces {
			take = modeltext.Fill(modeltext.TakeFromNamespace, modeltext.Values{"namespace": s.Namespace})
		}
		offers = append(offers, modeltext.Suggestion{Name: s.Name, Description: s.Description(), Take: take})
	}
	if !req.Untracked {
		sv.usage.Suggested(sc.Root, usesOf(v, found))
	}
	return Suggested{Hits: hits, Context: modeltext.Suggest(offers)}, budget.HoldReply(ctx, v.ShareKey, size)
}

// names checks the request's lists of skills, and makes sets of them.
func (req SuggestRequest) names() (leftOut, installed map[string]bool, err error) {
	for field, names := range map[string][]string{
		"localSkills": req.LocalSkills, "installedSkills": req.InstalledSkills, "exclude": req.Exclude,
	} {
		if err := fault.CheckCount(field, len(names), skill.MaxLocalSkills); err != nil {
			return nil, nil, err
		}
	}
	return nameSet(slices.Concat(req.LocalSkills, req.Exclude)), nameSet(req.InstalledSkills), nil
}
