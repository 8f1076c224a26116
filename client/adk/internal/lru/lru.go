// Package lru has a map of bounded size that is safe for concurrent use.
package lru

import (
	"container/list"
	"maps"
	"slices"
	"sync"
)

// Map forgets its least recently used entries once their costs
// add up to more than limit. The newest entry always stays.
type Map[K comparable, V any] struct {
	limit int

	mu      sync.Mutex
	cost    int
	order   list.List
	entries map[K]*list.Element
}

type item[K comparable, V any] struct {
	key   K
	value V
	cost  int
}

// New returns an empty map.
func New[K comparable, V any](limit int) *Map[K, V] {
	return &Map[K, V]{limit: limit, entries: map[K]*list.Element{}}
}

// Get returns the value of a key, and marks it as just used.
func (c *Map[K, V]) Get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, ok := c.entries[key]
	if !ok {
		return value, false
	}
	c.order.MoveToFront(element)
	return c.entry(element).value, true
}

// Put adds or replaces the value of a key.
func (c *Map[K, V]) Put(key K, value V, cost int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, ok := c.entries[key]; ok {
		c.remove(old)
	}
	c.entries[key] = c.order.PushFront(item[K, V]{key, value, cost})
	c.cost += cost
	for c.cost > c.limit && c.order.Len() > 1 {
		c.remove(c.order.Back())
	}
}

// Keys returns the keys in no order.
func (c *Map[K, V]) Keys() []K {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.entries))
}

// Forget removes the entries whose keys match.
func (c *Map[K, V]) Forget(match func(K) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, element := range c.entries {
		if match(key) {
			c.remove(element)
		}
	}
}

func (c *Map[K, V]) remove(element *list.Element) {
	entry := c.entry(element)
	c.order.Remove(element)
	delete(c.entries, entry.key)
	c.cost -= entry.cost
}

func (c *Map[K, V]) entry(element *list.Element) item[K, V] {
	entry, _ := element.Value.(item[K, V])
	return entry
}
