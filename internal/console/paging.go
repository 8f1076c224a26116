package console

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/page"
)

// The registry's page tokens lead only forward. So a URL has its page's number in "p", and in
// repeated "page" parameters the numbers and tokens of some earlier pages: the last ten, every
// tenth of the last hundred, and so on. Any other page is reached by reading forward from the
// nearest of those, through at most maxWalk pages.
const maxWalk = 100

// pager says where a page of a list is, and links to others. An empty link does not apply.
type pager struct {
	Number                int
	First, Previous, Next string
}

// waypoint is a page whose token is known.
type waypoint struct {
	number int
	token  string
}

// trail returns the URL's waypoints, the last of which is the one to read.
func (r *request) trail() []waypoint {
	trail := []waypoint{{number: 1}}
	for _, text := range r.http.URL.Query()["page"] {
		digits, token, _ := strings.Cut(text, ".")
		number, err := strconv.Atoi(digits)
		if err != nil {
			token = text // For the registry to refuse.
		}
		trail = append(trail, waypoint{number, token})
	}
	return trail
}

func (r *request) listPage(size int) page.Request {
	trail := r.trail()
	return page.Request{Size: size, Token: trail[len(trail)-1].token}
}

// toPage returns this page's parameters, changed to lead to another of its list.
func (r *request) toPage(number int, trail []waypoint) url.Values {
	query := r.http.URL.Query()
	query.Del("page")
	if query.Del("p"); number > 1 {
		query.Set("p", strconv.Itoa(number))
	}
	for _, w := range trail {
		reach := 10
		for n := w.number - 1; n > 0 && n%10 == 0 && reach <= number; n /= 10 {
			reach *= 10
		}
		if 1 < w.number && w.number <= number && number-w.number < reach {
			query.Add("page", strconv.Itoa(w.number)+"."+w.token)
		}
	}
	return query
}

// pager returns the links for a list, given the token of the page after the one just read.
func (r *request) pager(path, next string) pager {
	trail := r.trail()
	p := pager{Number: trail[len(trail)-1].number}
	link := func(number int) string { return strings.TrimSuffix(path+"?"+r.toPage(number, trail).Encode(), "?") }
	if p.Number > 2 {
		p.First = link(1)
	}
	if p.Number > 1 {
		p.Previous = link(p.Number - 1)
	}
	if next == "" {
		return p
	}
	trail = append(trail, waypoint{p.Number + 1, next})
	p.Next = link(p.Number + 1)
	if wanted, _ := strconv.Atoi(r.Query("p")); wanted > p.Number && !r.fetched() { // One that is no number is this page.
		query := r.toPage(p.Number+1, trail)
		query.Set("p", r.Query("p"))
		r.http, r.walking = withQuery(r.http, query), true
	}
	return p
}

func withQuery(req *http.Request, query url.Values) *http.Request {
	req = req.Clone(req.Context())
	req.URL.RawQuery = query.Encode()
	return req
}

// walk runs a page's handler, and runs it again for each page of its list until it reaches the
// one that was asked for.
func (r *request) walk(h handler) error {
	for range maxWalk {
		r.walking = false
		if err := h(r); err != nil || !r.walking {
			return err
		}
	}
	return fault.Errorf(fault.ErrInvalid,
		"that page is over %d pages from the nearest that this address knows; narrow the list instead", maxWalk)
}

// Stay returns a link to path with all of this page's parameters.
func (r *request) Stay(path string) string {
	return strings.TrimSuffix(path+"?"+r.http.URL.RawQuery, "?")
}

// With returns a link to the first page at path, with this page's parameters
// but for the given names and values. An empty value removes a parameter.
func (r *request) With(path string, changes ...string) string {
	query := r.http.URL.Query()
	query.Del("page")
	query.Del("p")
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
