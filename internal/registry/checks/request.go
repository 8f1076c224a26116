package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/scan"
	"github.com/skillreg/skillreg/internal/scan/sarif"
	"github.com/skillreg/skillreg/internal/skill"
)

// A revision's findings are read with it, so a report keeps few and short ones.
const (
	maxResults = 100
	maxWords   = 300
	maxRule    = 100
)

// Request is a report as its reporter sends it. It has either a Verdict or SARIF.
type Request struct {
	Check string
	// Verdict is "pass" or "fail".
	Verdict string
	SARIF   []byte
	// FailOn is the least of SARIF's levels that fails the check. Empty is "error".
	FailOn string
	// Summary is shown beside the verdict. With SARIF it defaults to the scanner's name.
	Summary string
	// Digest, if set, must be the revision's.
	Digest string
}

// read checks a request, and turns it into a report on a revision that has those files.
func (req Request) read(files skill.Manifest) (report skill.CheckReport, err error) {
	if err := fault.CheckText("summary", req.Summary, maxWords); err != nil {
		return report, err
	}
	report.Verdict = skill.Verdict{Check: req.Check, Passed: req.Verdict == "pass", Summary: shown(req.Summary, maxWords)}
	threshold, known := sarif.Severity(cmp.Or(req.FailOn, "error"))
	switch {
	case !known:
		return report, fault.Errorf(fault.ErrInvalid, "level %.40q is not error, warning or note", req.FailOn)
	case len(req.SARIF) == 0 && (req.Verdict == "pass" || req.Verdict == "fail"):
		return report, nil
	case len(req.SARIF) == 0 || req.Verdict != "":
		return report, fault.Errorf(fault.ErrInvalid, `a report needs either the verdict "pass" or "fail", or a SARIF log`)
	}
	log, err := sarif.Read(req.SARIF)
	if err != nil {
		return report, err
	}
	slices.SortStableFunc(log.Results, func(a, b skill.Finding) int { return a.Severity.Compare(b.Severity) })
	report.Results = findings(req.Check, log.Results, files)
	report.Verdict.Passed = len(log.Results) == 0 || log.Results[0].Severity.Compare(threshold) > 0
	report.Verdict.Summary = cmp.Or(report.Verdict.Summary, shown(strings.Join(slices.Compact(log.Tools), ", "), maxWords))
	if len(report.Results) > 0 {
		report.Verdict.Results = skill.HashBytes(fmt.Append(nil, report.Results))
	}
	return report, nil
}

// findings makes the gravest of a scanner's results fit to be stored, and counts the rest in one more.
func findings(check string, gravestFirst []skill.Finding, files skill.Manifest) (kept []skill.Finding) {
	isFile := map[string]bool{}
	for _, f := range files.Files {
		isFile[f.Path] = true
	}
	for _, f := range gravestFirst[:min(len(gravestFirst), maxResults)] {
		if f.File = sarif.Locate(f.File, func(path string) bool { return isFile[path] }); !isFile[f.File] {
			f.File = shown(f.File, maxWords)
		}
		f.Rule = skill.ResultRule(check, cmp.Or(shown(f.Rule, maxRule), "result"))
		f.Message, f.Fix = cmp.Or(shown(f.Message, maxWords), "the scanner gave no message"), shown(f.Fix, maxWords)
		kept = append(kept, f)
	}
	if rest := gravestFirst[len(kept):]; len(rest) > 0 {
		kept = append(kept, skill.Finding{
			Rule: skill.ResultRule(check, "more"), Severity: rest[0].Severity,
			Message: fmt.Sprintf("%d more results, none graver than those above, are not listed", len(rest)),
		})
	}
	return kept
}

// shown returns a program's words on one line, and without a credential that it has quoted.
func shown(words string, limit int) string { return text.Brief(scan.Masked(words), limit) }
