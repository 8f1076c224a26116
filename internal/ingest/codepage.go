package ingest

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/unicode/norm"

	"github.com/skillreg/skillreg/internal/ingest/internal/filetree"
	"github.com/skillreg/skillreg/internal/skill"
)

// codePages are those in which Windows writes the names in a zip.
var codePages = []struct {
	name     string
	encoding encoding.Encoding
}{
	{"GBK", simplifiedchinese.GBK},
	{"Shift-JIS", japanese.ShiftJIS},
	{"Big5", traditionalchinese.Big5},
	{"CP949", korean.EUCKR},
	{"CP437", charmap.CodePage437},
	{"CP850", charmap.CodePage850},
	{"CP866", charmap.CodePage866},
}

// maxMentionChecks bounds the searches of SKILL.md for one code page.
const maxMentionChecks = 200

// decodeNames rewrites names that are not UTF-8. An archive does not say which
// code page it used, so the evidence is which reading SKILL.md mentions. With no
// evidence the names stay, and are refused if they fall inside the package.
//
// It runs before paths are split, since half of a double-byte character can
// look like a backslash.
func decodeNames(t *filetree.Tree, entries []entry) error {
	var legacy []*entry
	var instructions *entry
	for i := range entries {
		e := &entries[i]
		name := filetree.Slashed(e.name)
		if filetree.Littered(name) {
			continue
		}
		if !utf8.ValidString(name) {
			legacy = append(legacy, e)
		}
		isInstructions := e.node.Kind == filetree.Regular && filetree.IsInstructionsName(path.Base(name))
		if isInstructions && (instructions == nil || len(e.name) < len(instructions.name)) {
			instructions = e
		}
	}
	if legacy == nil || instructions == nil {
		return nil
	}
	if err := t.Limits.CheckFileSize(skill.InstructionsFile, instructions.node.Size); err != nil {
		return err
	}
	if err := t.Load([]*filetree.Node{instructions.node}); err != nil {
		return err
	}
	text, _, err := readSkillMD(instructions.node.Content)
	if err != nil {
		return err
	}
	text = norm.NFC.String(text)

	var best []string
	bestPage, bestScore, tied := "", 0, false
	for _, page := range codePages {
		names := decodeAll(legacy, page.encoding)
		switch score := mentions(text, names); {
		case score > bestScore:
			best, bestPage, bestScore, tied = names, page.name, score, false
		case score == bestScore && !slices.Equal(names, best):
			tied = true
		}
	}
	if best == nil || tied {
		return nil
	}
	for i, e := range legacy {
		e.name = best[i]
	}
	t.Warnings.Add("legacy-file-names", "", 0,
		"file names are not UTF-8; read them as %s, which gives names that SKILL.md mentions", bestPage)
	return nil
}

// decodeAll returns nil unless every name is valid in the encoding.
func decodeAll(entries []*entry, enc encoding.Encoding) []string {
	names := make([]string, len(entries))
	decoder := enc.NewDecoder()
	for i, e := range entries {
		name, err := decoder.String(e.name)
		if err != nil || strings.ContainsRune(name, utf8.RuneError) {
			return nil
		}
		names[i] = name
	}
	return names
}

// mentions counts the distinct non-ASCII file and folder names that text holds.
func mentions(text string, paths []string) int {
	count, checked := 0, map[string]bool{}
	for _, name := range paths {
		for segment := range strings.SplitSeq(filetree.Slashed(name), "/") {
			if ascii := utf8.RuneCountInString(segment) == len(segment); ascii || checked[segment] {
				continue
			}
			if checked[segment] = true; len(checked) > maxMentionChecks {
				return count
			}
			if strings.Contains(text, segment) {
				count++
			}
		}
	}
	return count
}
