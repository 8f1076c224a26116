package scan

import (
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// HoldingRules returns the rules of the findings that keep a revision waiting for review.
func HoldingRules(ns *skill.Namespace, findings []skill.Finding) (rules []string) {
	for _, f := range findings {
		holds := f.Rule == skill.LicenseRule || f.Rule == skill.RepackedRule || slices.Contains(ns.HoldRules, f.Rule)
		if f.Waiver == nil && holds && !slices.Contains(rules, f.Rule) {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}

// FindingsToday returns a stored revision's findings, with a new one if its namespace has
// since disallowed its licence. Findings are known by their place, so none is removed.
func FindingsToday(ns *skill.Namespace, rev *skill.Revision) []skill.Finding {
	if rev.Capabilities == nil || slices.ContainsFunc(rev.Findings, func(f skill.Finding) bool { return f.Rule == skill.LicenseRule }) {
		return rev.Findings
	}
	if f := LicenseFinding(rev.Capabilities.License, ns.AllowedLicenses); f != nil {
		return append(slices.Clip(rev.Findings), *f)
	}
	return rev.Findings
}

// HeldBy returns the rules that hold a stored revision under its namespace's present
// settings. A removal or a rename serves nothing new, so nothing holds it.
func HeldBy(ns *skill.Namespace, rev *skill.Revision) []string {
	if rev.ServesNothingNew() {
		return nil
	}
	return HoldingRules(ns, FindingsToday(ns, rev))
}

// HeldReason is the status reason of a revision that those rules hold.
func HeldReason(rules []string) string { return "held by findings: " + strings.Join(rules, ", ") }
