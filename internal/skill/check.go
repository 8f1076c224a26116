package skill

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// MaxChecks bounds the checks that a namespace or the policy can require.
const MaxChecks = 10

// ReasonNotAwaiting is the reason of the error for fetching a revision that no longer awaits a check.
const ReasonNotAwaiting = "NOT_AWAITING"

// Verdict is what an outside program, such as a scanner or an eval, made of a revision's files.
// It is stored as JSON.
type Verdict struct {
	// Check is the name under which it was reported.
	Check  string `json:"check"`
	Passed bool   `json:"passed"`
	// Reporter is the principal who reported it.
	Reporter string `json:"reporter"`
	// ByTeam is true unless the reporter is an admin, or a checker whom an admin has named.
	ByTeam bool `json:"byTeam,omitempty"`
	// Summary is the reporter's own words, or the name and version of the program.
	Summary string    `json:"summary,omitempty"`
	Time    time.Time `json:"time"`
	// Results is a hash of the findings that came with it, by which a repeat is known.
	Results string `json:"results,omitempty"`
}

// Outcome is [OutcomeOf] the verdict.
func (v Verdict) Outcome() string { return OutcomeOf(v.Passed) }

// OutcomeOf returns "passed" or "failed".
func OutcomeOf(passed bool) string {
	if passed {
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

// VerdictOn returns the latest verdict of a check on a revision, if that counts in the namespace. A team's
// own pass stops counting when the policy comes to require the check.
func (n *Namespace) VerdictOn(rev *Revision, check string) *Verdict {
	v := rev.VerdictOf(check)
	if v != nil && v.Passed && v.ByTeam && slices.Contains(n.Policy.RequiredChecks, check) {
		return nil
	}
	return v
}

const checkRulePrefix = "check:"

// CheckRule is the rule of the finding that a check has failed, or is required and has no verdict.
func CheckRule(check string) string { return checkRulePrefix + check }

// CheckOfRule undoes [CheckRule].
func CheckOfRule(rule string) (check string, ok bool) {
	return strings.CutPrefix(rule, checkRulePrefix)
}

// CheckCheckName refuses text that cannot name a check.
func CheckCheckName(name string) error { return CheckPortable("check", name) }

// ParseChecks returns a list of required checks in order, without repeats.
func ParseChecks(names []string) ([]string, error) { return parseRequired("check", names, MaxChecks) }

// maxVerdicts bounds the history of a revision's verdicts. The audit log has them all.
const maxVerdicts = 100

// MaxChecksOfRevision bounds how many different checks can report on one revision.
const MaxChecksOfRevision = 20

// CheckReport is a verdict with the findings that came with it.
type CheckReport struct {
	Verdict Verdict
	// Results have rules made by [ResultRule].
	Results []Finding
}

// ResultRule is the rule of a finding that a check reported under a rule of its own.
func ResultRule(check, rule string) string { return check + "/" + rule }

// TakeReport gives the revision a verdict, whose findings replace those of that check's last one.
// It reports false, and changes nothing, if the same reporter has already said the same.
func (r *Revision) TakeReport(report CheckReport) bool {
	v := report.Verdict
	if last := r.VerdictOf(v.Check); last != nil {
		repeat := v
		if repeat.Time = last.Time; repeat == *last {
			return false
		}
	}
	if r.Checks = append(slices.Clip(r.Checks), v); len(r.Checks) > maxVerdicts {
		// Each check keeps its latest verdict, however old.
		oldest := max(0, slices.IndexFunc(r.Checks, func(old Verdict) bool { return *r.VerdictOf(old.Check) != old }))
		r.Checks = slices.Delete(r.Checks, oldest, oldest+1)
	}
	// The old findings go only after the new ones are numbered, so that a waiver
	// which was meant for an old one cannot land on a new one.
	earlier := len(r.Findings)
	if !v.Passed {
		r.AddFinding(v.failure())
	}
	r.AddFinding(report.Results...)
	added := slices.Clone(r.Findings[earlier:])
	r.Findings = r.Findings[:earlier]
	r.DropFindings(func(f Finding) bool { return f.IsOfCheck(v.Check) })
	r.Findings = append(r.Findings, added...)
	return true
}

// IsOfCheck reports whether a finding is a check's failure or absence, or one of its results.
func (f Finding) IsOfCheck(check string) bool {
	return f.Rule == CheckRule(check) || strings.HasPrefix(f.Rule, ResultRule(check, ""))
}

// failure is the one finding by which a failed check holds a revision, however many results it has.
func (v Verdict) failure() Finding {
	message := fmt.Sprintf("the check %q failed, as reported by %s", v.Check, v.Reporter)
	if v.Summary != "" {
		message += ": " + v.Summary
	}
	return Finding{
		Rule: CheckRule(v.Check), Severity: High, Message: message,
		Fix: "publish a revision that passes, or have a maintainer waive this",
	}
}
