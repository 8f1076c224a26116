package ingest

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/skill"
)

var indentGiven = regexp.MustCompile(`^[|>][+-]?[0-9]`)

// ForMCPHosts returns a portable SKILL.md as MCP's Skills extension serves it,
// with the frontmatter that a host will find in it. The file is unchanged if the
// official TypeScript client accepts it, and otherwise has its header spelt more
// plainly. That client refuses a whole listing over one metadata value that is
// not text, as ADK's list of tools is, and reads only a subset of YAML.
func ForMCPHosts(portable []byte) ([]byte, skill.Frontmatter, error) {
	s, err := split(string(portable))
	if err != nil {
		return nil, nil, err
	}
	// The file met the limits when it was published, and its escapes may have made it longer.
	unlimited := Limits{FrontmatterBytes: math.MaxInt, FrontmatterValues: math.MaxInt, FrontmatterDepth: math.MaxInt}
	h := &header{limits: unlimited, notes: new(problem.Warnings)}
	root, err := parseYAML(s.header)
	if err != nil {
		return nil, nil, fmt.Errorf("the portable SKILL.md: %w", err)
	}
	if err := h.read(root, s.openLine); err != nil {
		return nil, nil, err
	}
	frontmatter := h.values
	if plainForHosts(root, strings.Split(s.header, "\n"), 0) {
		return portable, frontmatter, nil
	}
	out := []byte(fence + "\n")
	for _, key := range slices.Sorted(maps.Keys(frontmatter)) {
		if key != "metadata" {
			out = fmt.Appendf(out, "%s: %s\n", key, quote(frontmatter.Text(key)))
		}
	}
	if metadata := frontmatter.Metadata(); len(metadata) > 0 {
		asText := map[string]any{}
		out = append(out, "metadata:\n"...)
		for _, key := range slices.Sorted(maps.Keys(metadata)) {
			asText[key] = metadata[key]
			out = fmt.Appendf(out, "  %s: %s\n", quote(key), quote(metadata[key]))
		}
		frontmatter["metadata"] = asText
	}
	return append(append(out, fence+"\n"...), s.body...), frontmatter, nil
}

// plainForHosts reports whether a node is text, or at the top two levels a map of such,
// with no quoted text that spans lines and no block that states its indent.
func plainForHosts(n *yaml.Node, lines []string, depth int) bool {
	if n.Kind == yaml.MappingNode && depth < 2 {
		return !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !plainForHosts(child, lines, depth+1) })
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
