package scan

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/skillreg/skillreg/internal/skill"
)

// What the format recommends for a body, which an agent loads whole.
const (
	advisedLines  = 500
	advisedTokens = 5000
)

// CodeMissingFile is the warning that a skill names a file that its package lacks.
const CodeMissingFile = "missing-file"

// Advice suggests how a valid skill could serve agents better.
func Advice(pkg *skill.Package) []skill.Warning {
	var advice []skill.Warning
	advise := func(code string, line int, format string, args ...any) {
		advice = append(advice, skill.Warning{Code: code, File: skill.InstructionsFile, Line: line, Message: fmt.Sprintf(format, args...)})
	}
	if vague(pkg.Name, pkg.Description) {
		advise("vague-description", 0,
			"the description adds little to the name; agents choose by it alone, so say what the skill does and when to use it")
	}
	lines, tokens := 1+strings.Count(pkg.Instructions, "\n"), skill.EstimateTokens(pkg.Instructions)
	if lines > advisedLines || tokens > advisedTokens {
		advise("long-body", 0,
			"the instructions have %d lines and about %d model tokens; keep under %d and %d by moving detail into references/",
			lines, tokens, advisedLines, advisedTokens)
	}
	for _, missing := range missingFiles(pkg) {
		// Whoever read the package from its source may already have said why.
		if !slices.ContainsFunc(pkg.Warnings, func(w skill.Warning) bool {
			return w.Code == CodeMissingFile && w.File == skill.InstructionsFile && w.Line == missing.line
		}) {
			advise(CodeMissingFile, missing.line, "%s %.200q, which is not in the package", missing.how, missing.path)
		}
	}
	return advice
}

// emptyWords say nothing about what a skill is for.
var emptyWords = strings.Fields(`a an and any anything assist assistant assists be can do does description etc for general
	help helper helpful helps here in is it my needed of on or skill skills stuff task tasks that the thing things this to
	todo tool tools use used useful user users utility various when with you your`)

// vague reports whether a description adds under three telling words to the name.
func vague(name, description string) bool {
	const enough = 3
	named := strings.Split(name, "-")
	telling := 0.0
	for word := range strings.FieldsFuncSeq(strings.ToLower(description), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	}) {
		if slices.Contains(emptyWords, word) || slices.Contains(named, word) {
			continue
		}
		// Scripts without spaces fit a word in about two characters.
		unspaced := 0.0
		for _, r := range word {
			if r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
				unspaced += 0.5
			}
		}
		if telling += max(1, unspaced); telling >= enough {
			return false
		}
	}
	return true
}
