package skill

import (
	"slices"
	"strings"
	"time"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// MaxChecks bounds the checks that a namespace or the policy can require.
const MaxChecks = 10

// Verdict is what an outside program, such as a scanner or an eval, made of a revision's files.
// It is stored as JSON.
type Verdict struct {
	// Check is the name under which it was reported.
	Check  string `json:"check"`
	Passed bool   `json:"passed"`
	// Reporter is the principal who reported it.
	Reporter string `json:"reporter"`
	// Summary is the reporter's own words, or the name and version of the program.
	Summary string    `json:"summary,omitempty"`
	Time    time.Time `json:"time"`
	// Results is a hash of the findings that came with it, by which a repeat is known.
	Results string `json:"results,omitempty"`
}

// Outcome is "passed" or "failed".
func (v Verdict) Outcome() string {
	if v.Passed {
		return "passed"
	}
	return "failed"
}

// ChecksAt returns the verdict that each check had given the revision at a time, in order of
// the checks' names. The zero time means now.
func (r *Revision) ChecksAt(at time.Time) (latest []Verdict) {
	for _, v := range slices.Backward(r.Checks) {
		if (at.IsZero() || !v.Time.After(at)) && !slices.ContainsFunc(latest, func(l Verdict) bool { return l.Check == v.Check }) {
			latest = append(latest, v)
		}
	}
	slices.SortFunc(latest, func(a, b Verdict) int { return strings.Compare(a.Check, b.Check) })
	return latest
}

// Verdicts returns the latest verdict of each check.
func (r *Revision) Verdicts() []Verdict { return r.ChecksAt(time.Time{}) }

// VerdictOf returns the latest verdict of one check, or nil.
func (r *Revision) VerdictOf(check string) *Verdict {
	for i, v := range slices.Backward(r.Checks) {
		if v.Check == check {
			return &r.Checks[i]
		}
	}
	return nil
}

const checkRulePrefix = "check:"

// CheckRule is the rule of the finding that a check has failed, or is required and has no verdict.
func CheckRule(check string) string { return checkRulePrefix + check }

// CheckOfRule undoes [CheckRule].
func CheckOfRule(rule string) (check string, ok bool) {
	return strings.CutPrefix(rule, checkRulePrefix)
}

// CheckCheckName refuses text that cannot name a check.
func CheckCheckName(name string) error {
	if !PortableName(name) {
		return fault.Errorf(fault.ErrInvalid, "check %.80q must be 1 to %d lower-case letters, digits and single inner hyphens",
			name, MaxNameLength)
	}
	return nil
}

// ParseChecks returns a list of required checks in order, without repeats.
func ParseChecks(names []string) ([]string, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, name := range names {
		if err := CheckCheckName(name); err != nil {
			return nil, err
		}
	}
	return names, fault.CheckCount("required checks", len(names), MaxChecks)
}
