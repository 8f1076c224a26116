package ingest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/skill"
)

var (
	keyLead  = regexp.MustCompile(`^([\pL\pN_][\pL\pN_. -]*?) *:(?:[ \t]+|$)`)
	itemLead = regexp.MustCompile(`^-(?: +|$)`)
	// wordKey is a key as people write them. Several words before a colon are prose.
	wordKey = regexp.MustCompile(`^["']?[\w.-]+["']?:(?:[ \t]|$)`)
	// A block scalar's header, an anchor or an alias: YAML meant as YAML.
	yamlSyntax = regexp.MustCompile(`^([|>][-+0-9]*|[&*][\w-]+)\s*(#.*)?$|^&[\w-]+\s+[\[{]`)
	// blockHeader is a block scalar's header with its text wrongly on the same line.
	blockHeader = regexp.MustCompile(`^[|>][-+]?[ \t]+`)
)

const noBreakSpace = "\u00A0"

// structuralSpace matches a line's start where a no-break space, as pasted from
// a web page, stands in for indentation or for the space after a key or a dash.
var structuralSpace = regexp.MustCompile(`^(?:\x{A0}[ \x{A0}]*(?:(?:[\w.-]+:|-)\x{A0})?| *(?:[\w.-]+:|-)\x{A0})`)

