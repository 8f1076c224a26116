package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// FindingsToday returns a revision's findings, with a new one for each thing that its namespace
// now demands and it lacks: an allowed licence, a signer, or a verdict of a required check. A signer is the one
// thing that can turn up later, and its finding then goes.
func FindingsToday(ns *skill.Namespace, rev *skill.Revision) []skill.Finding {
	today := skill.Revision{Findings: slices.Clone(rev.Findings), Status: rev.Status, Reviewer: rev.Reviewer}
	if rev.Capabilities != nil && !rev.HasFinding(skill.LicenseRule) {
		if f := LicenseFinding(rev.Capabilities.License, ns); f != nil {
			today.AddFinding(*f)
		}
	}
	judgeSignature(ns, &today, rev.Signature)
	for _, check := range ns.RequiredChecks {
		if ns.VerdictOn(rev, check) == nil && !rev.HasFinding(skill.CheckRule(check)) {
			today.AddFinding(unreported(ns, check))
		}
	}
	// A check can stop being required, and a licence be allowed. The finding stays, since a waiver of it releases the revision.
	for i, now := range today.Findings {
		switch check, isCheck := skill.CheckOfRule(now.Rule); {
		case now.Waiver != nil:
		case isCheck && ns.VerdictOn(rev, check) == nil:
			now = unreported(ns, check)
		case now.Rule == skill.LicenseRule && rev.Status == skill.Pending && rev.Capabilities != nil:
			now = *cmp.Or(LicenseFinding(rev.Capabilities.License, ns), &allowedSince)
		}
		today.Findings[i].Message, today.Findings[i].Fix = now.Message, now.Fix
	}
	return today.Findings
}

const approveOrWaive = "if the revision still waits, have a maintainer approve it or waive this"

var allowedSince = skill.Finding{Message: "its licence, or its lack of one, was not allowed before and is allowed now", Fix: approveOrWaive}

// unreported is the finding of a check that has given no verdict.
func unreported(ns *skill.Namespace, check string) skill.Finding {
	f := skill.Finding{
		Rule: skill.CheckRule(check), Severity: skill.Medium,
		Message: fmt.Sprintf("the required check %q has not been reported on these files", check),
		Fix:     "wait for the check to run, or have a maintainer waive this",
	}
	if !slices.Contains(ns.RequiredChecks, check) {
		f.Message = fmt.Sprintf("the check %q was never reported on these files, and is no longer required", check)
		f.Fix = approveOrWaive
	}
	return f
}

// HeldBy returns the rules that hold a revision under its namespace's present
// settings. A removal or a rename serves nothing new, so nothing holds it.
func HeldBy(ns *skill.Namespace, rev *skill.Revision) []string {
	return rulesOf(ns, rev, func(rule string) bool {
		if rule == skill.LicenseRule {
			return rev.Capabilities == nil || LicenseFinding(rev.Capabilities.License, ns) != nil
		}
		return rule == skill.RepackedRule || slices.Contains(ns.HoldRules, rule) || isUnmet(ns, rev, rule)
	})
}

// Unmet returns those of the rules of [HeldBy] that an approval does not override. Each must
// be met, or waived with a reason.
func Unmet(ns *skill.Namespace, rev *skill.Revision) []string {
	return rulesOf(ns, rev, func(rule string) bool { return isUnmet(ns, rev, rule) })
}

// isUnmet reports whether a rule is that of a required signer, a required check or a failed one.
func isUnmet(ns *skill.Namespace, rev *skill.Revision, rule string) bool {
	if check, ok := skill.CheckOfRule(rule); ok {
		if verdict := ns.VerdictOn(rev, check); verdict != nil {
			return !verdict.Passed
		}
		return slices.Contains(ns.RequiredChecks, check)
	}
	return rule == skill.SignerRule && len(ns.RequiredSigners) > 0
}

// rulesOf returns the chosen rules among those of a revision's findings that are not waived.
func rulesOf(ns *skill.Namespace, rev *skill.Revision, chosen func(rule string) bool) (rules []string) {
	if rev.ServesNothingNew() {
		return nil
	}
	for _, f := range FindingsToday(ns, rev) {
		if f.Waiver == nil && chosen(f.Rule) && !slices.Contains(rules, f.Rule) {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}

// HeldReason is the status reason of a revision that those rules hold.
func HeldReason(rules []string) string { return heldPrefix + strings.Join(rules, ", ") }

const heldPrefix = "held by findings: "

// ReasonToday corrects a stored status reason, given the rules that hold its revision now.
func ReasonToday(stored string, rules []string) string {
	switch {
	case !strings.HasPrefix(stored, heldPrefix):
		return stored
	case len(rules) == 0:
		return "no longer held by findings, so it can be approved in a batch"
	}
	return HeldReason(rules)
}
