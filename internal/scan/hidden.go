package scan

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skillreg/skillreg/internal/skill"
)

var hiddenRule = rule{
	name:     "hidden-unicode",
	severity: skill.Medium,
	fix:      "Delete the characters, or write them as visible escapes: a model reads what a reviewer cannot see.",
}

func (r *report) hiddenInName() {
	if at, what := firstHidden(r.file); what != "" {
		char, _ := utf8.DecodeRuneInString(r.file[at:])
		r.add(hiddenRule, 0, "the file's name holds %U, %s", char, what)
	}
}

func (r *report) hiddenText(text string) {
	number := 0
	for line := range strings.Lines(text) {
		if number++; r.full(hiddenRule) {
			return
		}
		if at, what := firstHidden(line); what != "" {
			char, _ := utf8.DecodeRuneInString(line[at:])
			r.add(hiddenRule, number, "column %d holds %U, %s", 1+utf8.RuneCountInString(line[:at]), char, what)
		}
	}
}

// firstHidden finds a character that shows as nothing or reorders its line,
// passing over those that emoji and many scripts need.
func firstHidden(line string) (offset int, what string) {
	previous, skipTo := ' ', 0
	for at, char := range line {
		switch {
		case char < utf8.RuneSelf || at < skipTo:
		case char == blackFlag:
			skipTo = at + regionalFlagLength(line[at:])
		case char >= 0x202A && char <= 0x202E, char >= 0x2066 && char <= 0x2069:
			return at, "which changes the direction in which text is shown"
		case char >= 0xE0000 && char <= 0xE007F:
			return at, "a tag character, which can spell out invisible text"
		case isVariationSelector(char) && isVariationSelector(previous) && char != previous:
			return at, "one of a run of variation selectors, which can encode invisible data"
		case isJoinerOrMark(char) && (previous < utf8.RuneSelf && !rightToLeft(line) || isJoinerOrMark(previous)),
			char >= 0x2060 && char <= 0x2064, char == 0xFEFF, char == 0x3164, char == 0xFFA0:
			return at, "an invisible character"
		}
		previous = char
	}
	return 0, ""
}

func isVariationSelector(char rune) bool {
	return char >= 0xFE00 && char <= 0xFE0F || char >= 0xE0100 && char <= 0xE01EF
}

// isJoinerOrMark covers the zero-width space, non-joiner and joiner, and the two
// direction marks. Singly they belong in emoji, Persian, Thai and Indic text.
func isJoinerOrMark(char rune) bool { return char >= 0x200B && char <= 0x200F }

func rightToLeft(line string) bool {
	// A bounded look keeps a long line of marks from costing its length squared.
	return strings.ContainsFunc(window(line, 0, 256), func(char rune) bool {
		return char >= 0x590 && unicode.In(char, unicode.Arabic, unicode.Hebrew)
	})
}

const blackFlag = 0x1F3F4

// regionalFlagLength measures a flag that tag characters rightly spell.
func regionalFlagLength(text string) int {
	const tagBase, cancelTag = 0xE0000, 0xE007F
	for _, region := range []string{"gbeng", "gbsct", "gbwls"} {
		flag := string(rune(blackFlag)) + strings.Map(func(c rune) rune { return c + tagBase }, region) + string(rune(cancelTag))
		if strings.HasPrefix(text, flag) {
			return len(flag)
		}
	}
	return 0
}
