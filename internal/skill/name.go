package skill

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// MaxNameLength bounds names of skills, namespaces and tags, in characters.
const MaxNameLength = 64

// MaxLocalSkills bounds the names that a caller can have left out of a search.
const MaxLocalSkills = 10_000

// DefaultNamespace exists from a registry's first start.
const DefaultNamespace = "default"

// AllNamespaces stands, in a search or a list, for every namespace that the
// caller may read.
const AllNamespaces = "-"

var kebab = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// PortableName reports whether every strict client accepts name: ASCII kebab
// case, at most 64 characters.
func PortableName(name string) bool {
	return len(name) <= MaxNameLength && kebab.MatchString(name)
}

// unaccented covers the Latin letters that Unicode does not decompose.
var unaccented = strings.NewReplacer(
	"ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "þ", "th", "ı", "i", "ħ", "h")

// Tidy turns text into the form in which names are stored and compared: lower
// case, Latin accents dropped, and each run of anything but letters and digits
// made one inner hyphen. Other scripts are kept, in NFKC.
func Tidy(text string) string {
	if PortableName(text) {
		return text
	}
	// Left in, a broken sequence would shield the letter after it from norm.
	text = strings.ToValidUTF8(text, " ")
	var out strings.Builder
	gap, keepMarks := false, false
	for _, r := range unaccented.Replace(strings.ToLower(norm.NFKD.String(text))) {
		switch {
		case unicode.IsMark(r):
			if keepMarks && !unicode.Is(unicode.Variation_Selector, r) {
				out.WriteRune(r)
			}
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			if gap && out.Len() > 0 {
				out.WriteByte('-')
			}
			out.WriteRune(r)
			gap, keepMarks = false, r >= utf8.RuneSelf && !unicode.Is(unicode.Latin, r)
		default:
			gap, keepMarks = true, false
		}
	}
	return norm.NFKC.String(out.String())
}

// ParseName tidies a skill's name. It refuses what could only be made to fit
// by cutting or guessing, since the result might replace another skill.
func ParseName(text string) (string, error) {
	if strings.ContainsAny(text, `/\`) {
		return "", fault.Errorf(fault.ErrInvalid, "skill name %.80q holds a slash", text)
	}
	name := Tidy(text)
	if name == "" {
		return "", fault.Errorf(fault.ErrInvalid, "skill name %.80q has no letter or digit", text)
	}
	if n := utf8.RuneCountInString(name); n > MaxNameLength {
		return "", fault.Errorf(fault.ErrInvalid, "skill name %.80q has %d characters; the limit is %d", name, n, MaxNameLength)
	}
	return name, nil
}

// CheckNamespace refuses text that cannot name a namespace.
func CheckNamespace(name string) error { return CheckPortable("namespace", name) }

// CheckPortable refuses a name that is not a [PortableName]. kind says what it was to name.
func CheckPortable(kind, name string) error {
	if !PortableName(name) {
		return fault.Errorf(fault.ErrInvalid, "%s %.80q must be 1 to %d lower-case letters, digits and single inner hyphens",
			kind, name, MaxNameLength)
	}
	return nil
}

// parseRequired returns the names of some required things of one kind, in order and without repeats.
func parseRequired(kind string, names []string, limit int) ([]string, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, name := range names {
		if err := CheckPortable(kind, name); err != nil {
			return nil, err
		}
	}
	return names, fault.CheckCount("required "+kind+"s", len(names), limit)
}
