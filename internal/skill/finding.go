package skill

import "time"

// Severity orders findings.
type Severity string

// The severities, gravest first.
const (
	High   Severity = "high"
	Medium Severity = "medium"
	Low    Severity = "low"
)

// CredentialRule is the one rule whose findings hold a revision by default.
const CredentialRule = "credential"

// Finding is something in a package that a person should look at.
type Finding struct {
	// Rule is stable and in kebab case.
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	Line     int      `json:"line,omitempty"`
	// Message says what was found. A credential in it is masked.
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// Waiver is set once a maintainer has accepted the finding.
	Waiver *Waiver `json:"waiver,omitempty"`
}

// Waiver records who accepted a finding, and why.
type Waiver struct {
	Principal string    `json:"principal"`
	Reason    string    `json:"reason"`
	Time      time.Time `json:"time"`
}
