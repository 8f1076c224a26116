package repo

import (
	"iter"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
)

// anchor is the folder from which a path in a skill's text starts.
type anchor int

const (
	// unanchored is a bare path, which may as well be in the user's own project.
	unanchored anchor = iota
	fromFile          // A Markdown link, or a path that starts with ./ or ../
	fromSkill
	fromPlugin
)

// variables are the names that Claude Code replaces with folders.
var variables = []struct {
	prefix string
	anchor anchor
}{
	{"${CLAUDE_PLUGIN_ROOT}/", fromPlugin}, {"$CLAUDE_PLUGIN_ROOT/", fromPlugin}, {`"${CLAUDE_PLUGIN_ROOT}"/`, fromPlugin},
	{"${CLAUDE_SKILL_DIR}/", fromSkill}, {"$CLAUDE_SKILL_DIR/", fromSkill},
}

// mention is what may be a path in a Markdown file. Only a look at the source
// tells whether it is one.
type mention struct {
	// start and end are its offsets, with any variable and without any #fragment.
	start, end int
	path       string
	anchor     anchor
	isLink     bool
}

// endsWord reports whether a character ends a path that is not in quotes.
func endsWord(r rune) bool {
	switch r {
	case '"', '\'', '`', '(', ')', '[', ']', '<', '>', '*', '|', ',', ';', '=':
		return true
	}
	if r < utf8.RuneSelf {
		return r <= ' '
	}
	return unicode.IsSpace(r) || unicode.IsPunct(r) && !unicode.Is(unicode.Pd, r)
}

// pathsIn yields the possible paths in text, from an offset on, in links, code
// and prose alike. Where quotes may hold a path with spaces, that reading comes
// before the shorter one.
func pathsIn(text string, from int) iter.Seq[mention] {
	return func(yield func(mention) bool) {
		for line := range strings.Lines(text[from:]) {
			// Most lines can be passed over, which is far cheaper than splitting them.
			if strings.ContainsAny(line, `/\]`) && !pathsInLine(text[:from+len(line)], from, yield) {
				return
			}
			from += len(line)
		}
	}
}

// pathsInLine reads the last line of text, and reports whether yield wants more.
func pathsInLine(text string, start int, yield func(mention) bool) bool {
	for start < len(text) {
		lead := len(variableAt(text[start:]))
		length := strings.IndexFunc(text[start+lead:], endsWord)
		if length < 0 {
			length = len(text) - start - lead
		}
		end := start + lead + length
		if end == start {
			_, size := utf8.DecodeRuneInString(text[start:])
			start += size
			continue
		}
		if quoted := quotedEnd(text, start); quoted > end && !strings.Contains(text[end:quoted], "..") {
			if m, ok := readMention(text, start, quoted); ok && m.anchor != unanchored && !yield(m) {
				return false
			}
		}
		if m, ok := readMention(text, start, end); ok && !yield(m) {
			return false
		}
		start = end
	}
	return true
}

func variableAt(text string) string {
	for _, v := range variables {
		if text[0] == v.prefix[0] && strings.HasPrefix(text, v.prefix) {
			return v.prefix
		}
	}
	return ""
}

// longestMention is longer than any path that a package can hold.
const longestMention = 2048

// quotedEnd returns where the quotes or brackets that open just before start
// close, or 0.
func quotedEnd(text string, start int) int {
	const opening, closing = "`\"'<(", "`\"'>)"
	if start == 0 {
		return 0
	}
	kind := strings.IndexByte(opening, text[start-1])
	if kind < 0 {
		return 0
	}
	rest := text[start:min(len(text), start+longestMention)]
	if length := strings.IndexByte(rest, closing[kind]); length > 0 {
		return start + length
	}
	return 0
}

func readMention(text string, start, end int) (m mention, ok bool) {
	if text[start] == '@' { // Claude Code's way to include a file.
		start++
	}
	written := text[start:end]
	if len(written) > longestMention || !strings.ContainsAny(written, `./\`) {
		return m, false
	}
	// What follows is a fragment, a query or a line number, or else this is a URL.
	if at := strings.IndexAny(written, "#?:"); at >= 0 {
		written = written[:at]
	}
	written = strings.TrimRight(written, `/\!`)
	if !strings.HasSuffix(written, "/..") && written != ".." {
		written = strings.TrimRight(written, `./\`)
	}
	if written == "" || filetree.Absolute(written) {
		return m, false
	}
	m = mention{start: start, end: start + len(written)}
	m.isLink = strings.HasSuffix(text[:start], "](") || strings.HasSuffix(text[:start], "](<") || strings.HasSuffix(text[:start], "]: ")
	for _, v := range variables {
		if rest, found := strings.CutPrefix(written, v.prefix); found {
			written, m.anchor = rest, v.anchor
		}
	}
	if unescaped, err := url.PathUnescape(written); err == nil && m.isLink {
		written = unescaped
	}
	written = filetree.Slashed(written)
	if m.anchor == unanchored && (m.isLink || strings.HasPrefix(written, "./") || strings.HasPrefix(written, "../")) {
		m.anchor = fromFile
	}
	m.path = path.Clean(written)
	// A lone name, or a path into a dot folder, is nearly always the user's own file.
	return m, m.anchor != unanchored || strings.Contains(m.path, "/") && m.path[0] != '.'
}

var frontmatterBlock = regexp.MustCompile(`(?s)\A[\s\x{FEFF}]*---.*?[\r\n]---[^\S\r\n]*(?:[\r\n]|\z)`)

// bodyStart returns the offset in a SKILL.md of what follows its frontmatter.
func bodyStart(text string) int { return len(frontmatterBlock.FindString(text)) }