// evenSpacing removes the differences in spacing that an author cannot see:
// no-break spaces where YAML needs plain ones, and spaces at the end of a line,
// which a block scalar would keep.
func evenSpacing(header string, openLine int, notes *problem.Warnings) string {
	lines := strings.Split(header, "\n")
	for i, line := range lines {
		if strings.Contains(line, noBreakSpace) {
			if start := structuralSpace.FindString(line); start != "" {
				line = strings.ReplaceAll(start, noBreakSpace, " ") + line[len(start):]
				notes.Add("yaml-repaired", skill.InstructionsFile, openLine+i+1,
					"a no-break space was read as the plain space that YAML needs")
			}
		}
		// After a backslash the space may be an escape.
		if trimmed := strings.TrimRight(line, " \t"); !strings.HasSuffix(trimmed, `\`) {
			line = trimmed
		}
		lines[i] = line
	}
	return strings.Join(lines, "\n")
}

// repair quotes each value that is invalid YAML but plainly text, such as a
// description with a colon in it. Every line keeps its number.
func repair(header string, openLine int, notes *problem.Warnings) string {
	lines := strings.Split(header, "\n")
	repairBlock(lines, openLine+1, 0, notes)
	return strings.Join(lines, "\n")
}

// maxRepairDepth bounds how often one line is parsed in search of a fault.
const maxRepairDepth = 3

// repairBlock mends, in place, the unindented lines of a map or a list.
func repairBlock(lines []string, firstLine, depth int, notes *problem.Warnings) {
	var end int
	for start := 0; start < len(lines); start = end {
		end = start + 1
		inList := depth > 0 && itemLead.MatchString(lines[start])
		if !inList && !keyLead.MatchString(lines[start]) {
			continue
		}
		for end < len(lines) && !keyLead.MatchString(lines[end]) && (!inList || !itemLead.MatchString(lines[end])) {
			end++
		}
		repairField(lines[start:end], firstLine+start, depth, notes)
	}
}

// repairField mends, in place, one key or list item with the lines of its value.
func repairField(field []string, line, depth int, notes *problem.Warnings) {
	lead, what := itemLead.FindString(field[0]), "an item of a list"
	key := ""
	if match := keyLead.FindStringSubmatch(field[0]); match != nil {
		lead, key, what = match[0], match[1], fmt.Sprintf("the value of %.80q", match[1])
	}
	first := strings.TrimSpace(field[0][len(lead):])
	isDescription := depth == 0 && key == "description"

	// Parsed alone, a field cannot see the anchors of the others.
	parsed, err := parseYAML(strings.Join(field, "\n"))
	if _, value := fieldOf(parsed, key); err == nil && (!isDescription || !isProseMap(value)) ||
		err != nil && strings.Contains(err.Error(), "unknown anchor") && !strings.HasPrefix(first, "*") {
		return
	}
	// Elsewhere, a line that looks like a key is more likely one, wrongly indented.
	text, ok := literalValue(first, field[1:], isDescription || depth == 0 && first != "" && key != "name")
	switch {
	case first == "" && !isDescription && (!ok || itemLead.MatchString(text)):
		if depth < maxRepairDepth {
			repairIndented(field[1:], line+1, depth+1, notes)
		}
	case ok && (key != "name" || depth > 0 || text == first) && (key != "" || !wordKey.MatchString(first)):
		clear(field)
		field[0] = strings.TrimRight(lead, " \t") + " " + quote(unwrapped(text))
		notes.Add("yaml-repaired", skill.InstructionsFile, line,
			"%s is not valid YAML text, so it was taken as plain text; put it in quotes", what)
	}
}

// repairIndented mends a nested block, unless its indentation is what is wrong.
func repairIndented(lines []string, firstLine, depth int, notes *problem.Warnings) {
	at := slices.IndexFunc(lines, holdsValue)
	if at < 0 {
		return
	}
	indent := lines[at][:len(lines[at])-len(strings.TrimLeft(lines[at], " "))]
	if slices.ContainsFunc(lines, func(line string) bool { return holdsValue(line) && !strings.HasPrefix(line, indent) }) {
		return
	}
	block := make([]string, len(lines))
	for i, line := range lines {
		block[i] = strings.TrimPrefix(line, indent)
	}
	repairBlock(block, firstLine, depth, notes)
	for i, line := range block {
		if line != strings.TrimPrefix(lines[i], indent) {
			lines[i] = indent + line
		}
	}
}

// holdsValue reports whether a line is neither blank nor a comment.
func holdsValue(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && line[0] != '#'
}

// isProseMap reports whether YAML has made a map of a sentence with a colon in it.
func isProseMap(n *yaml.Node) bool {
	return n != nil && n.Kind == yaml.MappingNode && n.Style == 0 && strings.Contains(n.Content[0].Value, " ")
}

// literalValue reads a value's lines as one run of text, if they look like it.
// Lines that look like keys rule that out, unless keysAreText.
func literalValue(first string, rest []string, keysAreText bool) (text string, ok bool) {
	if yamlSyntax.MatchString(first) || strings.HasPrefix(first, "#") {
		return "", false
	}
	parts := []string{first}
	for _, line := range rest {
		switch part := strings.TrimSpace(line); {
		case part == "" || line[0] == '#':
		case line[0] != ' ' && line[0] != '\t', !keysAreText && wordKey.MatchString(part):
			return "", false
		default:
			parts = append(parts, part)
		}
	}
	text = strings.TrimSpace(strings.Join(parts, " "))
	if text == "" || first == "" && !keysAreText && text[0] == '#' {
		return "", false
	}
	return text, strings.Contains(text+" ", ": ") || strings.ContainsAny(text[:1], "\"'[{@`*%>|")
}

// unwrapped drops what an author put around text for YAML's sake: a block
// scalar's header, or quotes that failed because the text holds another.
func unwrapped(text string) string {
	if header := blockHeader.FindString(text); header != "" {
		return text[len(header):]
	}
	mark := text[0]
	if len(text) < 2 || mark != '"' && mark != '\'' || text[len(text)-1] != mark {
		return text
	}
	inner := text[1 : len(text)-1]
	if quotesEnds(inner, mark) {
		return text
	}
	if mark == '"' {
		return strings.ReplaceAll(inner, `\"`, `"`)
	}
	return strings.ReplaceAll(inner, "''", "'")
}

// quotesEnds reports whether the marks around inner belong to two quotations
// within the text, as in `"Tea" or "coffee"`: its first mark closes one, and its
// last opens another.
func quotesEnds(inner string, mark byte) bool {
	first, last := strings.IndexByte(inner, mark), strings.LastIndexByte(inner, mark)
	return first > 0 && first < last && last < len(inner)-1 &&
		!strings.ContainsAny(inner[first-1:first], ` (\`) && strings.ContainsAny(inner[first+1:first+2], " ,.:;)") &&
		strings.ContainsAny(inner[last-1:last], " (")
}
