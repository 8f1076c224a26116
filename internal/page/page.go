// Package page cuts lists into pages, and makes the tokens that lead from one
// page to the next.
package page

import (
	"fmt"
	"sort"

	"github.com/skillreg/skillreg/internal/skill"
)

// The sizes of a page, unless a list has its own.
const (
	DefaultSize = 50
	MaxSize     = 1000
)

// Request asks for part of a list. The zero Request is the start.
type Request struct {
	Size  int
	Token string
}

// Listing is one page of a list. Next is empty on the last.
type Listing[T any] struct {
	Items []T
	Next  string
}

// Size returns how many items to give for a requested size: usual if none was
// asked for, and never more than limit.
func Size(requested, usual, limit int) (int, error) {
	switch {
	case requested < 0:
		return 0, skill.Errorf(skill.ErrInvalid, "pageSize %d is negative", requested)
	case requested == 0:
		return usual, nil
	}
	return min(requested, limit), nil
}

// List describes a list that can be read in order of a key.
type List[T any] struct {
	// Identity holds whatever selects the list's items. A token made for one
	// identity is refused for another.
	Identity []any
	// Fetch returns the limit items that follow a key, or fewer at the list's end.
	Fetch func(after Cursor, limit int) ([]T, error)
	Key   func(T) Cursor
	// Keep, if set, filters what Fetch returns.
	Keep func(T) bool
}

// Page fetches until it has a full page and knows whether another follows, so
// a page's length says nothing of what was filtered out.
func (l List[T]) Page(tokens *Tokens, req Request) (Listing[T], error) {
	size, err := Size(req.Size, DefaultSize, MaxSize)
	if err != nil {
		return Listing[T]{}, err
	}
	identity := fmt.Sprintln(l.Identity...)
	after, err := tokens.Open(req.Token, identity)
	if err != nil {
		return Listing[T]{}, err
	}
	var items []T
	for limit := size + 1; ; limit = MaxSize {
		batch, err := l.Fetch(after, limit)
		if err != nil {
			return Listing[T]{}, err
		}
		for _, item := range batch {
			after = l.Key(item)
			if l.Keep != nil && !l.Keep(item) {
				continue
			}
			if len(items) == size {
				return Listing[T]{Items: items, Next: tokens.Seal(l.Key(items[size-1]), identity)}, nil
			}
			items = append(items, item)
		}
		if len(batch) < limit {
			return Listing[T]{Items: items}, nil
		}
	}
}

// Sorted describes a list that is already in memory, in order of name.
func Sorted[T any](identity string, items []T, name func(T) string) List[T] {
	return List[T]{
		Identity: []any{identity},
		Fetch: func(after Cursor, limit int) ([]T, error) {
			rest := items[sort.Search(len(items), func(i int) bool { return name(items[i]) > after.Name }):]
			return rest[:min(limit, len(rest))], nil
		},
		Key: func(item T) Cursor { return Cursor{Name: name(item)} },
	}
}
