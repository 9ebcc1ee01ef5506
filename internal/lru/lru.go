// Package lru is a cache of bounded size that is safe for concurrent use.
package lru

import (
	"sync"

	"github.com/golang/groupcache/lru"
)

// overhead is roughly what an entry costs besides its value.
const overhead = 128

// Cache drops the values that were used longest ago once it holds too many bytes.
// It always keeps the newest, whatever its size.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries lru.Cache
	// size is the bound, and free what is left of it.
	size, free int
}

type entry[V any] struct {
	value V
	size  int
}

// New returns a cache of the given number of bytes.
func New[K comparable, V any](bytes int) *Cache[K, V] {
	c := &Cache[K, V]{size: bytes, free: bytes}
	c.entries.OnEvicted = func(_ lru.Key, dropped any) { c.free += dropped.(entry[V]).size }
	return c
}

// Grow raises the bound to bytes, if it is lower. A cache that is gone through again and again has to hold all that
// one pass needs, or it has dropped each value just before its next use.
func (c *Cache[K, V]) Grow(bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if bytes > c.size {
		c.size, c.free = bytes, c.free+bytes-c.size
	}
}

// Get returns the value of key, and whether there is one.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, ok := c.entries.Get(key)
	kept, _ := found.(entry[V])
	return kept.value, ok
}

// Add keeps a value that takes size bytes.
func (c *Cache[K, V]) Add(key K, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, entry[V]{value, size + overhead})
	c.free -= size + overhead
	for c.free < 0 && c.entries.Len() > 1 {
		c.entries.RemoveOldest()
	}
}
