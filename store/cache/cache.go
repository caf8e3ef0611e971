// Package cache bounds a least-recently-used cache by bytes instead of entries.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryOverhead is what the list element and the map slot of an entry take.
const entryOverhead = 128

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries *simplelru.LRU[K, V]
	weigh   func(V) int
	room    int
}

// New returns a cache whose values weigh at most budget bytes together.
func New[K comparable, V any](budget int, weigh func(V) int) *Cache[K, V] {
	c := &Cache[K, V]{weigh: weigh, room: budget}
	// NewLRU fails only for a size below one.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, v V) { c.room += weigh(v) + entryOverhead })
	return c
}

// Get returns the value under key and marks it as used.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Get(key)
}

// Put stores value under key, and evicts what no longer fits.
func (c *Cache[K, V]) Put(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, value)
	c.room -= c.weigh(value) + entryOverhead
	for c.room < 0 {
		c.entries.RemoveOldest()
	}
}

// Swap replaces the value under key with what change makes of it, and returns
// the old one. It does nothing if there is none.
func (c *Cache[K, V]) Swap(key K, change func(V) V) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old, ok := c.entries.Peek(key)
	if ok {
		changed := change(old)
		c.entries.Add(key, changed)
		c.room += c.weigh(old) - c.weigh(changed)
	}
	return old, ok
}

// Remove drops the value under key, if there is one.
func (c *Cache[K, V]) Remove(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}

// Clear drops every value.
func (c *Cache[K, V]) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Purge()
}
