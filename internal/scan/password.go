package scan

import (
	"regexp"
	"slices"
	"strings"
)

// passwordPattern matches a setting such as "db_password: VALUE", and the password in a URL.
var passwordPattern = regexp.MustCompile(`(?i)(?:password|passwd|passphrase|secret|token|(?:api|access|private|secret)[ _-]?key)` +
	`["'*\x60]*[ \t]*[:=][ \t"'*\x60]*([^\s"'\x60,;]{6,})|://[^\s/:@]*:([^\s/@]{6,})@`)

// notAPassword matches a value that only says where to get one: a variable, a call or a blank to fill in.
var notAPassword = regexp.MustCompile(`^[$%<{(\[]|^[A-Za-z_.]+[(\[]|^(?:process|os|env|self|config|settings|secrets)\.`)

// Passwords returns the values in a file that are set like a password but have no format of
// their own. They are too often examples to be findings, so they serve only to tell that two
// files may hold one secret. They must never be stored or shown.
func Passwords(content []byte) (passwords []string) {
	decoded, _ := readable(content)
	for _, match := range passwordPattern.FindAllStringSubmatch(decoded, credentialRule.maxTries) {
		value := strings.TrimRight(match[1]+match[2], ".")
		lower := strings.ToLower(value)
		isExample := slices.ContainsFunc(placeholders, func(word string) bool {
			// People do choose passwords such as "topsecret1".
			return word != "secret" && word != "token" && strings.Contains(lower, word)
		})
		if !isExample && !repeated(lower) && !notAPassword.MatchString(value) {
			passwords = append(passwords, value)
		}
	}
	return passwords
}
