package console

import (
	"slices"

	"github.com/skillreg/skillreg/internal/page"
)

// The registry's page tokens lead only forward, so a URL carries those of the
// last few pages, as repeated "page" parameters, to offer a way back.
const maxTrail = 10

// pager holds the links to other pages of a list; an empty one does not apply.
type pager struct{ First, Previous, Next string }

func (r *request) listPage(size int) page.Request {
	page := page.Request{Size: size}
	if trail := r.http.URL.Query()["page"]; len(trail) > 0 {
		page.Token = trail[len(trail)-1]
	}
	return page
}

func (r *request) pager(path, next string) (p pager) {
	query := r.http.URL.Query()
	trail := query["page"]
	link := func(trail []string) string {
		query["page"] = trail
		return path + "?" + query.Encode()
	}
	switch {
	case len(trail) == 1 && len(query["skipped"]) == 0:
		p.Previous = link(nil)
	case len(trail) > 1:
		p.Previous = link(trail[:len(trail)-1])
		fallthrough
	case len(trail) == 1:
		p.First = r.With(path)
	}
	if next != "" {
		if len(trail) >= maxTrail {
			trail = trail[len(trail)-maxTrail+1:]
			query.Set("skipped", "1")
		}
		p.Next = link(append(slices.Clone(trail), next))
	}
	return p
}

// With returns a link to the first page at path, with this page's parameters
// but for the given names and values. An empty value removes a parameter.
func (r *request) With(path string, changes ...string) string {
	query := r.http.URL.Query()
	query.Del("page")
	query.Del("skipped")
	for pair := range slices.Chunk(changes, 2) {
		query.Set(pair[0], pair[1])
	}
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}
