package porchclient

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
)

// sharedStore is a store as one upgrade sees it, among other upgrades and after its own earlier runs.
type sharedStore struct {
	*Store
	// yieldTo names the upgrades whose packages this upgrade must leave alone.
	yieldTo    []string
	failures   *failureMemory
	retryAfter time.Duration
}

func (s *sharedStore) List(ctx context.Context) ([]update.Entry, error) {
	entries, err := s.Store.List(ctx)
	claimed := map[packageKey]string{}
	for _, entry := range entries {
		if entry.Upgrade != nil && slices.Contains(s.yieldTo, entry.Upgrade.Name) {
			claimed[packageKey{entry.Repository, entry.Package}] = bulk.Kind + "/" + entry.Upgrade.Name
		}
	}
	for i, entry := range entries {
		if entry.Owner == "" {
			entries[i].Owner = claimed[packageKey{entry.Repository, entry.Package}]
		}
	}
	return entries, err
}

// Write skips an operation that Porch recently refused. Creating and deleting its draft are
// changes, which would wake a controller in an endless loop.
func (s *sharedStore) Write(ctx context.Context, ops []update.Operation) ([]update.WriteResult, error) {
	results := make([]update.WriteResult, len(ops))
	var toSend []update.Operation
	var indexes []int
	for i, op := range ops {
		if results[i].Err = s.failures.lookup(op); results[i].Err == nil {
			toSend, indexes = append(toSend, op), append(indexes, i)
		}
	}
	written, err := s.Store.Write(ctx, toSend)
	for i, result := range written {
		results[indexes[i]] = result
		if s.retryAfter > 0 && isPermanentFailure(result.Err) {
			s.failures.remember(toSend[i], result.Err, s.retryAfter)
		}
	}
	return results, err
}

// isPermanentFailure reports whether Porch would refuse the same content again.
func isPermanentFailure(err error) bool {
	return isMergeFailure(err) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, regraft.ErrTooLarge)
}

type failureMemory struct {
	mu       sync.Mutex
	failures map[failureKey]failure
}

type failureKey struct{ name, token, digest string }

type failure struct {
	err   error
	until time.Time
}

func failureKeyOf(op update.Operation) failureKey {
	return failureKey{nameOf(op.Revision), op.Revision.Token, op.Content.Digest()}
}

func (m *failureMemory) lookup(op update.Operation) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.failures[failureKeyOf(op)]; time.Now().Before(known.until) {
		return known.err
	}
	return nil
}

func (m *failureMemory) remember(op update.Operation, err error, duration time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(m.failures, func(_ failureKey, known failure) bool { return now.After(known.until) })
	if m.failures == nil {
		m.failures = map[failureKey]failure{}
	}
	m.failures[failureKeyOf(op)] = failure{err, now.Add(duration)}
}
