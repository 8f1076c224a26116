package ingest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/skillreg/skillreg/internal/skill"
)

// The two metadata keys that ADK wants as something other than text.
const (
	additionalTools = "adk_additional_tools"
	injectState     = "adk_inject_state"
)

// maxKeyBytes is just under the longest key that YAML allows before a colon.
const maxKeyBytes = 1000

// bareTag matches a lone "!", a tag of which our parser keeps no trace.
var bareTag = regexp.MustCompile(`[ \n]![ \n]`)

// readsAlikeEverywhere reports whether skills-ref and ADK's Python, JavaScript
// and Go parsers all read the frontmatter as we do. When in doubt it says no,
// which costs only a rewrite.
func (h *header) readsAlikeEverywhere(text string) bool {
	if h.mended || !plainBlock(h.root) || strings.Contains(text, fence) || bareTag.MatchString(text) ||
		strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && needsEscape(r) }) {
		return false
	}
	for line := range strings.Lines(text) {
		if !strings.ContainsAny(line[:1], " #\n") && !isSpecKey(line[:max(strings.IndexByte(line, ':'), 0)]) {
			return false
		}
	}
	for i := 0; i < len(h.root.Content); i += 2 {
		key, value := h.root.Content[i], h.root.Content[i+1]
		switch {
		case key.Column != 1 || !isSpecKey(key.Value):
			return false
		case key.Value == "metadata":
			if !strictMetadata(value) {
				return false
			}
		case !strictText(value) || trim(value.Value) == "" || trim(value.Value) != strings.TrimSpace(value.Value),
			key.Value == "description" && len(value.Value) > maxDescription,
			key.Value == "compatibility" && len(value.Value) > maxCompatibility:
			return false
		}
	}
	return true
}

func strictMetadata(n *yaml.Node) bool {
	if n.Kind != yaml.MappingNode || !plainBlock(n) {
		return false
	}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		ok := plainBlock(value) && value.ShortTag() == "!!bool"
		switch key.Value {
		case additionalTools:
			ok = value.Kind == yaml.SequenceNode && plainBlock(value) &&
				!slices.ContainsFunc(value.Content, func(tool *yaml.Node) bool { return !strictText(tool) })
		case injectState:
		default:
			ok = ok || strictText(value)
		}
		if !ok || !strictText(key) {
			return false
		}
	}
	return true
}

func plainBlock(n *yaml.Node) bool {
	return n.Kind != yaml.AliasNode && n.Anchor == "" && n.Style&(yaml.FlowStyle|yaml.TaggedStyle) == 0
}

// typedElsewhere matches bare words that YAML 1.1 (PyYAML) or js-yaml read as
// booleans, numbers or dates, though our parser may take them for text.
var typedElsewhere = regexp.MustCompile(
	`^(?i:y|n|yes|no|on|off|true|false|null|=|<<|[-+]?[0-9][0-9_:]*(\.[0-9_]*)?(e[-+]?[0-9]+)?|` +
		`[-+]?\.[0-9_]+(e[-+]?[0-9]+)?|[-+]?0[xob][0-9a-f_]+|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([t ].*)?)$`)

func strictText(n *yaml.Node) bool {
	if n.Kind != yaml.ScalarNode || !plainBlock(n) {
		return false
	}
	return n.Style != 0 || n.ShortTag() == "!!str" && !typedElsewhere.MatchString(n.Value)
}

// portable writes a SKILL.md in the subset of YAML that every client reads.
func portable(values skill.Frontmatter, body string) []byte {
	out := []byte(fence + "\n")
	for _, key := range textKeys {
		text := flatText(values, key)
		switch key {
		case "description":
			text = cut(text, maxDescription)
		case "compatibility":
			text = cut(text, maxCompatibility)
		}
		if text != "" {
			out = fmt.Appendf(out, "%s: %s\n", key, quote(text))
		}
	}
	if lines := portableMetadata(values); len(lines) > 0 {
		out = append(append(out, "metadata:\n"...), lines...)
	}
	return append(append(out, fence+"\n"...), body...)
}

func portableMetadata(values skill.Frontmatter) (out []byte) {
	metadata := maps.Clone(values)
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return isSpecKey(key) })
	if own, isMap := values["metadata"].(map[string]any); isMap {
		maps.Copy(metadata, own)
	} else if flatText(values, "metadata") != "" {
		metadata["metadata"] = values["metadata"]
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		switch spelled := quoteKey(key); {
		case key == additionalTools:
			if tools := ToolNames(metadata[key]); len(tools) > 0 {
				out = fmt.Appendf(out, "  %s:\n", key)
				for _, tool := range tools {
					out = fmt.Appendf(out, "    - %s\n", quote(tool))
				}
			}
		case key == injectState:
			on := slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(metadata.Text(key)))
			out = fmt.Appendf(out, "  %s: %t\n", key, on)
		case len(spelled) <= maxKeyBytes:
			out = fmt.Appendf(out, "  %s: %s\n", spelled, quote(metadata.Text(key)))
		}
	}
	return out
}

// ToolNames reads metadata.adk_additional_tools: a list, or one written as text.
func ToolNames(value any) []string {
	if text, ok := value.(string); ok {
		return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,[]"'`, r) })
	}
	return itemTexts(value)
}

// flatText returns a value as one string, joining the items of a list.
func flatText(values skill.Frontmatter, key string) string {
	separator := ", "
	if key == "allowed-tools" {
		separator = " "
	}
	return strings.Join(itemTexts(values[key]), separator)
}

func itemTexts(value any) (texts []string) {
	for _, item := range asList(value) {
		if text := trim(skill.Frontmatter{"": item}.Text("")); text != "" && text != "{}" {
			texts = append(texts, text)
		}
	}
	return texts
}

// cut shortens text to at most limit bytes, at a character boundary.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for !utf8.RuneStart(text[limit]) {
		limit--
	}
	return trim(text[:limit])
}

var bareKey = regexp.MustCompile(`^[A-Za-z_]\w*([.-]\w+)*$`)

func quoteKey(key string) string {
	if bareKey.MatchString(key) && !typedElsewhere.MatchString(key) {
		return key
	}
	return quote(key)
}

func needsEscape(r rune) bool {
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || r == '\uFEFF' || r == '\uFFFE' || r == '\uFFFF'
}

// quote writes a YAML string on one line. It never holds three hyphens in a
// row, which several clients take for the end of the frontmatter. Invalid UTF-8
// passes through, for the parser to refuse.
func quote(text string) string {
	out := append(make([]byte, 0, len(text)+2), '"')
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', text[0])
		case r == '\n':
			out = append(out, `\n`...)
		case r == '-' && len(out) > 2 && string(out[len(out)-2:]) == "--":
			out = append(out, `\x2D`...)
		case needsEscape(r):
			out = fmt.Appendf(out, `\u%04X`, r)
		default:
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(append(out, '"'))
}
