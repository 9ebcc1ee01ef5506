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
	// yieldTo names the upgrades whose packages are theirs.
	yieldTo    []string
	refusals   *refusalMemory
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

// Write spares Porch a draft that it would only refuse again. Making and deleting one are
// changes, and would wake a controller without end.
func (s *sharedStore) Write(ctx context.Context, ops []update.Operation) ([]update.WriteResult, error) {
	results := make([]update.WriteResult, len(ops))
	var due []update.Operation
	var places []int
	for i, op := range ops {
		if results[i].Err = s.refusals.recall(op); results[i].Err == nil {
			due, places = append(due, op), append(places, i)
		}
	}
	written, err := s.Store.Write(ctx, due)
	for i, result := range written {
		results[places[i]] = result
		if s.retryAfter > 0 && isRefusal(result.Err) {
			s.refusals.remember(due[i], result.Err, s.retryAfter)
		}
	}
	return results, err
}

// isRefusal reports whether Porch would turn the same content down again.
func isRefusal(err error) bool {
	return isMergeFailure(err) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, regraft.ErrTooLarge)
}

type refusalMemory struct {
	mu       sync.Mutex
	refusals map[refusalKey]refusal
}

type refusalKey struct{ name, token, digest string }

type refusal struct {
	err   error
	until time.Time
}

func refusalOf(op update.Operation) refusalKey {
	return refusalKey{nameOf(op.Revision), op.Revision.Token, op.Content.Digest()}
}

func (m *refusalMemory) recall(op update.Operation) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.refusals[refusalOf(op)]; time.Now().Before(known.until) {
		return known.err
	}
	return nil
}

func (m *refusalMemory) remember(op update.Operation, err error, duration time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(m.refusals, func(_ refusalKey, known refusal) bool { return now.After(known.until) })
	if m.refusals == nil {
		m.refusals = map[refusalKey]refusal{}
	}
	m.refusals[refusalOf(op)] = refusal{err, now.Add(duration)}
}
