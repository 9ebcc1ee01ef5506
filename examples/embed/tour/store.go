package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// memoryStore is an [update.Store] of the simplest kind: each package has one revision, and there are no drafts.
type memoryStore struct {
	mu       sync.Mutex
	packages map[string]storedPackage
}

type storedPackage struct {
	entry   update.Entry
	content *regraft.Package
}

func newMemoryStore() *memoryStore { return &memoryStore{packages: map[string]storedPackage{}} }

func (s *memoryStore) Capabilities() update.Capabilities {
	return update.Capabilities{ExactBytes: true}
}

func (s *memoryStore) List(ctx context.Context) ([]update.Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var entries []update.Entry
	for _, stored := range s.packages {
		entries = append(entries, stored.entry)
	}
	return entries, ctx.Err()
}

func (s *memoryStore) Read(_ context.Context, info regraft.RevisionInfo) (update.Revision, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored, err := s.findUnchanged(info)
	return update.Revision{RevisionInfo: stored.entry.RevisionInfo, Content: stored.content}, err
}

func (s *memoryStore) Write(ctx context.Context, ops []update.Operation) ([]update.WriteResult, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	results := make([]update.WriteResult, len(ops))
	for i, op := range ops {
		results[i].Entry, results[i].Err = s.replace(op)
	}
	return results, nil
}

// Add puts a new package into the store.
func (s *memoryStore) Add(name string, content *regraft.Package) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.put(name, content, nil)
	return err
}

func (s *memoryStore) replace(op update.Operation) (update.Entry, error) {
	if op.Action != update.Replace {
		return update.Entry{}, fmt.Errorf("%w: this store has no drafts", errors.ErrUnsupported)
	}
	stored, err := s.findUnchanged(op.Revision)
	if err != nil {
		return update.Entry{}, err
	}
	return s.put(op.Revision.Package, op.Content, cmp.Or(op.Upgrade, stored.entry.Upgrade))
}

func (s *memoryStore) findUnchanged(info regraft.RevisionInfo) (storedPackage, error) {
	stored, exists := s.packages[info.Package]
	if !exists || stored.entry.Token != info.Token {
		return storedPackage{}, fmt.Errorf("%s: %w", info.Package, update.ErrStale)
	}
	return stored, nil
}

func (s *memoryStore) put(name string, content *regraft.Package, record *update.UpgradeRecord) (update.Entry, error) {
	kptfile, err := content.Kptfile()
	if err != nil {
		return update.Entry{}, err
	}
	entry := update.Entry{Upgrade: record, RevisionInfo: regraft.RevisionInfo{
		Package: name, Number: 1, Lifecycle: regraft.Published,
		Labels: kptfile.Labels, Lock: kptfile.Lock, Token: rand.Text(),
	}}
	s.packages[name] = storedPackage{entry, content}
	return entry, nil
}
