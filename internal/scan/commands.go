package scan

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/skill"
)

var downloadRule = rule{
	name:     "download-and-run",
	severity: skill.Medium,
	fix: "Put the script in the package, or install a pinned version with a package manager: " +
		"what a URL serves can change after review.",
	maxTries: 5000,
}

// encodedRule shares downloadRule's name, so that a namespace which holds revisions for one holds them for
// the other: both run something that the reviewer has not read.
var encodedRule = rule{
	name:     downloadRule.name,
	severity: downloadRule.severity,
	fix:      "Write the command out in full: nobody can review an encoded one.",
}

const (
	fetcher = `(?:curl|wget)\b`
	sudo    = `(?:sudo\s+(?:-\S+\s+)*)?(?:env\s+)?(?:\w+=\S+\s+)*(?:/usr)?(?:/bin/)?`
	shell   = `(?:ba|z|da|k|fi)?sh\b`
	// With a program of its own (python -m json.tool), an interpreter only reads
	// the download as data.
	interpreter = `(?:python[23]?|perl|ruby|node|php)(?:\s+-(?:\s|$)|\s*(?:$|[;&)"'` + "`" + `]))`
	webRequest  = `(?:iwr|irm|curl|wget|invoke-webrequest|invoke-restmethod|downloadstring)\b`
	evaluate    = `(?:iex|invoke-expression)\b`
	decoder     = `(?:base(?:64|32|nc)\s[^|;]*?-(?:-decode|[a-z]?d[a-z]?)\b|openssl\s+(?:base64|enc)\s[^|;]*?-d\b|xxd\s[^|;]*?-p?rp?\b)`
	// substitution is a shell that is given the output of the command that follows.
	substitution = `\b(?:` + shell + `(?:\s+-\w+)*(?:\s+<<<)?|eval|source)\s*["']?(?:\$\(|<\(|` + "`" + `)\s*`
)

// Patterns are matched against a command in lower case.
var commandPatterns = []struct {
	rule    rule
	what    string
	pattern *regexp.Regexp
}{
	{downloadRule, "pipes a download into an interpreter", regexp.MustCompile(
		`\b` + fetcher + `\s[^|;]*[./$][^|;]*\|\s*` + sudo + `(?:` + shell + `|` + interpreter + `)`)},
	{downloadRule, "hands a download to a shell", regexp.MustCompile(substitution + fetcher + `\s`)},
	{downloadRule, "hands a download to PowerShell", regexp.MustCompile(
		`\b` + webRequest + `[^|]*\|\s*` + evaluate + `|\b` + evaluate + `[\s(].*\b` + webRequest)},
	{encodedRule, "pipes decoded text into an interpreter", regexp.MustCompile(
		`\b` + decoder + `(?:[^|;]*\|[^|;]+)*?[^|;]*\|\s*` + sudo + `(?:` + shell + `|` + interpreter + `)`)},
	{encodedRule, "hands decoded text to a shell", regexp.MustCompile(substitution + `[^)]*\b` + decoder)},
	{encodedRule, "runs decoded text", regexp.MustCompile(
		`\b(?:exec|eval)\s*\((?:[\w.]+\()*\s*(?:[\w.]*b64decode|atob|base64_decode|buffer\.from\([^)]*base64)`)},
	{encodedRule, "hands encoded text to PowerShell", regexp.MustCompile(
		`\b(?:powershell|pwsh)(?:\.exe)?\s.*-e(?:c|nc|ncodedcommand)?\s+["']?[a-z0-9+/]{20}|frombase64string.*\|\s*` + evaluate +
			`|\b` + evaluate + `[\s(].*frombase64string`)},
}

// longestCommand bounds how far from a marker a command is followed.
const longestCommand = 500

// commandMarkers are the words around which the patterns are tried.
var commandMarkers = []string{
	"curl", "wget", "iex", "invoke-expression", "base64", "base32", "basenc", "b64decode", "atob", "openssl", "xxd", "powershell", "pwsh",
}

// commands finds commands that run what the package does not show.
func (r *report) commands(text string) {
	text = strings.ToLower(text)
	var offsets []int
	for _, marker := range commandMarkers {
		offsets = slices.AppendSeq(offsets, occurrences(text, marker))
	}
	slices.Sort(offsets)
	seen := 0 // Markers before this offset were part of an earlier command.
	for _, at := range offsets {
		if at < seen || !startsWord(text, at) {
			continue
		}
		command, end := commandAround(text, at)
		seen = min(end, at+longestCommand/2)
		if !strings.ContainsAny(command, "|(`") && !strings.Contains(command, " -e") {
			continue
		}
		if !r.mayTry(downloadRule) {
			return
		}
		for _, p := range commandPatterns {
			if p.pattern.MatchString(command) {
				// The command is not quoted, since its URL may hold a credential.
				r.add(p.rule, lineAt(text, at), "a command %s", p.what)
				seen = end
				break
			}
		}
	}
}

// commandAround returns the line at offset, joined to the lines that continue it.
func commandAround(text string, offset int) (command string, end int) {
	start := max(0, offset-longestCommand)
	start += strings.LastIndexByte(text[start:offset], '\n') + 1
	end = offset
	for line := range strings.Lines(window(text, offset, longestCommand)) {
		end += len(line)
		if !strings.HasSuffix(line, "\\\n") {
			break
		}
	}
	return strings.TrimSpace(strings.ReplaceAll(text[start:end], "\\\n", " ")), end
}

// foldedForShell is [text.AsShellReads] in lower case, with "?" for every byte that
// is not ASCII. The patterns cannot tell, and a large binary file costs a fraction.
func foldedForShell(content []byte) string {
	folded := make([]byte, 0, len(content))
	for _, b := range content {
		if b != 0 {
			folded = append(folded, foldedBytes[b])
		}
	}
	return string(folded)
}

var foldedBytes = func() (table [256]byte) {
	for b := range table {
		if table[b] = '?'; b < utf8.RuneSelf {
			table[b] = byte(unicode.ToLower(rune(b)))
		}
	}
	return table
}()
