package tokenizer

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"
)

// charsMap is SentencePiece's compiled normalisation table: a double-array
// trie over bytes, whose leaves point at NUL-terminated replacements.
type charsMap struct {
	trie         []uint32
	replacements string
}

func parseCharsMap(blob []byte) (charsMap, error) {
	if len(blob) < 4 || int(binary.LittleEndian.Uint32(blob)) > len(blob)-4 {
		return charsMap{}, errors.New("its precompiled_charsmap is cut short")
	}
	size, blob := int(binary.LittleEndian.Uint32(blob)), blob[4:]
	m := charsMap{trie: make([]uint32, size/4), replacements: string(blob[size:])}
	for i := range m.trie {
		m.trie[i] = binary.LittleEndian.Uint32(blob[4*i:])
	}
	return m, nil
}

func (m charsMap) normalize(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		replacement, size := m.longestMatch(text)
		if size == 0 {
			_, size = utf8.DecodeRuneInString(text)
			replacement = text[:size]
		}
		out.WriteString(replacement)
		text = text[size:]
	}
	return out.String()
}

func (m charsMap) longestMatch(text string) (replacement string, size int) {
	const (
		isLeaf     = 1 << 31
		hasLeaf    = 1 << 8
		wideOffset = 1 << 9
	)
	unit := func(at uint32) uint32 {
		if int(at) >= len(m.trie) {
			return isLeaf // matches no byte
		}
		return m.trie[at]
	}
	offset := func(u uint32) uint32 { return u >> 10 << (u & wideOffset >> 6) }

	at := offset(unit(0))
	for i := 0; i < len(text) && text[i] != 0; i++ {
		at ^= uint32(text[i])
		u := unit(at)
		if u&(isLeaf|0xFF) != uint32(text[i]) {
			break
		}
		at ^= offset(u)
		if start := int(unit(at) &^ isLeaf); u&hasLeaf != 0 && start < len(m.replacements) {
			replacement, _, _ = strings.Cut(m.replacements[start:], "\x00")
			size = i + 1
		}
	}
	return replacement, size
}
