// Package text turns the bytes of a skill's files into text.
package text

import (
	"bytes"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// IsPlain reports whether a file's bytes are text as they stand.
func IsPlain(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }

// Readable returns a file's text, if it has any. Reviewers and agents both go
// by it, so that an agent is given nothing that a reviewer was not shown. Bytes
// of a legacy code page become U+FFFD, which leaves a spreadsheet's export readable.
func Readable(content []byte) (text string, isText bool) {
	if bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff")) {
		if decoded, err := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(content); err == nil {
			content = decoded
		}
	}
	if !IsPlain(content) && (bytes.IndexByte(content, 0) >= 0 || !strings.HasPrefix(http.DetectContentType(content), "text/")) {
		return "", false
	}
	return strings.ToValidUTF8(string(content), "\uFFFD"), true
}
