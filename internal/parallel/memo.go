package parallel

import "sync"

// Memo computes the value of each key once. It is safe for concurrent use.
type Memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]*memoized[V]
}

type memoized[V any] struct {
	once  sync.Once
	value V
}

// Get returns the value of a key, and computes it on the first call.
func (m *Memo[K, V]) Get(key K, compute func() V) V {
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
