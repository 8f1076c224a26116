package scan

import (
	"iter"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/skillreg/skillreg/internal/skill"
)

// This file finds the files that a skill's instructions name and its package lacks.

// maxMissing is how many of them are reported.
const maxMissing = 10

// reference is a path in the instructions. how is the verb for it in a warning.
type reference struct {
	how, path string
	line      int
}

// missingFiles finds the Markdown links, outside code, and the scripts that lead to nothing in the package.
func missingFiles(pkg *skill.Package) (missing []reference) {
	known := map[string]bool{".": true}
	before := 0 // The number of the line before the body's first.
	for _, f := range pkg.Files {
		for name := f.Path; !known[name]; name = path.Dir(name) {
			known[name] = true
		}
		if f.Path == skill.InstructionsFile {
			text, _ := readable(f.Content)
			before = lineAt(text, max(0, strings.LastIndex(text, pkg.Instructions))) - 1
		}
	}
	for line := range bodyLines(pkg.Instructions) {
		note := func(how, name string) {
			if !known[name] && len(missing) < maxMissing {
				known[name], missing = true, append(missing, reference{how, name, before + line.number})
			}
		}
		for _, name := range line.links() {
			note("links to", name)
		}
		for name, whose := range line.scripts() {
			switch whose {
			case skills:
				note("names the script", name)
			case users:
				known[name] = true // It is still theirs where it is named again.
			}
		}
	}
	return missing
}

// bodyLine is a line of the instructions.
type bodyLine struct {
	text   string
	number int
	// fenced is true in a code block. language is then the block's, and lead is the line of prose before it.
	fenced         bool
	language, lead string
}

// bodyLines yields the lines that are neither blank nor a code block's fence.
func bodyLines(instructions string) iter.Seq[bodyLine] {
	return func(yield func(bodyLine) bool) {
		var number int
		var fence, language, lead string
		for text := range strings.Lines(instructions) {
			number++
			switch text = strings.TrimSpace(text); {
			case text == "":
			case fence != "" && strings.HasPrefix(text, fence) && strings.Trim(text, fence[:1]) == "":
				fence = ""
			case fence != "":
				if !yield(bodyLine{text: text, number: number, fenced: true, language: language, lead: lead}) {
					return
				}
			case strings.HasPrefix(text, "```"), strings.HasPrefix(text, "~~~"):
				info := strings.TrimLeft(text, text[:1])
				fence = text[:len(text)-len(info)]
				language, _, _ = strings.Cut(strings.ToLower(strings.TrimSpace(info)), " ")
			default:
				if lead = text; !yield(bodyLine{text: text, number: number}) {
					return
				}
			}
		}
	}
}

var (
	codeSpan     = regexp.MustCompile("`[^`]*`")
	markdownLink = regexp.MustCompile(`\]\(\s*(?:<([^>]+)>|([^()\s]+))(?:\s+"[^"]*")?\s*\)`)
)

// links returns the paths that the line links to.
func (l bodyLine) links() (paths []string) {
	if l.fenced || !strings.Contains(l.text, "](") {
		return nil
	}
	for _, match := range markdownLink.FindAllStringSubmatch(codeSpan.ReplaceAllString(l.text, ""), -1) {
		if target, ok := localFile(match[1] + match[2]); ok {
			paths = append(paths, target)
		}
	}
	return paths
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

// owner says whose script a path seems to be. Many skills name scripts of the user's own project.
type owner int

const (
	nobodys owner = iota // It is only an example.
	skills
	users
)

// cueBytes is how far before a path the words that say whose it is are looked for.
const cueBytes = 80

var (
	// scriptPath finds a path after the skill's folder, or one that starts with scripts/. Its groups are the two kinds.
	scriptPath = regexp.MustCompile(`(?:\$\{?(?:CLAUDE_)?SKILL_DIR\}?"?|\{baseDir\})[/\\]([\pL\pM\pN_./\\-]+)` +
		"|(?:^|[\\s`\"'(\\[*=])((?:\\.[/\\\\])?scripts[/\\\\][\\pL\\pM\\pN_./\\\\-]+)")
	// shellLanguages are those of the code blocks that an agent is meant to run as they stand.
	shellLanguages = append(strings.Fields("bash sh shell zsh fish console terminal text powershell pwsh ps1 bat cmd"), "")

	// These match the text before a path.
	interpreterCue = regexp.MustCompile(`\b(?:python[\d.]*|(?:ba|z|pw)?sh|node|tsx|bun|ruby|perl|(?:uv|deno) run)(?: -\S+)* ["']?$`)
	exampleCue     = regexp.MustCompile(`(?i)\b(?:e\.g\.|examples?\b|such as\b|an? [^\w\s]*$)`)
	creationCue    = regexp.MustCompile(`(?i)(?:\b(?:create|write|add|save|generate)\b(?: [\w-]+){0,4}:?|\bcat >) [^\w\s]*$`)
	projectCue     = regexp.MustCompile(`(?i)\b(?:project|repo|repository)(?:['’]s(?: own)? [^\w\s]*$| root\b)` +
		`|\b(?:in|from|of|if) (?:your|the|the user['’]s|this) (?:project|repo|repository)(?:[^\w'’]|$)`)
	lineNumber = regexp.MustCompile(`^:\d`)
)

// scripts yields the paths of the scripts that the line names.
func (l bodyLine) scripts() iter.Seq2[string, owner] {
	return func(yield func(string, owner) bool) {
		if !strings.Contains(l.text, "scripts") && !strings.Contains(l.text, "SKILL_DIR") && !strings.Contains(l.text, "{baseDir}") {
			return
		}
		for _, at := range scriptPath.FindAllStringSubmatchIndex(l.text, 10*maxMissing) {
			start, end, anchored := max(at[2], at[4]), at[1], at[2] >= 0
			name := norm.NFC.String(path.Clean(strings.ReplaceAll(strings.TrimRight(l.text[start:end], `.\`), `\`, "/")))
			extension := strings.ToLower(path.Ext(name))
			script := isScript(skill.File{Path: name}) || anchored && extension == "" && path.Dir(name) == "scripts"
			// A path that runs into one of these has a blank to fill in.
			if !script || end < len(l.text) && extension == "" && strings.ContainsAny(l.text[end:end+1], "<{$*[") {
				continue
			}
			whose := skills
			if !anchored {
				whose = l.ownerOf(start, end)
			}
			if !yield(name, whose) {
				return
			}
		}
	}
}

// ownerOf judges a path that starts with scripts/ by the words around it.
func (l bodyLine) ownerOf(start, end int) owner {
	before, lead := l.text[max(0, start-cueBytes):start], l.lead[max(0, len(l.lead)-cueBytes):]
	runs := interpreterCue.MatchString(before)
	switch {
	case projectCue.MatchString(before), projectCue.MatchString(lead), !runs && creationCue.MatchString(before):
		return users
	case !slices.Contains(shellLanguages, l.language), lineNumber.MatchString(l.text[end:]), !runs && exampleCue.MatchString(before):
		return nobodys
	}
	return skills
}
