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

// requestsIn returns the one to three parts of a prompt that may be what its user asks for. They
// come from its prose, without what was pasted. Even that may hold a pasted document, or comments
// from pasted code, so a long prompt's first and last lines are also taken by themselves.
func requestsIn(prompt string) []string {
	prompt = strings.TrimSpace(prompt)
	prose := cmp.Or(proseOf(prompt), prompt) // An error's message alone can be a request.
	if len(prompt) <= longestRequest {
		// The whole is cheap to try too, in case a line was misjudged.
		return slices.Compact([]string{prose, prompt})
	}
	return slices.Compact([]string{firstLineOf(prose), strings.TrimSpace(startOf(prose, longestRequest)), lastLineOf(prose)})
}

// proseOf returns what a prompt says before, between and after its pasted lines.
func proseOf(prompt string) string {
	var prose, run strings.Builder
	// run holds the latest lines of prose. Amid what was pasted they may be a comment or a message,
	// so there they count only as a paragraph that stands apart.
	pasted, apart := false, true
	end := func(keep bool) {
		if keep || !pasted {
			prose.WriteString(run.String())
		}
		run.Reset()
	}
	lines := slices.Collect(linesOf(prompt))
	for i := 0; i < len(lines); i++ {
		switch last := endOfFence(lines, i); {
		case last > i:
			end(true)
			i, pasted, apart = last, true, true
		case strings.TrimSpace(lines[i]) == "":
			run.WriteString(lines[i])
			end(apart && isParagraph(run.String()))
			apart = true
		case isProse(lines[i]) && !isRecord(lines, i):
			run.WriteString(lines[i])
		default:
			end(false)
			pasted, apart = true, false
		}
	}
	end(true)
	return strings.TrimSpace(prose.String())
}

// endOfFence returns the place of the line that closes a block of Markdown which opens at a
// line, or else -1. A fence that is never closed hides nothing, since the request may follow it.
func endOfFence(lines []string, at int) int {
	const fence = "```"
	if language, opens := strings.CutPrefix(lines[at], fence); !opens || strings.Contains(strings.TrimLeft(language, "`"), "`") {
		return -1
	}
	for i := at + 1; i < len(lines); i++ {
		if strings.Contains(lines[i], fence) {
			return i
		}
	}
	return -1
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

// isProse reports whether a line reads like a sentence, and not like a line of code.
func isProse(line string) bool {
	fields := strings.Fields(startOf(line, lineSample))
	if strings.HasPrefix(line, "\t") || strings.HasPrefix(line, "    ") || strings.ContainsAny(endOf(strings.TrimSpace(line), 1), "{};") {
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

// isRecord reports whether a line starts as those of a log do, and as one of its neighbours does. A
// request can start with a ticket's number or a tag too, but not twice running.
func isRecord(lines []string, at int) bool {
	opening := func(at int) string {
		if at < 0 || at == len(lines) {
			return ""
		}
		field, _, _ := strings.Cut(strings.TrimSpace(startOf(lines[at], lineSample)), " ")
		return field
	}
	own := opening(at)
	if own == "" || !opensRecord(own) {
		return false
	}
	// A line this long is many records that have lost their line breaks.
	return len(lines[at]) > longestRequest || shapeOf(own) == shapeOf(opening(at-1)) || shapeOf(own) == shapeOf(opening(at+1))
}

// shapeOf writes each run of letters as "a", and of digits as "0".
func shapeOf(field string) string {
	shape := []rune(field)
	for i, r := range shape {
		if unicode.IsLetter(r) {
			shape[i] = 'a'
		} else if unicode.IsDigit(r) {
			shape[i] = '0'
		}
	}
	return string(slices.Compact(shape))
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

// firstLineOf returns a text's first line, or the start of that.
func firstLineOf(text string) string {
	text = startOf(text, longestRequest)
	if at := strings.IndexByte(text[min(shortestRequest, len(text)):], '\n'); at >= 0 {
		text = text[:shortestRequest+at]
	}
	return strings.TrimSpace(text)
}

// lastLineOf returns a text's last line or, if that is too long, its last sentence.
func lastLineOf(text string) string {
	ending := endOf(text, longestRequest)
	latest := max(len(ending)-shortestRequest, 0)
	at := strings.LastIndexByte(ending[:latest], '\n')
	if at < 0 && ending != text {
		for at = latest; at > 0 && !endsSentence(ending, at); {
			at--
		}
	}
	return strings.TrimSpace(ending[max(at, 0):])
}

// startOf and endOf return up to n bytes of text, without part of a character.
func startOf(text string, n int) string { return strings.ToValidUTF8(text[:min(n, len(text))], "") }

func endOf(text string, n int) string { return strings.ToValidUTF8(text[max(len(text)-n, 0):], "") }
