package registry

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"sort"

	"github.com/skillreg/skillreg/internal/skill"
)

const (
	defaultPageSize = 50
	maxPageSize     = 1000
)

// Page asks for part of a list. The zero Page is the start.
type Page struct {
	Size  int
	Token string
}

// Listing is one page of a list. Next is empty on the last.
type Listing[T any] struct {
	Items []T
	Next  string
}

// size returns how many items to give: a request for too many is cut down.
func (p Page) size(usual, limit int) (int, error) {
	switch {
	case p.Size < 0:
		return 0, skill.Errorf(skill.ErrInvalid, "pageSize %d is negative", p.Size)
	case p.Size == 0:
		return usual, nil
	}
	return min(p.Size, limit), nil
}

// cursor is the key of the last item of a page.
type cursor struct {
	Name string `json:"n,omitempty"`
	ID   int64  `json:"i,omitempty"`
}

// Page tokens are encrypted rather than signed, because row IDs would tell a
// reader how much the private namespaces hold.
func newPageCipher(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// sealPage returns a token for the page after a cursor. It is good only for the
// list that identity describes.
func (r *Registry) sealPage(after cursor, identity string) string {
	plain, _ := json.Marshal(after) // A cursor always marshals.
	return base64.RawURLEncoding.EncodeToString(r.pages.Seal(nil, nil, plain, []byte(identity)))
}

func (r *Registry) openPage(token, identity string) (after cursor, err error) {
	if token == "" {
		return cursor{}, nil
	}
	sealed, err := base64.RawURLEncoding.DecodeString(token)
	if err == nil {
		sealed, err = r.pages.Open(nil, nil, sealed, []byte(identity))
	}
	if err != nil || json.Unmarshal(sealed, &after) != nil {
		return cursor{}, skill.Errorf(skill.ErrInvalid,
			"pageToken was not given out for this request; keep the other parameters as they were, or start again")
	}
	return after, nil
}

// pager describes a list in key order.
type pager[T any] struct {
	// identity holds whatever selects the list's items.
	identity []any
	fetch    func(after cursor, limit int) ([]T, error)
	key      func(T) cursor
	// keep, if set, filters what fetch returns.
	keep func(T) bool
}

// page fetches until it has a full page and knows whether another follows, so
// a page's length says nothing of what was filtered out.
func (p pager[T]) page(r *Registry, page Page) (Listing[T], error) {
	size, err := page.size(defaultPageSize, maxPageSize)
	if err != nil {
		return Listing[T]{}, err
	}
	identity := fmt.Sprintln(p.identity...)
	after, err := r.openPage(page.Token, identity)
	if err != nil {
		return Listing[T]{}, err
	}
	var items []T
	for limit := size + 1; ; limit = maxPageSize {
		batch, err := p.fetch(after, limit)
		if err != nil {
			return Listing[T]{}, err
		}
		for _, item := range batch {
			after = p.key(item)
			if p.keep != nil && !p.keep(item) {
				continue
			}
			if len(items) == size {
				return Listing[T]{Items: items, Next: r.sealPage(p.key(items[size-1]), identity)}, nil
			}
			items = append(items, item)
		}
		if len(batch) < limit {
			return Listing[T]{Items: items}, nil
		}
	}
}

// sortedPager pages through items in memory, which are in order of name.
func sortedPager[T any](identity string, items []T, name func(T) string) pager[T] {
	return pager[T]{
		identity: []any{identity},
		fetch: func(after cursor, limit int) ([]T, error) {
			rest := items[sort.Search(len(items), func(i int) bool { return name(items[i]) > after.Name }):]
			return rest[:min(limit, len(rest))], nil
		},
		key: func(item T) cursor { return cursor{Name: name(item)} },
	}
}
