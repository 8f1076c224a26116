package sources

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/importer"
	"github.com/skillreg/skillreg/internal/ingest/repo"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/store"
)

// Limits on a report.
const maxReported, maxNotes, maxOutside, maxReason = 1000, 200, 1000, 600

// Report is what a sync did. When it is read, [Source.updateStates] adds what has become of its skills since.
type Report struct {
	// Started is by the database's clock.
	Started time.Time `json:"started"`
	// Skills leaves out those that are unchanged and need no word. The refused come first.
	Skills []Reported `json:"skills"`
	// Notes tell of files left out, and of faults in the repository or the settings.
	Notes []string `json:"notes"`
	// Outside tells which files from outside skills' folders were carried, and which were not.
	Outside []repo.OutsideFile `json:"outside,omitempty"`
	// Omitted counts the skills, notes and outside files past the limits.
	Omitted int `json:"omitted"`

	// Rules is the sync's surveyRules.
	Rules int   `json:"rules"`
	Retry retry `json:"retry,omitzero"`
	// Followed has every skill that the sync brought or dropped. It is stored, and never read back whole.
	Followed []store.Followed `json:"followed,omitempty"`
}

// Reported is what became of one skill.
type Reported struct {
	Path     string `json:"path,omitempty"`
	Name     string `json:"name,omitempty"`
	Outcome  string `json:"outcome"`
	Revision int    `json:"revision,omitempty"`
	// Reason says why it was left out, or gives the warnings that must be heard.
	Reason string `json:"reason,omitempty"`

	// The rest are known only to the sync.
	digest  string
	refusal error
	// dropped is set if the source has lost the skill, and returns if it has gone back to earlier files.
	dropped, returns bool
}

// reportResults describes what became of the skills that a sync found.
func reportResults(results []importer.Result) []Reported {
	skills := make([]Reported, len(results))
	for i, result := range results {
		c, receipt := result.Candidate, result.Receipt
		s := Reported{
			Path: c.Path, Name: c.Name, Outcome: result.Outcome, Revision: receipt.Revision,
			digest: c.Digest, refusal: result.Err, returns: receipt.RestoreWaits,
		}
		switch result.Outcome {
		case skill.OutcomeExcluded:
			s.Reason = c.Exclusion()
		case skill.OutcomeDuplicate:
			s.Reason = "it is a copy of " + c.DuplicateOf
		case skill.OutcomeRefused:
			s.Reason = result.Err.Error()
		default:
			s.Reason = graveWarnings(receipt.Warnings)
		}
		if receipt.Pending && !receipt.Created && !receipt.RestoreWaits {
			s.Outcome = skill.OutcomeUnchanged // Whether it still waits is worked out when the report is read.
		}
		skills[i] = s
	}
	return skills
}

// graveWarnings joins the warnings that a report must show.
func graveWarnings(warnings []skill.Warning) string {
	var shown []string
	for _, w := range warnings {
		// Whether agents get these files can change, so that is worked out when the report is read.
		if importer.MustBeShown(w.Code) && w.Code != skill.CodeNotServed && w.Code != skill.CodeNotDefault {
			shown = append(shown, w.String())
		}
	}
	return strings.Join(shown, "; ")
}

// reportLost describes the skills that the source no longer brings. rejected are those whose removal was turned down.
// The line of one that the repository still has says why it is excluded.
func reportLost(pruned importer.Pruned, rejected []string, found *repo.Inventory) (lost []Reported) {
	why := map[string]string{}
	for _, c := range found.Skills {
		why[c.Name] = cmp.Or(why[c.Name], c.Exclusion())
	}
	for _, name := range pruned.Deprecated {
		lost = append(lost, Reported{Name: name, Outcome: skill.OutcomeDeprecated, Reason: why[name], dropped: true})
	}
	for _, name := range pruned.Waiting {
		lost = append(lost, Reported{Name: name, Outcome: skill.OutcomePending, Reason: why[name], dropped: true})
	}
	for _, name := range rejected {
		lost = append(lost, Reported{Name: name, Outcome: skill.OutcomeRejected, dropped: true})
	}
	for _, name := range pruned.Withdrawn {
		const reason = "the source no longer brings it, so it has left the review queue"
		lost = append(lost, Reported{Name: name, Outcome: skill.OutcomeWithdrawn, Reason: joinReasons(reason, why[name])})
	}
	return lost
}

// followed reports whether later reports track what becomes of the skill, which they do if the sync brought
// or dropped it.
func (s Reported) followed() bool {
	brought := []string{skill.OutcomePublished, skill.OutcomePending, skill.OutcomeRestored, skill.OutcomeRenamed, skill.OutcomeUnchanged}
	return s.dropped || slices.Contains(brought, s.Outcome)
}

// needsNoWord reports whether a skill is unchanged and has no warning, and so is left out of a report.
func (s Reported) needsNoWord() bool { return s.Outcome == skill.OutcomeUnchanged && s.Reason == "" }

// sortByUrgency puts the refused first, and then the skills whose files agents do not get.
func sortByUrgency(skills []Reported) {
	rank := func(s Reported) int {
		switch s.Outcome {
		case skill.OutcomeRefused:
			return 0
		case skill.OutcomePending:
			return 2
		case skill.OutcomePublished, skill.OutcomeRestored, skill.OutcomeRenamed, skill.OutcomeUnchanged,
			skill.OutcomeDuplicate, skill.OutcomeExcluded:
			return 3
		}
		return 1
	}
	slices.SortStableFunc(skills, func(a, b Reported) int { return rank(a) - rank(b) })
}

// newReport counts the outcomes, and keeps as much as the limits allow.
func newReport(started time.Time, skills []Reported, found *repo.Inventory) (Report, map[string]int) {
	counts := map[string]int{}
	var followed []store.Followed
	for _, s := range skills {
		counts[s.Outcome]++
		if s.followed() {
			followed = append(followed, store.Followed{
				Name: s.Name, Path: text.Brief(s.Path, maxReason), Digest: s.digest, Outcome: s.Outcome, Returns: s.returns,
			})
		}
	}
	skills = slices.DeleteFunc(skills, Reported.needsNoWord)
	sortByUrgency(skills)
	notes := slices.Clone(found.Warnings)
	for _, o := range found.LeftOut {
		notes = append(notes, "left out "+o.Path+": "+o.Reason)
	}
	r := Report{Started: started, Skills: skills[:min(len(skills), maxReported)], Notes: notes[:min(len(notes), maxNotes)]}
	r.Rules, r.Followed = surveyRules, followed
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
