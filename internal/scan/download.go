package scan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

var downloadRule = rule{
	name:     "download-and-run",
	severity: skill.Medium,
	fix:      "Put the script in the package, or install a pinned version with a package manager: what a URL serves can change after review.",
	maxTries: 5000,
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
)

// Patterns are matched against a command in lower case.
var downloadPatterns = []struct {
	what    string
	pattern *regexp.Regexp
}{
	{"pipes a download into an interpreter", regexp.MustCompile(`\b` + fetcher + `\s[^|;]*[./$][^|;]*\|\s*` + sudo + `(?:` + shell + `|` + interpreter + `)`)},
	{"hands a download to a shell", regexp.MustCompile(`\b(?:` + shell + `(?:\s+-\w+)*|eval|source)\s+["']?(?:\$\(|<\(|` + "`" + `)\s*` + fetcher + `\s`)},
	{"hands a download to PowerShell", regexp.MustCompile(`\b` + webRequest + `[^|]*\|\s*` + evaluate + `|\b` + evaluate + `[\s(].*\b` + webRequest)},
}

// longestCommand bounds how far from a marker a command is followed.
const longestCommand = 500

func (r *report) downloadAndRun(text string) {
	text = strings.ToLower(text)
	var offsets []int
	for _, marker := range []string{"curl", "wget", "iex", "invoke-expression"} {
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
		if !strings.ContainsAny(command, "|(`") {
			continue
		}
		if !r.mayTry(downloadRule) {
			return
		}
		for _, p := range downloadPatterns {
			if p.pattern.MatchString(command) {
				// The command is not quoted, since its URL may hold a credential.
				r.add(downloadRule, lineAt(text, at), "a command %s", p.what)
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
