// Package page cuts lists into pages, and makes the tokens that lead from one page to the
// next. Start at [List.Page].
package page

import (
	"fmt"
	"sort"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

// The sizes of a page, unless a list has its own.
const (
	DefaultSize = 50
	MaxSize     = 1000
	// MaxBytes ends a page early, with the item that brings it to this size.
	MaxBytes = 2 << 20
	// sizedBatch is the most items to fetch at once if they can be large. The
	// database sends a whole batch even if the page has room for few.
	sizedBatch = 128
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
		return 0, fault.Errorf(fault.ErrInvalid, "pageSize %d is negative", requested)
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
	// Size, if set, returns an item's size in bytes. Fetch may then also stop
	// once its items' sizes add up to [MaxBytes].
	Size func(T) int
}

// SizeOf adds up the sizes of items.
func (l List[T]) SizeOf(items []T) (bytes int) {
	if l.Size != nil {
		for _, item := range items {
			bytes += l.Size(item)
		}
	}
	return bytes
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
	bytes, most := 0, MaxSize+1
	if l.Size != nil {
		most = sizedBatch
	}
	for limit := min(size+1, most); ; limit = most {
		batch, err := l.Fetch(after, limit)
		if err != nil {
			return Listing[T]{}, err
		}
		for i, item := range batch {
			after = l.Key(item)
			if l.Keep != nil && !l.Keep(item) {
				continue
			}
			if len(items) == size || bytes >= MaxBytes {
				return Listing[T]{Items: items, Next: tokens.Seal(l.Key(items[len(items)-1]), identity)}, nil
			}
			items, bytes = append(items, item), bytes+l.SizeOf(batch[i:i+1])
		}
		if len(batch) < limit && l.SizeOf(batch) < MaxBytes {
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
