package console

import (
	"errors"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/registry/skilltx"
	"github.com/skillreg/skillreg/internal/skill"
)

// This file puts [skill.Serving] into banners, notices and previews. No page works out by itself what agents get.

// servingOf returns what agents get of a skill, or nil if the user may not know.
func (r *request) servingOf(s *skill.Skill) (*skill.Serving, error) {
	catalog := r.console.Catalog
	if set := r.User.Set; set != "" { // The token reads that set alone, which may no longer have the skill.
		serving, err := catalog.Serving(r.ctx, r.caller.Counted(), set, s.Name)
		if errors.Is(err, fault.ErrNotFound) {
			return &skill.Serving{Name: s.Name, Through: set, State: skill.Active}, nil
		}
		return &serving, err
	}
	serving, err := catalog.ServingOf(r.ctx, r.caller, s, nil)
	if errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	}
	return &serving, err
}

// served returns the sentences that end the notice of a change to a skill. The change has been made
// either way, so after a failure it returns nothing, and the next page's banner has the answer.
func (r *request) served(s *skill.Skill) string {
	if serving, err := r.servingOf(s); err == nil && serving != nil {
		return " " + serving.Now()
	}
	return ""
}

// wouldServe returns the sentences that say what agents would get after a dry run's change.
func (r *request) wouldServe(preview skilltx.Outcome) (string, error) {
	serving, err := r.console.Catalog.ServingOf(r.ctx, r.caller, preview.Skill, preview.Revision)
	return serving.Would(), err
}

// Gets returns the revision that an agent gets if it asks as the page's address does, or 0.
func (v *skillView) Gets() int {
	if v.Revision == nil || !skill.Loads(v.Skill.TargetState, v.Revision.Standing()) {
		return 0
	}
	return v.Revision.Number
}

// wayView is one entry in a skill's list of what agents get.
type wayView struct {
	skill.Way
	// Gets is 0 if agents get nothing by it, and Gives says the same in words.
	Gets  int
	Gives string
	// SetURL is empty for a tag.
	SetURL string
}

// Ways returns the skill's tags and sets for its banner.
func (v *skillView) Ways() (ways []wayView) {
	for _, w := range skill.WithdrawnFirst(slices.Concat(v.Serving.Tags, v.Serving.Sets)) {
		way := wayView{Way: w, Gets: v.Serving.By(w), Gives: v.Serving.Gives(w)}
		if slices.Contains(v.Serving.Sets, w) {
			namespace, set, _ := strings.Cut(w.Name, ".")
			way.SetURL = setURL(namespace, set)
		}
		ways = append(ways, way)
	}
	return ways
}
