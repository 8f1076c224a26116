package ingest

import (
	"errors"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/skill"
)

// header is the parsed frontmatter of a SKILL.md.
type header struct {
	values skill.Frontmatter
	// root is the YAML mapping. Its lines count from the top of the file.
	root *yaml.Node
	// mended is set when strict parsers would refuse the YAML, or read it otherwise.
	mended bool

	limits       Limits
	notes        *problem.Warnings
	count, bytes int // The number and size of the values expanded so far.
}

func parseHeader(s sections, limits Limits, notes *problem.Warnings) (*header, error) {
	if len(s.header) > limits.FrontmatterBytes {
		return nil, problem.OverLimit("the frontmatter has %d bytes; the limit is %s",
			len(s.header), problem.ByteSize(int64(limits.FrontmatterBytes))).At(skill.InstructionsFile, s.openLine)
	}
	if at := strings.IndexFunc(s.header, forbiddenInYAML); at >= 0 {
		r, _ := utf8.DecodeRuneInString(s.header[at:])
		return nil, faultAt(s.openLine+problem.LineAt(s.header, at),
			"the frontmatter holds the control character %U, which YAML forbids", r)
	}
	h := &header{limits: limits, notes: notes}
	// Padding makes the parser count lines as the file does.
	padding := strings.Repeat("\n", s.openLine)
	text := evenSpacing(s.header, s.openLine, notes)
	root, err := parseYAML(padding + text)
	if err == nil && text != s.header {
		asSaved, err := parseYAML(s.header)
		h.mended = err != nil || !sameValues(root, asSaved)
	}
	if _, description := fieldOf(root, "description"); err != nil || isProseMap(description) {
		h.mended = true
		repaired := repair(text, s.openLine, notes)
		if root, err = parseYAML(padding + repaired); err != nil {
			return nil, yamlFault(err, repaired, s.openLine)
		}
	}
	return h, h.read(root, s.openLine)
}

// read takes the header's values from its parsed YAML.
func (h *header) read(root *yaml.Node, openLine int) error {
	if root == nil {
		return faultAt(openLine, "the frontmatter is empty; it needs a name and a description")
	}
	if root.Kind != yaml.MappingNode {
		return faultAt(root.Line, `the frontmatter is not a mapping of "key: value" lines (a space must follow each colon)`)
	}
	h.root = root
	values, err := h.convert(root, 0)
	if err != nil {
		return err
	}
	h.values = values.(map[string]any)
	return nil
}

func forbiddenInYAML(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\u0085' || r == '\uFFFE' || r == '\uFFFF'
}

// parseYAML returns the root of text's only document, or nil if it has none.
func parseYAML(text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document, second yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&second); err == nil {
		return nil, faultAt(second.Line, "the frontmatter holds a second YAML document; close it with a line of --- alone")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return document.Content[0], checkKeys(&document)
}

// checkKeys refuses keys that are lists or maps, as in "author: {{name}}".
func checkKeys(n *yaml.Node) error {
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && unalias(child).Kind != yaml.ScalarNode {
			return faultAt(child.Line, "a key of the frontmatter is a list or a map; quote the value if it is text")
		}
		if err := checkKeys(child); err != nil {
			return err
		}
	}
	return nil
}

func sameValues(a, b *yaml.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameValues)
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// yamlFault locates a syntax error. The parser's own line is often that of the
// enclosing block, so this finds the first line that brings the error on.
func yamlFault(err error, text string, openLine int) error {
	if errors.Is(err, fault.ErrInvalid) {
		return err
	}
	causeOf := func(err error) string { return yamlErrorPrefix.ReplaceAllString(err.Error(), "") }
	cause, lines := causeOf(err), strings.SplitAfter(text, "\n")
	low, high := 1, len(lines)
	for low < high {
		middle := (low + high) / 2
		if _, err := parseYAML(strings.Join(lines[:middle], "")); err != nil && causeOf(err) == cause {
			high = middle
		} else {
			low = middle + 1
		}
	}
	if strings.HasPrefix(strings.TrimLeft(lines[low-1], " "), "\t") {
		cause = "it is indented with a tab; use spaces"
	}
	return faultAt(openLine+low, "the frontmatter is not valid YAML: %s", problem.Shown(cause))
}

