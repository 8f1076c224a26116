package tokenizer

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// wordPiece normalises, splits and looks up in one pass, so that it reads no
// more of a long text than it needs.
type wordPiece struct {
	starts, continuations map[string]int32
	unknown               int64
	maxWordRunes          int

	lowercase, stripAccents, splitChinese bool
}

func newWordPiece(def *definition) (*wordPiece, error) {
	n := def.Normalizer
	if n.Type != "BertNormalizer" || def.PreTokenizer.Type != "BertPreTokenizer" {
		return nil, fmt.Errorf("WordPiece after %q and %q is not supported", n.Type, def.PreTokenizer.Type)
	}
	w := &wordPiece{
		continuations: map[string]int32{},
		maxWordRunes:  def.Model.MaxWordRunes,
		lowercase:     n.Lowercase,
		stripAccents:  n.Lowercase,
		splitChinese:  n.SplitChinese,
	}
	if n.StripAccents != nil {
		w.stripAccents = *n.StripAccents
	}
	if err := json.Unmarshal(def.Model.Vocab, &w.starts); err != nil {
		return nil, err
	}
	for piece, id := range w.starts {
		if rest, ok := strings.CutPrefix(piece, def.Model.Continuation); ok {
			w.continuations[rest] = id
		}
	}
	unknown, ok := w.starts[def.Model.UnknownToken]
	if !ok {
		return nil, fmt.Errorf("the vocabulary lacks %q", def.Model.UnknownToken)
	}
	w.unknown = int64(unknown)
	return w, nil
}

func (w *wordPiece) split(ids []int64, text string, limit int) []int64 {
	word := make([]byte, 0, 64)
	endWord := func() {
		ids, word = w.appendWord(ids, word), word[:0]
	}
	add := func(r rune) {
		if w.lowercase {
			r = unicode.ToLower(r)
		}
		alone := isPunctuation(r) || (w.splitChinese && isChinese(r))
		if alone {
			endWord()
		}
		word = utf8.AppendRune(word, r)
		if alone {
			endWord()
		}
	}
	for _, r := range text {
		switch {
		case len(ids) >= limit:
			return ids
		case isDropped(r):
		case unicode.IsSpace(r):
			endWord()
		case r < utf8.RuneSelf || !w.stripAccents:
			add(r)
		default:
			for _, part := range norm.NFD.String(string(r)) {
				if !unicode.Is(unicode.Mn, part) {
					add(part)
				}
			}
		}
	}
	endWord()
	return ids
}

// appendWord takes the longest known piece again and again. A word with any
// unknown part is one unknown token.
func (w *wordPiece) appendWord(ids []int64, word []byte) []int64 {
	if len(word) > w.maxWordRunes && utf8.RuneCount(word) > w.maxWordRunes {
		return append(ids, w.unknown)
	}
	before := len(ids)
	for pieces := w.starts; len(word) > 0; pieces = w.continuations {
		end := len(word)
		for ; end > 0; end-- {
			if id, ok := pieces[string(word[:end])]; ok {
				ids = append(ids, int64(id))
				break
			}
		}
		if end == 0 {
			return append(ids[:before], w.unknown)
		}
		word = word[end:]
	}
	return ids
}

func isDropped(r rune) bool {
	if r < utf8.RuneSelf {
		return r == 0x7f || (r < ' ' && r != '\t' && r != '\n' && r != '\r')
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co)
}

// isPunctuation counts ASCII symbols such as $ and +, which Unicode does not.
func isPunctuation(r rune) bool {
	return unicode.IsPunct(r) || (r < utf8.RuneSelf && unicode.IsSymbol(r))
}

// isChinese uses the blocks that Hugging Face does, which are not quite unicode.Han.
func isChinese(r rune) bool { return r >= 0x3400 && unicode.Is(chinese, r) }

var chinese = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4DBF, Stride: 1},
		{Lo: 0x4E00, Hi: 0x9FFF, Stride: 1},
		{Lo: 0xF900, Hi: 0xFAFF, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1},
		{Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1},
		{Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}
