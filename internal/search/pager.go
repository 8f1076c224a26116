package search

import "slices"

// pager fills a page from the tiers in turn.
type pager struct {
	Page
	request *Request
	query   *query
	ranked  map[int64]bool
	// sources are the namespaces in which each digest was first met.
	sources map[string]int64
	// passed counts the hits so far, those of earlier pages included.
	passed  int
	ceiling float64
}

// leastOffered is how many skills a first page offers, counting the nearest.
const leastOffered = 5

// take reports whether the page is complete.
func (p *pager) take(candidates []*candidate) bool {
	r := p.request
	p.Unembedded = p.Unembedded || r.Vectors != nil && slices.ContainsFunc(candidates, func(c *candidate) bool { return !c.hasVector })
	for _, c := range candidates {
		p.ranked[c.ID] = true
		p.ceiling = min(p.ceiling, c.score)
		if p.ceiling < r.MinScore {
			if !p.wantsNearest() {
				return true
			}
			if !p.repeatedCopy(c) && !r.Local[c.Name] {
				p.Nearest = append(p.Nearest, p.hit(c))
			}
			continue
		}
		if p.repeatedCopy(c) {
			continue
		}
		onPage := p.passed >= r.Offset && len(p.Hits) < r.Limit
		if r.Local[c.Name] {
			if onPage && !slices.Contains(p.Shadowed, c.Name) {
				p.Shadowed = append(p.Shadowed, c.Name)
			}
			continue
		}
		if len(p.Hits) == r.Limit {
			p.More = true
			return true
		}
		p.passed++
		if onPage {
			p.Hits = append(p.Hits, p.hit(c))
		}
	}
	return p.ceiling < r.MinScore && !p.wantsNearest()
}

func (p *pager) wantsNearest() bool {
	return p.request.Offset == 0 && len(p.Hits)+len(p.Nearest) < min(leastOffered, p.request.Limit)
}

func (p *pager) hit(c *candidate) Hit {
	hit := Hit{Document: c.document(), Score: p.ceiling}
	if p.request.Explain {
		hit.Signals = c.explain(p.query)
	}
	return hit
}

// repeatedCopy reports whether a better hit from another namespace has the same
// files. A copy under the same name gets this far only if an example of its own found it.
func (p *pager) repeatedCopy(c *candidate) bool {
	source, met := p.sources[c.Digest]
	if !met && c.Digest != "" {
		p.sources[c.Digest] = c.NamespaceID
	}
	return met && source != c.NamespaceID
}
