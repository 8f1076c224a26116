package ingest

import (
	"regexp"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

var (
	topLevelKey = regexp.MustCompile(`^([\pL\pN_][\pL\pN_. -]*?) *:(?:[ \t]+|$)`)
	// A block scalar's header, an anchor or an alias: YAML meant as YAML.
	yamlSyntax = regexp.MustCompile(`^([|>][-+0-9]*|[&*][\w-]+)\s*(#.*)?$|^&[\w-]+\s+[\[{]`)
)

const noBreakSpace = "\u00A0"

// structuralSpace matches a line's start where a no-break space, as pasted from
// a web page, stands in for indentation or for the space after a key or a dash.
var structuralSpace = regexp.MustCompile(`^(?:\x{A0}[ \x{A0}]*(?:(?:[\w.-]+:|-)\x{A0})?| *(?:[\w.-]+:|-)\x{A0})`)

// evenSpacing removes the differences in spacing that an author cannot see:
// no-break spaces where YAML needs plain ones, and spaces at the end of a line,
// which a block scalar would keep.
func evenSpacing(header string, openLine int, notes *warnings) string {
	lines := strings.Split(header, "\n")
	for i, line := range lines {
		if strings.Contains(line, noBreakSpace) {
			if start := structuralSpace.FindString(line); start != "" {
				line = strings.ReplaceAll(start, noBreakSpace, " ") + line[len(start):]
				notes.add("yaml-repaired", skill.InstructionsFile, openLine+i+1, "a no-break space was read as the plain space that YAML needs")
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

// repair quotes each top-level value that is invalid YAML but plainly text,
// such as a description with a colon in it. Every line keeps its number.
func repair(header string, openLine int, notes *warnings) string {
	lines := strings.Split(header, "\n")
	for start := range lines {
		if !topLevelKey.MatchString(lines[start]) {
			continue
		}
		end := start + 1
		for end < len(lines) && !topLevelKey.MatchString(lines[end]) {
			end++
		}
		field := lines[start:end]
		key, text, ok := literalValue(field)
		if !ok {
			continue
		}
		// Parsed alone, a field cannot see the anchors of the others.
		_, err := parseYAML(strings.Join(field, "\n"))
		if err == nil || strings.Contains(err.Error(), "unknown anchor") && text[0] != '*' {
			continue
		}
		clear(field)
		field[0] = key + ": " + quote(text)
		notes.add("yaml-repaired", skill.InstructionsFile, openLine+start+1,
			"the value of %.80q is not valid YAML, so it was taken as plain text; put it in quotes", key)
	}
	return strings.Join(lines, "\n")
}

// literalValue reads a field's lines as one run of text, if they look like it.
func literalValue(field []string) (key, text string, ok bool) {
	match := topLevelKey.FindStringSubmatch(field[0])
	key, first := match[1], strings.TrimSpace(field[0][len(match[0]):])
	// A value that starts on the next line is usually a broken list or map.
	if yamlSyntax.MatchString(first) || (first == "" && key != "description") || strings.HasPrefix(first, "#") {
		return "", "", false
	}
	parts := []string{first}
	for _, line := range field[1:] {
		switch part := strings.TrimSpace(line); {
		case part == "" || line[0] == '#':
		case line[0] != ' ' && line[0] != '\t':
			return "", "", false
		case key == "name": // More likely the next key, wrongly indented.
			return "", "", false
		default:
			parts = append(parts, part)
		}
	}
	text = strings.TrimSpace(strings.Join(parts, " "))
	if text == "" {
		return "", "", false
	}
	return key, text, strings.Contains(text+" ", ": ") || strings.ContainsAny(text[:1], "\"'[{@`*%")
}
