// Package text turns the bytes of a skill's files into text. Ingest, scans, diffs and MCP all
// read through it, so that they agree on what a file says. Start at [Readable]. It also has
// the helpers that make text safe to show, such as [Visible].
package text

import (
	"bytes"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads content as the UTF-8 or UTF-16 that its byte order mark names,
// and drops the mark. Content with no mark is returned as it is, valid or not.
func Decode(content []byte) string {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // It replaces what it cannot read, and never fails.
	return string(decoded)
}

// IsPlain reports whether content is text as it stands: UTF-8 with no NUL.
func IsPlain(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }

// Readable returns a file's text, if it has any. Reviewers and agents both go
// by it, so that an agent is given nothing that a reviewer was not shown. Bytes
// of a legacy code page become U+FFFD, which leaves a spreadsheet's export readable.
func Readable(content []byte) (text string, isText bool) {
	text = Decode(content)
	if strings.Contains(text, "\x00") || !utf8.ValidString(text) && !strings.HasPrefix(http.DetectContentType(content), "text/") {
		return "", false
	}
	return strings.ToValidUTF8(text, "\uFFFD"), true
}

// IsUTF16 reports whether content starts with one of UTF-16's byte order marks.
func IsUTF16(content []byte) bool {
	return bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff"))
}

// AsShellReads returns content as a shell takes a script: it honours no byte
// order mark, and skips NUL bytes. Bytes that are not UTF-8 become "?".
func AsShellReads(content []byte) string {
	return strings.ToValidUTF8(strings.ReplaceAll(string(content), "\x00", ""), "?")
}

// Brief makes another program's words fit to be stored and shown: valid, on one line,
// and cut to limit characters.
func Brief(words string, limit int) string {
	words = strings.ReplaceAll(strings.ToValidUTF8(words, "\uFFFD"), "\x00", " ")
	runes := []rune(strings.Join(strings.Fields(words), " "))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}
