package scan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/skillreg/skillreg/internal/skill"
)

// Limits on each list of a revision's capabilities.
const (
	maxListed      = 100
	maxListedBytes = 256
	maxMentions    = 32
)

var (
	// A tool may have arguments in brackets, as in Bash(git add:*).
	toolPattern = regexp.MustCompile(`[^\s,()]+(?:\([^)]*\))?`)
	// hostPattern follows "://".
	hostPattern = regexp.MustCompile(`^(?:[^\s/@"'<>]{0,256}@)?(\[[0-9A-Fa-f:.]+\]|[\pL\pN][\pL\pN._-]*)`)
	// mentionPattern finds plugin:name, /name, `two-words`, ../name/SKILL.md and "the name skill".
	mentionPattern = regexp.MustCompile("(?:^|[\\s(\"'`*/])([a-z0-9][a-z0-9-]*:[a-z0-9][a-z0-9-]*)" +
		"|(?:^|[\\s`(])/([a-z][a-z0-9-]*)(?:[\\s`),]|$)" +
		"|[`*]([a-z0-9]+(?:-[a-z0-9]+)+)[`*]" +
		"|([a-z0-9][a-z0-9-]*)/(?:SKILL|instructions)\\.md" +
		"|\\b([a-z0-9][a-z0-9-]*)[`*\"]* skill\\b")
)

// Capabilities says what a package can do. repositoryLicense stands in if the
// package states no licence of its own.
func Capabilities(pkg *skill.Package, repositoryLicense string) *skill.Capabilities {
	c := &skill.Capabilities{Mentions: mentions(pkg.Instructions)}
	c.License, c.LicenseFrom = licenseOf(pkg, repositoryLicense)
	tools, scripts, hosts := map[string]bool{}, map[string]bool{}, map[string]bool{}
	add := func(set map[string]bool, item string) {
		if len(item) > maxListedBytes || len(set) == maxListed && !set[item] {
			c.Truncated = true
		} else {
			set[item] = true
		}
	}
	for _, line := range pkg.Frontmatter.Lines("allowed-tools") {
		for _, tool := range toolPattern.FindAllString(line, -1) {
			add(tools, tool)
		}
	}
	for _, f := range pkg.Files {
		content, binary := readable(f.Content)
		if isScript(f) || f.Executable && (binary || strings.HasPrefix(f.Path, "scripts/")) {
			add(scripts, f.Path)
		}
		for found := !binary && !skill.IsLicenseFile(f.Path); found; {
			if _, content, found = strings.Cut(content, "://"); found {
				if m := hostPattern.FindStringSubmatch(content[:min(len(content), 2*maxListedBytes+2)]); m != nil {
					add(hosts, strings.ToLower(strings.TrimRight(m[1], "._-")))
				}
			}
		}
	}
	c.AllowedTools, c.Scripts, c.Hosts = slices.Sorted(maps.Keys(tools)), slices.Sorted(maps.Keys(scripts)), slices.Sorted(maps.Keys(hosts))
	return c
}

// determiners come before "skill" in ordinary prose, where they name none.
var determiners = []string{"a", "the", "this", "that", "each"}

// mentions returns the first words of instructions that are written as a skill's
// name would be. Which of them are skills is settled at each load.
func mentions(instructions string) (found []string) {
	fenced := false
	for line := range strings.Lines(instructions) {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			fenced = !fenced
		}
		if fenced && !strings.Contains(line, "kill") || !mayMention(line) {
			continue
		}
		for _, m := range mentionPattern.FindAllStringSubmatch(line, maxMentions) {
			name := strings.Join(m[1:], "")
			if len(name) > 2*skill.MaxNameLength || slices.Contains(found, name) || slices.Contains(determiners, name) {
				continue
			}
			if found = append(found, name); len(found) == maxMentions {
				return found
			}
		}
	}
	return found
}

// mayMention is a cheap test that lets most lines skip mentionPattern, which would otherwise take most of a
// scan's time. It is true of every line that the pattern matches.
func mayMention(line string) bool {
	inName := func(b byte) bool { return 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || b == '-' }
	for i := 0; i+1 < len(line); i++ {
		if !inName(line[i+1]) {
			continue
		}
		switch line[i] {
		case ':':
			if i > 0 && inName(line[i-1]) {
				return true
			}
		case '/':
			if i == 0 || strings.IndexByte(" \t\r\f`(", line[i-1]) >= 0 {
				return true
			}
		case '`', '*':
			end := i + 1
			for end < len(line)-1 && inName(line[end]) {
				end++
			}
			if (line[end] == '`' || line[end] == '*') && strings.Contains(line[i:end], "-") {
				return true
			}
		}
	}
	return strings.Contains(line, " skill") || strings.Contains(line, "/SKILL.md") || strings.Contains(line, "/instructions.md")
}
