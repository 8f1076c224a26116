// Package cache keeps values in memory, up to a total size.
package cache

import "sync"

// Cache makes room by dropping values at random. Where a long list is read from end to end and does
// not fit, dropping the oldest would lose each value just before it was needed. It is safe for
// concurrent use.
type Cache[K comparable, V any] struct {
	size func(V) int

	mu     sync.Mutex
	values map[K]V
	room   int
}

// New returns a cache whose values' sizes add up to at most limit, unless one alone is larger.
func New[K comparable, V any](limit int, size func(V) int) *Cache[K, V] {
	return &Cache[K, V]{size: size, values: map[K]V{}, room: limit}
}

// Get returns a key's value, if the cache has one.
func (c *Cache[K, V]) Get(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, found = c.values[key]
	return value, found
}

// Add gives a key a value, unless it has one.
func (c *Cache[K, V]) Add(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, found := c.values[key]; found {
		return
	}
	c.room -= c.size(value)
	for other, old := range c.values { // A map's order is random.
		if c.room >= 0 {
			break
		}
		c.room += c.size(old)
		delete(c.values, other)
	}
	c.values[key] = value
}

// GetOrRead returns a key's value, which it reads and adds if the cache has none.
func (c *Cache[K, V]) GetOrRead(key K, read func() (V, error)) (V, error) {
	if value, found := c.Get(key); found {
		return value, nil
	}
	value, err := read()
	if err == nil {
		c.Add(key, value)
	}
	return value, err
}
