// Package scan looks over a package for what a person should see before agents load it. Its rules are few
// and precise: they catch accidents and the crudest tricks, not an author who sets out to evade them.
//
// Start at [Findings], which applies the rules; each rule has a file of its own. [Advice] gives an author
// suggestions, and [Capabilities] lists a package's tools, scripts, hosts and licence.
package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// maxPerRule bounds one rule's findings in a package. Each rule has its own
// allowance, so a flood of harmless findings cannot hide a credential.
const maxPerRule = 20

// Findings applies every rule to the author's files. The result is in order of
// file and line, and the same for the same files.
func Findings(pkg *skill.Package) []skill.Finding {
	r := &report{counts: map[string]int{}, tries: map[string]int{}}
	for _, f := range pkg.Files {
		r.file = f.Path
		r.hiddenInName()
		content, binary := readable(f.Content)
		r.readability(f)
		r.credentials(content, binary)
		if !binary {
			r.hiddenText(content)
			r.commands(content)
		}
		// Any file can be handed to a shell, whatever it looks like.
		if !text.IsPlain(f.Content) {
			r.rereading = true
			r.commands(foldedForShell(f.Content))
			if text.IsUTF16(f.Content) { // Other files' bytes have been searched as they are.
				r.credentials(text.AsShellReads(f.Content), binary)
			}
			r.rereading = false
		}
	}
	slices.SortStableFunc(r.findings, func(a, b skill.Finding) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return r.findings
}

// HoldsCredential reports whether the credential rule finds anything in a file.
func HoldsCredential(content []byte) bool {
	r := &report{counts: map[string]int{}, tries: map[string]int{}}
	r.credentials(readable(content))
	return len(r.findings) > 0
}

// readable returns content in UTF-8 with a line feed ending each line, or
// unchanged if it is binary.
func readable(content []byte) (_ string, binary bool) {
	decoded := text.Decode(content)
	// As git does, judge by the start. One NUL in a script hides nothing.
	const sample = 8000
	if strings.Contains(window(decoded, 0, sample), "\x00") && !strings.HasPrefix(decoded, "#!") {
		return decoded, true
	}
	decoded = strings.TrimLeft(decoded, "\uFEFF")
	return strings.ReplaceAll(strings.ReplaceAll(decoded, "\r\n", "\n"), "\r", "\n"), false
}

// rule is what the findings of one kind have in common.
type rule struct {
	name     string
	severity skill.Severity
	fix      string
	// maxTries bounds how often the rule's patterns run on one package.
	maxTries int
}

type report struct {
	file string // The file being read.
	// rereading is set during a second reading of the file, which repeats no finding.
	rereading bool
	findings  []skill.Finding
	counts    map[string]int // How many findings each rule has.
	tries     map[string]int // How often each rule's patterns have run.
}

func (r *report) full(of rule) bool { return r.counts[of.name] >= maxPerRule }

// mayTry reports whether a rule should run its patterns once more. A package
// stuffed with near misses gets a finding, so that it buys neither minutes of
// work nor a way past the rule.
func (r *report) mayTry(of rule) bool {
	if r.tries[of.name]++; r.tries[of.name] == of.maxTries+1 {
		r.add(of, 0, "the package has over %d places that this rule must examine, so the rest were not checked", of.maxTries)
	}
	return r.tries[of.name] <= of.maxTries && !r.full(of)
}

func (r *report) add(of rule, line int, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	repeats := func(f skill.Finding) bool { return f.File == r.file && f.Line == line && f.Message == message }
	if r.full(of) || r.rereading && slices.ContainsFunc(r.findings, repeats) {
		return
	}
	r.counts[of.name]++
	if r.full(of) {
		message += " (further findings of this rule are not listed)"
	}
	r.findings = append(r.findings, skill.Finding{
		Rule: of.name, Severity: of.severity, File: r.file, Line: line, Message: message, Fix: of.fix,
	})
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// occurrences yields each offset of marker in text. Rules run their patterns
// only there, since searching for a literal is far cheaper than a pattern.
func occurrences(text, marker string) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		for from := 0; ; {
			at := strings.Index(text[from:], marker)
			if at < 0 || !yield(from+at) {
				return
			}
			from += at + len(marker)
		}
	}
}

// window returns up to size bytes of text from offset.
func window(text string, offset, size int) string { return text[offset:min(len(text), offset+size)] }

func alphanumeric(b byte) bool {
	return b >= '0' && b <= '9' || b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z'
}

// startsWord reports whether no letter or digit comes just before offset. The
// n of an escaped newline, as in JSON, does not count as one.
func startsWord(text string, offset int) bool {
	return offset == 0 || !alphanumeric(text[offset-1]) || strings.HasSuffix(text[:offset], `\n`)
}
