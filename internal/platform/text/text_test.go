package text_test

import (
	"testing"

	"github.com/skillreg/skillreg/internal/platform/text"
)

func TestReadable(t *testing.T) {
	for content, want := range map[string]string{
		"":                           "",
		"a":                          "a",
		"thé":                        "thé",
		"\xef\xbb\xbfthé":            "thé",
		"\xff\xfet\x00h\x00\xe9\x00": "thé",
		"\xfe\xff\x00t\x00h\x00\xe9": "thé",
		"\xff\xfe":                   "",
		"th\xe9,3":                   "th\uFFFD,3",
	} {
		if got, isText := text.Readable([]byte(content)); got != want || !isText {
			t.Errorf("%q reads as %q, %t; want %q", content, got, isText, want)
		}
	}
	for _, content := range []string{"a\x00b", "\xff\xfe\x00\x00", "\x89PNG\r\n\x1a\n", "%PDF-1.7\n\xe2\xe3"} {
		if got, isText := text.Readable([]byte(content)); isText {
			t.Errorf("%q reads as the text %q", content, got)
		}
	}
}
