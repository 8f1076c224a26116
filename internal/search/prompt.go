package search

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file finds the request in a prompt, which may be mostly pasted logs, code or documents.

const (
	// longestRequest bounds, in bytes, what is ranked, and so what a long prompt costs.
	longestRequest = 480
	// shortestRequest is the length under which a line, such as "Hello.", is taken with its neighbour.
	shortestRequest = 24
	// lineSample is how many bytes at the start of a line say what kind of line it is.
	lineSample = 200
)

// requestsIn returns the one to three parts of a prompt that may be what its user asks for. That is
// its prose, without what was pasted. If even the prose is long, it may hold a pasted document, so
// its first line, its opening and its closing are each taken by themselves.
func requestsIn(prompt string) []string {
	prompt = strings.TrimSpace(prompt)
	prose := cmp.Or(proseOf(prompt), prompt) // An error's message alone can be a request.
	switch {
	case len(prompt) <= longestRequest: // The whole is cheap to try too, in case a line was misjudged.
		return slices.Compact([]string{prose, prompt})
	case len(prose) <= longestRequest:
		return []string{prose}
	}
	return slices.Compact([]string{firstLineOf(prose), strings.TrimSpace(startOf(prose, longestRequest)), closingOf(prose)})
}

// proseOf returns what a prompt says before, between and after its pasted lines.
func proseOf(prompt string) string {
	var prose, run strings.Builder
	// run holds the latest lines of prose. Amid what was pasted they may be a comment or a message,
	// so there they count only as a paragraph that stands apart.
	pasted, fenced, apart := false, false, true
	end := func(keep bool) {
		if keep || !pasted {
			prose.WriteString(run.String())
		}
		run.Reset()
	}
	for line := range linesOf(prompt) {
		text := strings.TrimSpace(line)
		switch {
		case strings.HasPrefix(text, "```") || strings.HasPrefix(text, "~~~"):
			end(apart)
			pasted, fenced, apart = true, !fenced, true
		case fenced:
		case text == "":
			run.WriteString(line)
			end(apart && isParagraph(run.String()))
			apart = true
		case isProse(line):
			run.WriteString(line)
		default:
			end(false)
			pasted, apart = true, false
		}
	}
	end(true)
	return strings.TrimSpace(prose.String())
}

// linesOf yields a text's lines, and a very long one as its sentences, since a paste can lose its line breaks.
func linesOf(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(text) {
			start := 0
			for at := 1; len(line) > longestRequest && at < len(line)-2; at++ {
				if endsSentence(line, at) {
					if !yield(line[start:at]) {
						return
					}
					start = at
				}
			}
			if !yield(line[start:]) {
				return
			}
		}
	}
}

// isParagraph tells a user's sentence from a comment or a short statement of code.
func isParagraph(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return unicode.IsLetter(first) && len(text) > shortestRequest
}

// isProse reports whether a line reads like a sentence, and not like a line of code or of a log.
func isProse(line string) bool {
	fields := strings.Fields(startOf(line, lineSample))
	if len(fields) == 0 || opensRecord(fields[0]) || strings.HasPrefix(line, "\t") || strings.HasPrefix(line, "    ") ||
		strings.ContainsAny(endOf(strings.TrimSpace(line), 1), "{};") {
		return false
	}
	plain := 0
	for _, field := range fields {
		if isPlainWord(field) {
			plain++
		}
	}
	return 2*plain > len(fields)
}

// opensRecord reports whether a line's first field is a time, a level or a sign that programs start lines with.
func opensRecord(field string) bool {
	digits := 0
	for _, r := range field {
		if '0' <= r && r <= '9' {
			digits++
		}
	}
	return digits >= 4 && len(field) > digits || strings.ContainsAny(field[:1], "[{}<|+=") || strings.HasPrefix(field, "//") ||
		slices.Contains([]string{"TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL"}, strings.TrimRight(field, ":"))
}

// isPlainWord is true of a word with the punctuation of a sentence around it. A script without
// spaces has that punctuation inside its fields, so only ASCII can make one odd.
func isPlainWord(field string) bool {
	word := strings.Trim(field, `.,;:!?"'()*`)
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool {
		return r < utf8.RuneSelf && !unicode.IsLetter(r) && r != '-' && r != '\''
	})
}

// endsSentence reports whether a sentence ends just before a place in text.
func endsSentence(text string, at int) bool {
	last, _ := utf8.DecodeLastRuneInString(text[:at])
	return strings.ContainsRune("。？！：", last) || text[at] == ' ' && strings.ContainsRune(".?!:", last)
}

// firstLineOf returns the first line of a long text, or the start of that.
func firstLineOf(text string) string {
	text = startOf(text, longestRequest)
	if at := strings.IndexByte(text[shortestRequest:], '\n'); at >= 0 {
		text = text[:shortestRequest+at]
	}
	return strings.TrimSpace(text)
}

// closingOf returns the last line of a long text or, if that is long too, its last sentence.
func closingOf(text string) string {
	text = endOf(text, longestRequest)
	latest := len(text) - shortestRequest
	at := strings.LastIndexByte(text[:latest], '\n')
	if at < 0 {
		for at = latest; at > 0 && !endsSentence(text, at); {
			at--
		}
	}
	return strings.TrimSpace(text[at:])
}

// startOf and endOf return up to n bytes of text, without part of a character.
func startOf(text string, n int) string { return strings.ToValidUTF8(text[:min(n, len(text))], "") }

func endOf(text string, n int) string { return strings.ToValidUTF8(text[max(len(text)-n, 0):], "") }
