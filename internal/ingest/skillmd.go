package ingest

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/ingest/internal/problem"
	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

const (
	fence         = "---"
	byteOrderMark = "\uFEFF"
)

// faultAt refuses SKILL.md at a line counted from the top of the file.
func faultAt(line int, format string, args ...any) *fault.Error {
	return problem.Refuse(format, args...).At(skill.InstructionsFile, line)
}

// readSkillMD returns SKILL.md as UTF-8 with LF line ends. The oddity, if any,
// names a way of saving it that strict clients cannot read.
func readSkillMD(raw []byte) (content, oddity string, err error) {
	decoded := text.Decode(raw)
	switch {
	case text.IsUTF16(raw):
		oddity = "is in UTF-16"
	case bytes.HasPrefix(raw, []byte(byteOrderMark)):
		oddity = "starts with a byte order mark"
	}
	content = strings.TrimLeft(decoded, byteOrderMark)
	if strings.Contains(content, "\r") {
		// CR CR LF is what a second conversion to CRLF leaves.
		content = strings.ReplaceAll(strings.ReplaceAll(content, "\r\r\n", "\n"), "\r\n", "\n")
		if oddity == "" && (strings.Contains(content, "\r") || strings.Contains(decoded, "\r\r\n")) {
			oddity = "ends lines with a lone carriage return"
		}
		content = strings.ReplaceAll(content, "\r", "\n")
	}
	if at := strings.IndexByte(content, 0); at >= 0 {
		return "", "", faultAt(problem.LineAt(content, at),
			"holds a NUL byte, so it is binary, or UTF-16 without a byte order mark; save it as UTF-8 text")
	}
	// The decoder writes U+FFFD for half a UTF-16 character. That is damage, unless
	// the author's bytes hold that very character.
	damaged := text.IsUTF16(raw) && !bytes.Contains(raw, []byte("\xfd\xff")) && !bytes.Contains(raw, []byte("\xff\xfd"))
	for at, r := range content {
		switch {
		case r != utf8.RuneError:
		case damaged:
			return "", "", faultAt(problem.LineAt(content, at),
				"is not valid UTF-8 or UTF-16: half of a character is missing; save it as UTF-8")
		case !strings.HasPrefix(content[at:], string(utf8.RuneError)):
			return "", "", faultAt(problem.LineAt(content, at), "is not valid UTF-8 (byte 0x%02X); save it as UTF-8", content[at])
		}
	}
	return content, oddity, nil
}

// sections is SKILL.md cut at its two fences.
type sections struct {
	header   string
	openLine int // Of the opening fence; the header starts on the next.
	body     string
	// looseFence is the line of a fence that only lenient clients recognise.
	looseFence int
}

func split(text string) (sections, error) {
	start := len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
	s := sections{openLine: problem.LineAt(text, start)}
	opening, rest, _ := strings.Cut(text[start:], "\n")
	if strings.TrimSpace(opening) != fence {
		return s, faultAt(s.openLine,
			"has no frontmatter: it must start with a line of ---, then name and description in YAML, then another line of ---")
	}
	if start > 0 || opening != fence {
		s.looseFence = s.openLine
	}
	offset, number := 0, s.openLine
	for line := range strings.Lines(rest) {
		number++
		if strings.TrimRightFunc(line, unicode.IsSpace) == fence {
			if line != fence+"\n" && s.looseFence == 0 {
				s.looseFence = number
			}
			s.header, s.body = rest[:offset], rest[offset+len(line):]
			return s, nil
		}
		offset += len(line)
	}
	return s, faultAt(s.openLine, "the frontmatter is never closed: end it with an unindented line of ---")
}

// instructions is the body without the blank lines that editors add or drop at
// either end. The first line keeps its indentation, which Markdown reads.
func (s sections) instructions() string {
	body := strings.TrimRightFunc(s.body, unicode.IsSpace)
	blank := len(body) - len(strings.TrimLeftFunc(body, unicode.IsSpace))
	return body[strings.LastIndexByte(body[:blank], '\n')+1:]
}

// trim also drops control characters, some of which Python counts as space.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\uFEFF' })
}
