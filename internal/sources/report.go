package sources

import (
	"slices"
	"time"

	"github.com/skillreg/skillreg/internal/ingest"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/text"
)

// Limits on a report.
const maxReported, maxNotes, maxOutside, maxReason = 1000, 200, 1000, 600

// Report is what a sync did.
type Report struct {
	// Started is by the database's clock.
	Started time.Time `json:"started"`
	// Skills leaves out those that are unchanged and need no word. The refused come first.
	Skills []Reported `json:"skills"`
	// Notes tell of files left out, and of faults in the repository or the settings.
	Notes []string `json:"notes"`
	// Outside tells which files from outside skills' folders were carried, and which were not.
	Outside []ingest.OutsideFile `json:"outside,omitempty"`
	// Omitted counts the skills, notes and outside files past the limits.
	Omitted int `json:"omitted"`
}

// Reported is what became of one skill.
type Reported struct {
	Path     string `json:"path,omitempty"`
	Name     string `json:"name,omitempty"`
	Outcome  string `json:"outcome"`
	Revision int    `json:"revision,omitempty"`
	// Reason says why it was left out, or gives the warnings that must be heard.
	Reason string `json:"reason,omitempty"`
}

// newReport counts the outcomes, and keeps as much as the limits allow.
func newReport(started time.Time, skills []Reported, found *ingest.Inventory) (Report, map[string]int) {
	counts := map[string]int{}
	for _, s := range skills {
		counts[s.Outcome]++
	}
	skills = slices.DeleteFunc(skills, func(s Reported) bool { return s.Outcome == skill.OutcomeUnchanged && s.Reason == "" })
	urgency := func(s Reported) int {
		return map[string]int{skill.OutcomeRefused: 2, skill.OutcomeDeprecated: 1}[s.Outcome]
	}
	slices.SortStableFunc(skills, func(a, b Reported) int { return urgency(b) - urgency(a) })
	notes := slices.Clone(found.Warnings)
	for _, o := range found.LeftOut {
		notes = append(notes, "left out "+o.Path+": "+o.Reason)
	}
	r := Report{Started: started, Skills: skills[:min(len(skills), maxReported)], Notes: notes[:min(len(notes), maxNotes)]}
	r.Outside = slices.Clone(found.Outside[:min(len(found.Outside), maxOutside)])
	r.Omitted = len(skills) + len(notes) + len(found.Outside) - len(r.Skills) - len(r.Notes) - len(r.Outside)
	for i := range r.Outside {
		f := &r.Outside[i]
		f.Path, f.Reason = text.Brief(f.Path, maxReason), text.Brief(f.Reason, maxReason)
	}
	for i := range r.Skills {
		s := &r.Skills[i]
		s.Path, s.Reason = text.Brief(s.Path, maxReason), text.Brief(s.Reason, maxReason)
	}
	for i, note := range r.Notes {
		r.Notes[i] = text.Brief(note, maxReason)
	}
	return r, counts
}

// refusedNames returns the names of the skills that were refused.
func (r Report) refusedNames() (names []string) {
	for _, s := range r.Skills {
		if s.Outcome == skill.OutcomeRefused && s.Name != "" {
			names = append(names, s.Name)
		}
	}
	return names
}
