package search

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hbollon/go-edlib"

	"github.com/skillreg/skillreg/internal/skill"
)

const (
	// Shorter queries than these would match names by chance.
	minPrefix, minTypo = 3, 4
	// maxNamed bounds the skills that a query can bring in by name alone.
	maxNamed = 8
	// nearlyNamed is the likeness of a name with one typo.
	nearlyNamed = 0.9
	// mentioned is the likeness of a name among other words. Such a query may be about that
	// skill rather than a request for it.
	mentioned = 0.3
)

// letterSet has a bit for each letter of a name. Comparing two rules out nearly
// every name without reading it.
type letterSet uint32

func lettersOf(name string) (set letterSet) {
	for _, r := range name {
		set |= 1 << (r % 32)
	}
	return set
}

func (s letterSet) differences(other letterSet) int { return bits.OnesCount32(uint32(s ^ other)) }

// nameSketch is enough of a name to tell that most queries are nothing like it.
type nameSketch struct {
	letterSet
	runes uint16
	first byte
}

// sketchOf returns a name's sketch. also adds the letters of another spelling.
func sketchOf(name string, also letterSet) (s nameSketch) {
	s.letterSet, s.runes = lettersOf(name)|also, uint16(min(utf8.RuneCountInString(name), math.MaxUint16))
	if name != "" {
		s.first = name[0]
	}
	return s
}

// mayResemble is true of every query that has any [likeness] to the name.
func (name nameSketch) mayResemble(query nameSketch) bool {
	within := query.letterSet&^name.letterSet == 0
	return name.runes-query.runes+1 <= 2 && (within || name.differences(query.letterSet) <= 2) || name.first == query.first && within
}

// likeness is 1 for the name itself, less for the name with one typo or for a
// prefix of it, and 0 for anything else.
func likeness(query, name string) float64 {
	q, n := utf8.RuneCountInString(query), utf8.RuneCountInString(name)
	switch {
	case query == name:
		return 1
	case max(q, n) >= minTypo && q >= n-1 && q <= n+1 && edlib.OSADamerauLevenshteinDistance(query, name) == 1:
		return nearlyNamed
	case len(query) >= minPrefix && strings.HasPrefix(name, query):
		return nearlyNamed * float64(q) / float64(n)
	}
	return 0
}

// likeness returns how like the skill's name a query is, taking the name as stored or as
// [spokenName] gives it.
func (e *entry) likeness(query string) float64 {
	if query == e.Name {
		return 1
	}
	return likeness(query, e.spoken)
}

// mentionsIn returns what the start of text may be calling a skill by name: each word
// that has a hyphen or is written as code, and the few words before or after "skill".
func mentionsIn(text string) map[string]bool {
	const longestName, opening = 4, 16
	mentions, words := map[string]bool{}, strings.Fields(strings.ToLower(text))
	words = words[:min(len(words), opening)] // Pasted material is full of hyphens.
	for i, word := range words {
		if strings.ContainsAny(word, "-_") || strings.ContainsAny(word[:1], "`/$") {
			mentions[skill.Tidy(word)] = true
		}
		for n := 1; n <= longestName && strings.HasPrefix(word, "skill"); n++ {
			mentions[skill.Tidy(strings.Join(words[max(0, i-n):i], " "))] = true
			mentions[skill.Tidy(strings.Join(words[i+1:min(len(words), i+1+n)], " "))] = true
		}
	}
	return mentions
}

// named returns the skills whose names are most like the query, and those that it mentions.
func (v *view) named(q *query) []*entry {
	best, asked := leaders{view: v, limit: maxNamed}, sketchOf(q.name, 0)
	for _, s := range v.segments {
		exact := s.byName[q.name]
		if exact != nil && v.admits(exact) {
			best.offer(exact, 1)
		}
		for slot, sketch := range s.letters {
			if q.name == "" {
				break
			}
			if !sketch.mayResemble(asked) || s.entries[slot] == nil || s.entries[slot] == exact {
				continue
			}
			e := s.entries[slot]
			if like := e.likeness(q.name); like > 0 && v.admits(e) {
				best.offer(e, float32(like))
			}
		}
		for name := range q.mentions {
			if e := s.byName[name]; e != nil && v.admits(e) {
				best.offer(e, mentioned)
			}
		}
	}
	return best.entries()
}

// NearestNames returns up to limit names that someone who asked for name, and
// missed, may have meant. The likeliest comes first.
func (ix *Index) NearestNames(f Filter, name string, limit int) []string {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	v := ix.view(f)
	name = skill.Tidy(name)
	words := strings.Split(name, "-")
	// Edit distance is costly, so it is computed only for the names with the most similar
	// letters.
	spelt, letters := leaders{view: v, limit: 200}, lettersOf(name)
	for _, s := range v.segments {
		for slot, e := range s.entries {
			if e == nil {
				continue
			}
			score := float32(32-letters.differences(s.letters[slot].letterSet)) + 32*sharedWords(words, e.Name)
			if spelt.wants(score) && v.admits(e) {
				spelt.offer(e, score)
			}
		}
	}
	closeness := map[string]float32{}
	var names []string
	for _, e := range spelt.entries() {
		longer := max(utf8.RuneCountInString(name), utf8.RuneCountInString(e.Name))
		spelling := 1 - float32(edlib.OSADamerauLevenshteinDistance(name, e.Name))/float32(longer)
		shared := sharedWords(words, e.Name)
		if _, repeated := closeness[e.Name]; !repeated && (spelling >= 0.6 || shared >= 0.5 || likeness(name, e.Name) > 0) {
			closeness[e.Name] = spelling + shared/4
			names = append(names, e.Name)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(closeness[b], closeness[a]) })
	return names[:min(limit, len(names))]
}

// sharedWords returns the share of words that name has.
func sharedWords(words []string, name string) float32 {
	shared := 0
	for word := range strings.SplitSeq(name, "-") {
		if slices.Contains(words, word) {
			shared++
		}
	}
	return float32(min(shared, len(words))) / float32(len(words))
}
