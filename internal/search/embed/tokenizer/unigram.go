package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// wordStart is SentencePiece's stand-in for the space before a word.
	wordStart = "▁"
	// unknownPenalty puts an unknown character below the rarest piece.
	unknownPenalty = 10
)

// unigram splits each word into the pieces whose scores sum highest.
type unigram struct {
	pieces       map[string]piece
	longestPiece int // in bytes
	unknown      piece
	chars        charsMap
}

type piece struct {
	id    int64
	score float64
}

func newUnigram(def *definition) (*unigram, error) {
	u := &unigram{unknown: piece{id: def.Model.UnknownID}}
	pre := def.PreTokenizer
	isMetaspace := func(s step) bool { return s.Type == "Metaspace" }
	if def.Model.ByteFallback || (!isMetaspace(pre) && !slices.ContainsFunc(pre.PreTokenizers, isMetaspace)) {
		return nil, errors.New("only Unigram with Metaspace and without byte fallback is supported")
	}
	for _, n := range append(def.Normalizer.Normalizers, def.Normalizer) {
		switch n.Type {
		case "Precompiled":
			var err error
			if u.chars, err = parseCharsMap(n.CharsMap); err != nil {
				return nil, err
			}
		case "Sequence", "Strip", "Replace":
			// Converted SentencePiece models use these to tidy spaces, as split does anyway.
		default:
			return nil, fmt.Errorf("the normalizer %q is not supported before Unigram", n.Type)
		}
	}

	var vocab [][2]any
	if err := json.Unmarshal(def.Model.Vocab, &vocab); err != nil {
		return nil, err
	}
	u.pieces = make(map[string]piece, len(vocab))
	for id, entry := range vocab {
		text, isText := entry[0].(string)
		score, isScore := entry[1].(float64)
		if !isText || !isScore {
			return nil, fmt.Errorf("vocabulary entry %d is not a piece and a score", id)
		}
		u.pieces[text] = piece{int64(id), score}
		u.longestPiece = max(u.longestPiece, len(text))
		u.unknown.score = min(u.unknown.score, score-unknownPenalty)
	}
	for _, special := range def.AddedTokens {
		delete(u.pieces, special.Content)
	}
	return u, nil
}

func (u *unigram) split(ids []int64, text string, limit int) []int64 {
	text = strings.ReplaceAll(u.chars.normalize(text), wordStart, " ")
	for word := range strings.FieldsSeq(text) {
		if len(ids) >= limit {
			break
		}
		// Chinese has no spaces, so one word can be the whole of a long text.
		word = word[:min(len(word), limit*u.longestPiece)]
		ids = u.appendWord(ids, wordStart+strings.ToValidUTF8(word, ""))
	}
	return ids
}

// appendWord is the Viterbi algorithm.
func (u *unigram) appendWord(ids []int64, word string) []int64 {
	// best[i] is the best split of word[:i]: its total score and its last piece.
	type ending struct {
		piece
		from    int
		reached bool
	}
	best := make([]ending, len(word)+1)
	for from, r := range word {
		for to := from + 1; to <= min(len(word), from+u.longestPiece); to++ {
			if to < len(word) && !utf8.RuneStart(word[to]) {
				continue
			}
			p, known := u.pieces[word[from:to]]
			if !known {
				if to != from+utf8.RuneLen(r) {
					continue
				}
				p = u.unknown
			}
			if p.score += best[from].score; !best[to].reached || p.score > best[to].score {
				best[to] = ending{p, from, true}
			}
		}
	}
	before := len(ids)
	for at := len(word); at > 0; at = best[at].from {
		// A run of unknown characters is one token.
		if id := best[at].id; id != u.unknown.id || len(ids) == before || ids[len(ids)-1] != id {
			ids = append(ids, id)
		}
	}
	slices.Reverse(ids[before:])
	return ids
}
