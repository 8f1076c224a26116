package cache

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	core "github.com/skillreg/skillreg/internal/skill"
)

// Copies yields the revisions that bare names in the client's namespace last gave a caller.
// Those that share most words with the query come first.
func (c *Cache) Copies(who Caller, query string) iter.Seq[*Revision] {
	links, wanted, shared := c.links(who), words(query), map[link]int{}
	for _, l := range links {
		for word := range words(l.name() + " " + l.Description) {
			if wanted[word] {
				shared[l]++
			}
		}
	}
	slices.SortFunc(links, func(a, b link) int { return cmp.Or(shared[b]-shared[a], strings.Compare(a.name(), b.name())) })
	return func(yield func(*Revision) bool) {
		for _, l := range links {
			if rev, _ := c.Get(who, l.Pin); rev != nil && !yield(rev) {
				return
			}
		}
	}
}

// links returns where the bare names in the client's namespace last led a caller.
func (c *Cache) links(who Caller) []link {
	var links []link
	for _, s := range c.slots() {
		if !strings.HasPrefix(string(s), who.id) || s.numbered() {
			continue
		}
		c.mu.Lock()
		found := c.entry(who, s).link
		c.mu.Unlock()
		if s == who.slot(Address{Ref: found.name()}) {
			links = append(links, found)
		}
	}
	return links
}

func words(text string) map[string]bool {
	found := map[string]bool{}
	for word := range strings.SplitSeq(core.Tidy(text), "-") {
		found[word] = true
	}
	return found
}
