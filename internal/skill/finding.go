package skill

import (
	"slices"
	"time"
)

// Severity orders findings.
type Severity string

// The severities, gravest first.
const (
	High   Severity = "high"
	Medium Severity = "medium"
	Low    Severity = "low"
)

// Compare orders the graver of two severities first.
func (s Severity) Compare(other Severity) int {
	order := []Severity{High, Medium, Low}
	return slices.Index(order, s) - slices.Index(order, other)
}

// CredentialRule is the one rule whose findings hold a revision by default.
const CredentialRule = "credential"

// Finding is something in a package that a person should look at.
type Finding struct {
	// Number tells it from the revision's other findings, and never changes. It is 0 outside a revision.
	Number int `json:"number,omitempty"`
	// Rule is stable. Our own rules are in kebab case, and a check's have its name in them.
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	Line     int      `json:"line,omitempty"`
	// Message says what was found. A credential in it is masked.
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// AfterApproval is true if it came after a reviewer had approved the revision, who so never saw it.
	AfterApproval bool `json:"afterApproval,omitempty"`
	// Waiver is set once a maintainer has accepted the finding.
	Waiver *Waiver `json:"waiver,omitempty"`
}

// Waiver records who accepted a finding, and why.
type Waiver struct {
	Principal string    `json:"principal"`
	Reason    string    `json:"reason"`
	Time      time.Time `json:"time"`
}

// Numbered returns findings with the next free number given to each that has none.
func Numbered(findings []Finding) []Finding {
	findings, last := slices.Clone(findings), 0
	for _, f := range findings {
		last = max(last, f.Number)
	}
	for i := range findings {
		if findings[i].Number == 0 {
			last++
			findings[i].Number = last
		}
	}
	return findings
}

// AddFinding gives the revision further findings, and numbers them.
func (r *Revision) AddFinding(findings ...Finding) {
	had := len(r.Findings)
	r.Findings = Numbered(slices.Concat(r.Findings, findings))
	for i := had; i < len(r.Findings); i++ {
		r.Findings[i].AfterApproval = r.Reviewer != "" && r.Status.Released()
	}
}

// DropFindings removes the findings that no longer apply. A waived one stays, as the record of its waiver.
func (r *Revision) DropFindings(outdated func(Finding) bool) {
	r.Findings = slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Waiver == nil && outdated(f) })
}

// Finding returns the finding with that number, or nil.
func (r *Revision) Finding(number int) *Finding {
	if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Number == number }); i >= 0 {
		return &r.Findings[i]
	}
	return nil
}

// HasFinding reports whether the revision has a finding of that rule, waived or not.
func (r *Revision) HasFinding(rule string) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Rule == rule })
}
