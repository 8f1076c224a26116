package mcp

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skillreg/skillreg/internal/skill"
)

// hostFile is a SKILL.md as the extension serves it, with the frontmatter that a
// host will find in it.
type hostFile struct {
	content     []byte
	frontmatter skill.Frontmatter
}

var (
	fenced      = regexp.MustCompile(`(?s)\A---\r?\n(.*?\n)---(?:\r?\n|\z)`)
	indentGiven = regexp.MustCompile(`^[|>][+-]?[0-9]`)
)

// forHosts returns a portable SKILL.md as it is, if the official TypeScript
// client accepts it, and otherwise with its header spelt more plainly. That
// client refuses a whole listing over one metadata value that is not text, as
// ADK's list of tools is, and reads only a subset of YAML.
func forHosts(portable []byte) (hostFile, error) {
	match := fenced.FindSubmatch(portable)
	if match == nil {
		return hostFile{}, errors.New("the portable SKILL.md has no frontmatter")
	}
	var (
		document yaml.Node
		values   map[string]any
	)
	if err := yaml.Unmarshal(match[1], &document); err != nil {
		return hostFile{}, fmt.Errorf("the portable SKILL.md: %w", err)
	}
	if err := document.Decode(&values); err != nil {
		return hostFile{}, fmt.Errorf("the portable SKILL.md: %w", err)
	}
	frontmatter := skill.Frontmatter(values)
	if plain(document.Content[0], strings.Split(string(match[1]), "\n"), 0) {
		return hostFile{portable, frontmatter}, nil
	}
	// Go's escapes are all YAML's too. Some hosts end the header at any "---".
	quote := func(text string) string { return strings.ReplaceAll(strconv.Quote(text), "---", `--\x2D`) }
	out := []byte("---\n")
	for _, key := range slices.Sorted(maps.Keys(frontmatter)) {
		if key != "metadata" {
			out = fmt.Appendf(out, "%s: %s\n", key, quote(frontmatter.Text(key)))
		}
	}
	if metadata := frontmatter.Metadata(); len(metadata) > 0 {
		frontmatter["metadata"] = metadata
		out = append(out, "metadata:\n"...)
		for _, key := range slices.Sorted(maps.Keys(metadata)) {
			out = fmt.Appendf(out, "  %s: %s\n", quote(key), quote(metadata[key]))
		}
	}
	return hostFile{append(append(out, "---\n"...), portable[len(match[0]):]...), frontmatter}, nil
}

// plain reports whether a node is text, or at the top two levels a map of such,
// with no quoted text that spans lines and no block that states its indent.
func plain(n *yaml.Node, lines []string, depth int) bool {
	if n.Kind == yaml.MappingNode && depth < 2 {
		return !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !plain(child, lines, depth+1) })
	}
	if n.ShortTag() != "!!str" || n.Line > len(lines) {
		return false
	}
	line := []rune(lines[n.Line-1])
	written := string(line[min(n.Column-1, len(line)):])
	switch {
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return yaml.Unmarshal([]byte(written), new(yaml.Node)) == nil
	case n.Style != 0:
		return !indentGiven.MatchString(written)
	}
	// YAML lets plain text open with these if a letter follows; that client does not.
	return !strings.HasPrefix(written, "?") && !strings.HasPrefix(written, ":")
}
