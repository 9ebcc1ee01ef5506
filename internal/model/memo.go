package model

import "sync"

// memo computes the value of each key once. It is safe for concurrent use.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]*memoized[V]
}

type memoized[V any] struct {
	once  sync.Once
	value V
}

func (m *memo[K, V]) get(key K, compute func() V) V {
	m.mu.Lock()
	slot := m.values[key]
	if slot == nil {
		if m.values == nil {
			m.values = map[K]*memoized[V]{}
		}
		slot = &memoized[V]{}
		m.values[key] = slot
	}
	m.mu.Unlock()
	slot.once.Do(func() { slot.value = compute() })
	return slot.value
}
