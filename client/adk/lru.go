package adk

import (
	"container/list"
	"maps"
	"slices"
	"sync"
)

// lru is a map that forgets its least recently used entries once their costs
// add up to more than limit. The newest entry always stays.
type lru[K comparable, V any] struct {
	limit int

	mu      sync.Mutex
	cost    int
	order   list.List
	entries map[K]*list.Element
}

type lruEntry[K comparable, V any] struct {
	key   K
	value V
	cost  int
}

func newLRU[K comparable, V any](limit int) *lru[K, V] {
	return &lru[K, V]{limit: limit, entries: map[K]*list.Element{}}
}

func (c *lru[K, V]) get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, ok := c.entries[key]
	if !ok {
		return value, false
	}
	c.order.MoveToFront(element)
	return c.entry(element).value, true
}

func (c *lru[K, V]) put(key K, value V, cost int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, ok := c.entries[key]; ok {
		c.remove(old)
	}
	c.entries[key] = c.order.PushFront(lruEntry[K, V]{key, value, cost})
	c.cost += cost
	for c.cost > c.limit && c.order.Len() > 1 {
		c.remove(c.order.Back())
	}
}

func (c *lru[K, V]) keys() []K {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.entries))
}

func (c *lru[K, V]) forget(match func(K) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, element := range c.entries {
		if match(key) {
			c.remove(element)
		}
	}
}

func (c *lru[K, V]) remove(element *list.Element) {
	entry := c.entry(element)
	c.order.Remove(element)
	delete(c.entries, entry.key)
	c.cost -= entry.cost
}

func (c *lru[K, V]) entry(element *list.Element) lruEntry[K, V] {
	entry, _ := element.Value.(lruEntry[K, V])
	return entry
}
