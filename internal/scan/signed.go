package scan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/scan/signature"
	"github.com/skillreg/skillreg/internal/skill"
)

// SignatureFinding returns the finding that a signature does not fit its package's files, or nil.
func SignatureFinding(s *skill.Signature) *skill.Finding {
	if s == nil {
		return nil
	}
	f := &skill.Finding{
		Rule: skill.SignatureRule, Severity: skill.High, File: skill.SignatureFile, Message: s.Fault,
		Fix: "publish the files exactly as they were signed, or have their author sign them again",
	}
	if s.Fault != "" {
		return f
	}
	var parts []string
	for _, problem := range []skill.FileProblem{skill.FileChanged, skill.FileMissing, skill.FileAdded} {
		if paths := s.Paths(problem); paths != nil {
			parts = append(parts, fmt.Sprintf("%s: %s", problem, text.FirstFew(paths, 5)))
		}
	}
	if parts == nil {
		return nil
	}
	f.Message = "the files are not those that were signed; " + strings.Join(parts, "; ")
	if first := s.Files[0]; first.Problem != skill.FileMissing {
		f.File = first.Path
	}
	if s.Breakage() == "" {
		f.Severity = skill.Medium
	}
	return f
}

// judgeSignature brings a revision's findings about its signature up to date with a namespace's signers.
func judgeSignature(ns *skill.Namespace, rev *skill.Revision, stored *skill.Signature) {
	s := signature.Judge(stored, ns.Signers)
	if f := SignatureFinding(s); f != nil && !rev.HasFinding(skill.SignatureRule) {
		rev.AddFinding(*f)
	}
	at := slices.IndexFunc(rev.Findings, func(f skill.Finding) bool { return f.Rule == skill.SignerRule })
	switch f := signerFinding(ns, s); {
	case f != nil && at < 0:
		rev.AddFinding(*f)
	case at < 0 || rev.Findings[at].Waiver != nil || len(ns.RequiredSigners) == 0:
	case f == nil:
		rev.DropFindings(func(f skill.Finding) bool { return f.Rule == skill.SignerRule })
	default: // It still lacks one, though perhaps for another reason.
		f.Number = rev.Findings[at].Number
		rev.Findings[at] = *f
	}
}

// HasFoundSigner reports whether a revision's finding that it lacks a required signer no longer applies.
func HasFoundSigner(ns *skill.Namespace, rev *skill.Revision) bool {
	today := skill.Revision{Findings: FindingsToday(ns, rev)}
	return rev.HasFinding(skill.SignerRule) && !today.HasFinding(skill.SignerRule)
}

// signerFinding returns the finding that a judged signature is not a good one by a required signer, or nil.
func signerFinding(ns *skill.Namespace, s *skill.Signature) *skill.Finding {
	required := func(name string) bool { return slices.Contains(ns.RequiredSigners, name) }
	if len(ns.RequiredSigners) == 0 || s != nil && s.State == skill.Verified && slices.ContainsFunc(s.Signers, required) {
		return nil
	}
	f := &skill.Finding{
		Rule: skill.SignerRule, Severity: skill.High,
		Message: fmt.Sprintf("it needs a good signature by %s, and is %s", strings.Join(ns.RequiredSigners, " or "), s),
		Fix:     "have it signed by a required signer, or have a maintainer waive this",
	}
	if unknown := ns.UnknownSigners(); unknown != nil {
		f.Fix = "add the certificate or key of " + strings.Join(unknown, " or ") + " as a signer, " + f.Fix
	}
	return f
}
