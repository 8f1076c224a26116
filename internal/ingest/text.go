package ingest

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/skill"
)

const (
	fence         = "---"
	byteOrderMark = "\uFEFF"
)

// faultAt refuses SKILL.md at a line counted from the top of the file.
func faultAt(line int, format string, args ...any) *skill.Error {
	return refuse(format, args...).At(skill.InstructionsFile, line)
}

// decodeText returns SKILL.md as UTF-8 with LF line ends. The oddity, if any,
// names a way of saving it that strict clients cannot read.
func decodeText(raw []byte) (text, oddity string, err error) {
	switch {
	case bytes.HasPrefix(raw, []byte("\xff\xfe")):
		raw, oddity = fromUTF16(raw, binary.LittleEndian), "is in UTF-16"
	case bytes.HasPrefix(raw, []byte("\xfe\xff")):
		raw, oddity = fromUTF16(raw, binary.BigEndian), "is in UTF-16"
	case bytes.HasPrefix(raw, []byte(byteOrderMark)):
		oddity = "starts with a byte order mark"
	}
	text = strings.TrimLeft(string(raw), byteOrderMark)
	if strings.Contains(text, "\r") {
		// CR CR LF is what a second conversion to CRLF leaves.
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\r\n", "\n"), "\r\n", "\n")
		if oddity == "" && (strings.Contains(text, "\r") || bytes.Contains(raw, []byte("\r\r\n"))) {
			oddity = "ends lines with a lone carriage return"
		}
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if at := strings.IndexByte(text, 0); at >= 0 {
		return "", "", faultAt(lineAt(text, at), "holds a NUL byte, so it is binary, or UTF-16 without a byte order mark; save it as UTF-8 text")
	}
	if !utf8.ValidString(text) {
		for at, r := range text {
			if r == utf8.RuneError && !strings.HasPrefix(text[at:], string(utf8.RuneError)) {
				return "", "", faultAt(lineAt(text, at), "is not valid UTF-8 (byte 0x%02X); save it as UTF-8", text[at])
			}
		}
	}
	return text, oddity, nil
}

// fromUTF16 turns half a character into a byte that is invalid in UTF-8, where
// the standard decoders would put U+FFFD and hide the damage.
func fromUTF16(raw []byte, order binary.ByteOrder) []byte {
	const invalid = 0xFF
	out := make([]byte, 0, len(raw))
	for len(raw) >= 2 {
		r := rune(order.Uint16(raw))
		if raw = raw[2:]; utf16.IsSurrogate(r) {
			if len(raw) < 2 {
				return append(out, invalid)
			}
			if r, raw = utf16.DecodeRune(r, rune(order.Uint16(raw))), raw[2:]; r == utf8.RuneError {
				return append(out, invalid)
			}
		}
		out = utf8.AppendRune(out, r)
	}
	if len(raw) > 0 {
		return append(out, invalid)
	}
	return out
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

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
	s := sections{openLine: lineAt(text, start)}
	opening, rest, _ := strings.Cut(text[start:], "\n")
	if strings.TrimSpace(opening) != fence {
		return s, faultAt(s.openLine, "has no frontmatter: it must start with a line of ---, then name and description in YAML, then another line of ---")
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
