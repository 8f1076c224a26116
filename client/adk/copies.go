package adk

import (
	"cmp"
	"context"
	"slices"
	"strings"

	core "github.com/skillreg/skillreg/internal/skill"
)

// maxCopiesListed bounds the copies that a model is told of during an outage.
const maxCopiesListed = 20

// copies returns the caller's copies that a model could load by name during an outage. Those that
// share most words with the query come first.
func (c *catalog) copies(ctx context.Context, query string) []*revision {
	who, err := c.remote.caller(ctx)
	if err != nil {
		return nil
	}
	links, wanted, shared := c.remote.cache.links(who), words(query), map[link]int{}
	for _, l := range links {
		for word := range words(l.name() + " " + l.Description) {
			if wanted[word] {
				shared[l]++
			}
		}
	}
	slices.SortFunc(links, func(a, b link) int { return cmp.Or(shared[b]-shared[a], strings.Compare(a.name(), b.name())) })
	var found []*revision
	for _, l := range links {
		rev, _ := c.remote.cache.get(who, l.Pin)
		if rev == nil || c.local[l.name()] != nil || core.Frontmatter(rev.GetFrontmatter().AsMap()).Manual() {
			continue
		}
		if found = append(found, rev); len(found) == maxCopiesListed {
			break
		}
	}
	return found
}

func words(text string) map[string]bool {
	found := map[string]bool{}
	for word := range strings.SplitSeq(core.Tidy(text), "-") {
		found[word] = true
	}
	return found
}
