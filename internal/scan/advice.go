package scan

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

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
		advise("long-body", 0, "the instructions have %d lines and about %d tokens; keep under %d and %d by moving detail into references/",
			lines, tokens, advisedLines, advisedTokens)
	}
	for _, link := range missingLinks(pkg) {
		// Whoever read the package from its source may already have said why.
		if !slices.ContainsFunc(pkg.Warnings, func(w skill.Warning) bool {
			return w.Code == CodeMissingFile && w.File == skill.InstructionsFile && w.Line == link.line
		}) {
			advise(CodeMissingFile, link.line, "links to %.200q, which is not in the package", link.target)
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

type link struct {
	target string
	line   int
}

var (
	codeSpan     = regexp.MustCompile("`[^`]*`")
	markdownLink = regexp.MustCompile(`\]\(\s*(?:<([^>]+)>|([^()\s]+))(?:\s+"[^"]*")?\s*\)`)
)

// missingLinks finds Markdown links in the body, outside code, to files that
// the package lacks.
func missingLinks(pkg *skill.Package) (missing []link) {
	const most = 10
	if !strings.Contains(pkg.Instructions, "](") {
		return nil
	}
	known := map[string]bool{".": true}
	number := 0 // Of the line before the body's first.
	for _, f := range pkg.Files {
		for name := f.Path; !known[name]; name = path.Dir(name) {
			known[name] = true
		}
		if f.Path == skill.InstructionsFile {
			text, _ := readable(f.Content)
			number = lineAt(text, max(0, strings.LastIndex(text, pkg.Instructions))) - 1
		}
	}
	fence := ""
	for line := range strings.Lines(pkg.Instructions) {
		number++
		line = strings.TrimSpace(line)
		switch {
		case fence != "":
			if strings.HasPrefix(line, fence) && strings.Trim(line, fence[:1]) == "" {
				fence = ""
			}
		case strings.HasPrefix(line, "```"), strings.HasPrefix(line, "~~~"):
			fence = line[:len(line)-len(strings.TrimLeft(line, line[:1]))]
		case strings.Contains(line, "]("):
			for _, match := range markdownLink.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				if target, ok := localFile(match[1] + match[2]); ok && !known[target] {
					known[target] = true // Once is enough.
					if missing = append(missing, link{target, number}); len(missing) == most {
						return missing
					}
				}
			}
		}
	}
	return missing
}

// localFile returns the path that a link names, unless it is a URL, an anchor,
// or a blank to fill in such as "url" or "{path}".
func localFile(target string) (string, bool) {
	if strings.ContainsAny(target, ":{$") || strings.HasPrefix(target, "/") {
		return "", false
	}
	if end := strings.IndexAny(target, "#?"); end >= 0 {
		target = target[:end]
	}
	if unescaped, err := url.PathUnescape(target); err == nil {
		target = unescaped
	}
	return norm.NFC.String(path.Clean(target)), strings.ContainsAny(strings.Trim(target, "."), "./")
}
