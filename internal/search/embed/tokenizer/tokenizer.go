// Package tokenizer reads the two kinds of Hugging Face tokenizer.json that
// small embedding models use: BERT's WordPiece and SentencePiece's Unigram.
//
// It departs from Hugging Face's default in one way. Text that spells a special
// token, such as "[SEP]", stays ordinary text.
//
// Start at [Load].
package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	first, last int64 // the special tokens around every text
	// split appends the text's tokens to ids, and may stop once there are limit.
	split func(ids []int64, text string, limit int) []int64
}

// definition is the part of tokenizer.json that we read.
type definition struct {
	Normalizer    step `json:"normalizer"`
	PreTokenizer  step `json:"pre_tokenizer"`
	PostProcessor struct {
		Single []struct {
			SpecialToken struct{ ID string }
		} `json:"single"`
		CLS []any `json:"cls"`
		SEP []any `json:"sep"`
	} `json:"post_processor"`
	AddedTokens []struct {
		ID      int64
		Content string
	} `json:"added_tokens"`
	Model struct {
		Type         string          `json:"type"`
		Vocab        json.RawMessage `json:"vocab"`
		UnknownToken string          `json:"unk_token"`
		UnknownID    int64           `json:"unk_id"`
		Continuation string          `json:"continuing_subword_prefix"`
		MaxWordRunes int             `json:"max_input_chars_per_word"`
		ByteFallback bool            `json:"byte_fallback"`
	} `json:"model"`
}

// step is a normalizer or a pre-tokenizer.
type step struct {
	Type          string `json:"type"`
	Normalizers   []step `json:"normalizers"`
	PreTokenizers []step `json:"pretokenizers"`
	Lowercase     bool   `json:"lowercase"`
	StripAccents  *bool  `json:"strip_accents"`
	SplitChinese  bool   `json:"handle_chinese_chars"`
	CharsMap      []byte `json:"precompiled_charsmap"`
}

// Load reads a tokenizer.json.
func Load(path string) (*Tokenizer, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("tokenizer %s: %w", path, err)
	}
	return t, nil
}

func parse(text []byte) (*Tokenizer, error) {
	var def definition
	if err := json.Unmarshal(text, &def); err != nil {
		return nil, err
	}
	t := &Tokenizer{}
	switch def.Model.Type {
	case "WordPiece":
		model, err := newWordPiece(&def)
		if err != nil {
			return nil, err
		}
		t.split = model.split
	case "Unigram":
		model, err := newUnigram(&def)
		if err != nil {
			return nil, err
		}
		t.split = model.split
	default:
		return nil, fmt.Errorf("its type is %q; only WordPiece and Unigram are supported", def.Model.Type)
	}

	var first, last any
	switch post := def.PostProcessor; {
	case len(post.Single) == 3:
		first, last = post.Single[0].SpecialToken.ID, post.Single[2].SpecialToken.ID
	case len(post.CLS) > 0 && len(post.SEP) > 0:
		first, last = post.CLS[0], post.SEP[0]
	}
	t.first, t.last = def.addedToken(first), def.addedToken(last)
	if t.first < 0 || t.last < 0 {
		return nil, errors.New("it does not put one special token before and one after a text")
	}
	return t, nil
}

func (d *definition) addedToken(content any) int64 {
	for _, token := range d.AddedTokens {
		if content == token.Content {
			return token.ID
		}
	}
	return -1
}

// Encode returns the text's token IDs between the two special tokens, cut so
// that there are at most limit in all.
func (t *Tokenizer) Encode(text string, limit int) []int64 {
	room := max(limit-1, 1)
	ids := append(make([]int64, 0, min(room, len(text)/3)+4), t.first)
	ids = t.split(ids, text, room)
	return append(ids[:min(len(ids), room)], t.last)
}
