package console

import (
	"fmt"
	"html/template"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/skillreg/skillreg/internal/scan/signature"
	"github.com/skillreg/skillreg/internal/skill"
)

var functions = template.FuncMap{
	"asset":               func(name string) string { return "/ui/static/" + name + "?v=" + assetVersion() },
	"skillURL":            skillURL,
	"filterForLabel":      filterForLabel,
	"escaped":             escapePath,
	"number":              number,
	"count":               count,
	"size":                func(n int) string { return humanize.IBytes(uint64(n)) },
	"percent":             func(share float64) int { return int(math.Round(100 * share)) },
	"rate":                rate,
	"ago":                 humanize.Time,
	"timestamp":           func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"date":                func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") },
	"hasSuffix":           strings.HasSuffix,
	"signature":           signature.Judge,
	"sentence":            sentence,
	"returnButton":        returnButton,
	"meaning":             func(word any) string { return skill.Meaning(fmt.Sprint(word)) },
	"visible":             visible,
	"hasPrefix":           strings.HasPrefix,
	"join":                strings.Join,
	"has":                 slices.Contains[[]string],
	"list":                func(items ...any) []any { return items },
	"tally":               skill.Tally[int],
	"changesWhatIsServed": skill.ChangesWhatIsServed,
	"restoreDays":         func() int { return skill.RestoreDays },
	"next":                func(n int) int { return n + 1 },
}

// skillURL returns a skill's page, pinned if a revision is given.
func skillURL(namespace, name string, revision ...int) string {
	ref := skill.Ref{Name: name}
	if len(revision) > 0 {
		ref.Number = revision[0]
	}
	return refURL(namespace, ref)
}

func refURL(namespace string, ref skill.Ref) string {
	return "/ui/skills/" + url.PathEscape(namespace) + "/" + url.PathEscape(ref.String())
}

func escapePath(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
	return strings.Join(segments, "/")
}

func number(n int) string { return humanize.Comma(int64(n)) }

// count writes a number with its noun, which must take a plain plural.
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// rate formats uses as a percentage of suggestions and appearances in search. It can pass 100%,
// since agents also take skills by name.
func rate(uses, suggested, shown int) string {
	if suggested+shown == 0 {
		return "–"
	}
	return number(int(math.Round(100*float64(uses)/float64(suggested+shown)))) + "%"
}

// sentence gives one of the registry's messages a capital and a full stop. A first word that
// is a file or field name keeps its case.
func sentence(message string) string {
	message = visible(message)
	word, _, _ := strings.Cut(message, " ")
	lowerCase := !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLower(r) })
	if first, size := utf8.DecodeRuneInString(word); size > 0 && lowerCase {
		message = string(unicode.ToUpper(first)) + message[size:]
	}
	if message == "" || strings.HasSuffix(message, ".") {
		return message
	}
	return message + "."
}

// visible spells out characters that an agent reads and a person would not see,
// or that reorder the text around them. Joiners and direction marks stay, since
// emoji and several scripts need them.
func visible(text string) string {
	hidden := func(r rune) bool {
		return unicode.IsControl(r) && !strings.ContainsRune("\t\n\r", r) ||
			unicode.Is(unicode.Cf, r) && (r < 0x200C || r > 0x200F) || r >= 0xE0100 && r <= 0xE01EF
	}
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if hidden(r) {
			fmt.Fprintf(&out, "‹%U›", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// pairLines writes a key=value on each line, as parseLabels reads them.
func pairLines(pairs map[string]string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		lines = append(lines, key+"="+pairs[key])
	}
	return strings.Join(lines, "\n")
}
