package text

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Fold returns text's words in lower case, each between single spaces, so that
// a word or a phrase is found by looking for a substring. Scripts that are
// written without spaces count each character as a word.
func Fold(text string) string {
	out := append(make([]byte, 0, len(text)+2), ' ')
	endWord := func() {
		if out[len(out)-1] != ' ' {
			out = append(out, ' ')
		}
	}
	for _, r := range norm.NFKC.String(text) {
		switch {
		case r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			endWord()
			out = append(utf8.AppendRune(out, r), ' ')
		case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
			out = utf8.AppendRune(out, unicode.ToLower(r))
		default:
			endWord()
		}
	}
	endWord()
	return string(out)
}
