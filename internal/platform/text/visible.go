package text

import (
	"strconv"
	"strings"
	"unicode"
)

// Unsafe reports whether a character could command a terminal, or hide or reorder
// text. Joiners are safe, since emoji and several scripts need them.
func Unsafe(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp) && r != '\u200C' && r != '\u200D'
}

// Visible spells out each [Unsafe] character as an escape, such as \x1b or \u202e.
// It keeps line feeds and tabs.
func Visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if Unsafe(r) && r != '\n' && r != '\t' {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
