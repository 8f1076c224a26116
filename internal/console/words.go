package console

import (
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// This file marks the words that changed within a diff's lines. The library gives up on an exact
// answer after a fixed number of edits, so the cost grows only with the text.

const (
	// maxPassageBytes bounds a run of removed lines together with the added lines that follow it.
	maxPassageBytes = 16 << 10
	// maxMarkedBytes bounds all such passages of a page. Beyond either, whole lines are marked.
	maxMarkedBytes = 256 << 10
)

// span is a part of a line.
type span struct {
	Text    string
	Changed bool
}

// word matches a word, a run of spaces, or any other character with its accents. In a script that
// puts no spaces between words, each character counts as one.
var word = regexp.MustCompile(`(?s)[^\P{L}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}](?:[^\P{L}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|` +
	`[\pM\pN_])*|\pN+|[ \t]+|\n|.(?:\pM|\x{200D}[^\n])*`)

// wordMarker marks the words of one page, and room is how many bytes it may still compare.
type wordMarker struct{ room int }

// mark gives spans to the lines of each passage that was reworded.
func (m *wordMarker) mark(lines []diffLine) {
	// run takes the leading lines of a kind. The note of a missing line end can lie among them.
	run := func(kind string) (taken []*diffLine) {
		for ; len(lines) > 0 && (lines[0].Kind == kind || lines[0].Kind == "hunk" && lines[0].Text[0] != '@'); lines = lines[1:] {
			if lines[0].Kind == kind {
				taken = append(taken, &lines[0])
			}
		}
		return taken
	}
	for len(lines) > 0 {
		if lines[0].Kind != "removed" {
			lines = lines[1:]
			continue
		}
		removed := run("removed")
		m.markPassage(removed, run("added"))
	}
}

// markPassage compares whole passages, and not line with line, since an edit can move words to the next line.
func (m *wordMarker) markPassage(removed, added []*diffLine) {
	oldText, newText := joinLines(removed), joinLines(added)
	size := len(oldText) + len(newText)
	if len(added) == 0 || size > min(maxPassageBytes, m.room) {
		return
	}
	m.room -= size
	oldWords, newWords := word.FindAllString(oldText, -1), word.FindAllString(newText, -1)
	gone, come := make([]bool, len(oldWords)), make([]bool, len(newWords))
	for _, edit := range lcs.DiffLines(oldWords, newWords) {
		for i := edit.Start; i < edit.End; i++ {
			gone[i] = true
		}
		for i := edit.ReplStart; i < edit.ReplEnd; i++ {
			come[i] = true
		}
	}
	kept := 0
	for i, w := range oldWords {
		if !gone[i] {
			kept += len(strings.TrimSpace(w))
		}
	}
	// In a passage that was written anew, the few words in common are there by chance.
	if 4*kept >= min(len(oldText), len(newText)) && kept > 0 {
		setSpans(removed, oldWords, gone)
		setSpans(added, newWords, come)
	}
}

func joinLines(lines []*diffLine) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line.Text + "\n")
	}
	return text.String()
}

// setSpans deals a passage's words out to its lines. A space between two changed words is marked with them.
func setSpans(lines []*diffLine, words []string, changed []bool) {
	start := 0
	isMarked := func(i int) bool {
		return changed[i] || words[i] == " " && i > 0 && changed[i-1] && changed[i+1] // A line end always follows.
	}
	for i, w := range words {
		switch {
		case w == "\n":
			lines, start = lines[1:], i+1
		case words[i+1] == "\n" || isMarked(i+1) != isMarked(i):
			lines[0].Spans = append(lines[0].Spans, span{strings.Join(words[start:i+1], ""), isMarked(i)})
			start = i + 1
		}
	}
}