// convert turns a node into the values that [skill.Frontmatter] allows.
func (h *header) convert(n *yaml.Node, depth int) (any, error) {
	line := n.Line
	n = unalias(n)
	if err := h.spend(n, line, depth); err != nil {
		return nil, err
	}
	switch {
	case n.Kind == yaml.MappingNode:
		return h.convertMap(n, depth)
	case n.Kind == yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			var err error
			if items[i], err = h.convert(item, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	case n.ShortTag() == "!!null":
		return nil, nil
	case n.ShortTag() == "!!bool":
		if truth, err := strconv.ParseBool(n.Value); err == nil {
			return truth, nil
		}
	}
	return n.Value, nil
}

// spend counts a node against the limits. A node is counted each time that an alias repeats it.
func (h *header) spend(n *yaml.Node, line, depth int) error {
	h.count++
	h.bytes += len(n.Value)
	var fault *fault.Error
	switch {
	case depth > h.limits.FrontmatterDepth:
		fault = tooDeep(h.limits)
	case h.count > h.limits.FrontmatterValues:
		fault = problem.OverLimit("the frontmatter, with aliases expanded, has more than the limit of %d keys and values",
			h.limits.FrontmatterValues)
	case h.bytes > h.limits.FrontmatterBytes:
		fault = problem.OverLimit("the frontmatter, with aliases expanded, is larger than the limit of %s",
			problem.ByteSize(int64(h.limits.FrontmatterBytes)))
	case strings.Contains(n.Value, "\x00") || !utf8.ValidString(n.Value):
		fault = problem.Refuse("the frontmatter holds a NUL character or invalid UTF-8")
	default:
		return nil
	}
	return fault.At(skill.InstructionsFile, line)
}

func tooDeep(limits Limits) *fault.Error {
	return problem.OverLimit("the frontmatter nests deeper than the limit of %d levels", limits.FrontmatterDepth)
}

func (h *header) convertMap(n *yaml.Node, depth int) (map[string]any, error) {
	values, lines := map[string]any{}, map[string]int{}
	var merged []any
	for i := 0; i < len(n.Content); i += 2 {
		key, line := unalias(n.Content[i]), n.Content[i].Line
		if err := h.spend(key, line, depth); err != nil {
			return nil, err
		}
		value, err := h.convert(n.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		switch first, repeated := lines[key.Value]; {
		case key.ShortTag() == "!!merge":
			merged = append(merged, asList(value)...)
		case !repeated:
			values[key.Value], lines[key.Value] = value, line
		case reflect.DeepEqual(values[key.Value], value):
			h.mended = true
			h.notes.Add("duplicate-key", skill.InstructionsFile, line, "the key %.80q repeats line %d", key.Value, first)
		default:
			return nil, faultAt(line, "the key %.80q has different values on line %d and line %d", key.Value, first, line)
		}
	}
	for _, source := range merged {
		inherited, ok := source.(map[string]any)
		if !ok {
			return nil, faultAt(n.Line, "the merge key << takes only maps")
		}
		for key, value := range inherited {
			if _, set := values[key]; !set {
				values[key] = value
			}
		}
	}
	return values, nil
}

func asList(value any) []any {
	if items, ok := value.([]any); ok {
		return items
	}
	return []any{value}
}

// field returns the nodes of a top-level key and its value, or nils.
func (h *header) field(name string) (key, value *yaml.Node) { return fieldOf(h.root, name) }

func fieldOf(root *yaml.Node, name string) (key, value *yaml.Node) {
	if root == nil || root.Kind != yaml.MappingNode {
		return nil, nil
	}
	for i := 0; i < len(root.Content); i += 2 {
		if key := root.Content[i]; key.Value == name {
			return key, unalias(root.Content[i+1])
		}
	}
	return nil, nil
}

// line returns the line number of a top-level key or, if there is no such key, of the frontmatter's start.
func (h *header) line(name string) int {
	if key, _ := h.field(name); key != nil {
		return key.Line
	}
	return h.root.Line
}
