package text

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\pL\pN@%:/._-]+$`)

// ShellWord returns text as one word of a POSIX shell, for a command that a person is to copy.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
