package porchclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/update"
)

// concurrentRepositories is how many repositories are written to at once.
const concurrentRepositories = 4

// Store is an [update.Store] for the repositories of one namespace. It keeps drafts and history,
// but neither exact bytes nor task lists.
//
// A new draft is made by Porch's upgrade task, so that its lineage is right, and then gets the
// given files. Until those are stored and checked, the draft has a readiness gate that nothing
// meets and List leaves it out; after a crash, the same Create finishes it.
type Store struct {
	client        *Client
	source        *Source
	repositories  []string
	variantDrafts bool

	// engine judges whether conflicts are still open.
	engine *update.Engine
	// porchStrategy, if set, makes Create keep what Porch's upgrade task made with that strategy.
	porchStrategy string
}

var _ update.Store = (*Store)(nil)

// StoreOption changes how a [Store] works.
type StoreOption func(*Store)

// InRepositories limits a store to some of the namespace's repositories.
func InRepositories(names ...string) StoreOption {
	return func(s *Store) { s.repositories = slices.Compact(slices.Sorted(slices.Values(names))) }
}

// WithVariantDrafts lets a store write to the upgrade draft that a PackageVariant's controller has
// made. Such a package is listed with no owner and without that draft, and Create replaces the
// draft's files, keeping the variant's functions, package context and injected configuration.
func WithVariantDrafts() StoreOption {
	return func(s *Store) { s.variantDrafts = true }
}

// NewStore returns a store that works through the source's client.
func NewStore(source *Source, opts ...StoreOption) *Store {
	store := &Store{client: source.client, source: source, engine: update.New(source)}
	for _, opt := range opts {
		opt(store)
	}
	return store
}

// Capabilities declares drafts and history.
func (s *Store) Capabilities() update.Capabilities {
	return update.Capabilities{Drafts: true, History: true}
}

// List returns the numbered revisions and the drafts. Their labels are the Kptfile's and, above
// those, the object's. Each revision of a package that a controller manages has that Owner.
func (s *Store) List(ctx context.Context) ([]update.Entry, error) {
	listed, partial := s.listRevisions(ctx)
	if partial != nil && !errors.Is(partial, update.ErrPartial) {
		return nil, partial
	}
	owners, err := s.client.variantOwners(ctx)
	if err != nil {
		return nil, err
	}
	packages := map[packageKey]history{}
	var order []packageKey
	for _, rev := range listed {
		key := packageKey{rev.Repository, rev.Package}
		if packages[key] == nil {
			order = append(order, key)
		}
		packages[key] = append(packages[key], rev)
	}
	entries := make([]update.Entry, 0, len(listed))
	for _, key := range order {
		entries = append(entries, s.entries(packages[key], owners[key])...)
	}
	return entries, partial
}

func (s *Store) listRevisions(ctx context.Context) ([]*Revision, error) {
	if len(s.repositories) == 0 {
		return s.client.List(ctx, Filter{})
	}
	var all []*Revision
	var faults []error
	for _, repository := range s.repositories {
		listed, err := s.client.List(ctx, Filter{Repository: repository})
		if err != nil && !errors.Is(err, update.ErrPartial) {
			return nil, err
		}
		all, faults = append(all, listed...), append(faults, err)
	}
	return all, errors.Join(faults...)
}

// entries lists one package. owner is the PackageVariant that names the package, or empty.
func (s *Store) entries(revisions history, owner string) []update.Entry {
	if owner == "" {
		owner = revisions.owner()
	}
	var unclaimed *Revision
	if draft := revisions.variantDraft(); draft != nil && s.variantDrafts {
		owner = ""
		if !draft.hasNotes() {
			unclaimed = draft
		}
	}
	var entries []update.Entry
	for _, rev := range revisions {
		if rev.Number >= 0 && rev != unclaimed && !rev.isUnfinished() {
			entry := newEntry(rev)
			entry.Owner = owner
			entries = append(entries, entry)
		}
	}
	return entries
}

func newEntry(rev *Revision) update.Entry {
	entry := update.Entry{RevisionInfo: rev.RevisionInfo, Upgrade: rev.record()}
	labels := map[string]string{}
	maps.Copy(labels, rev.read.Spec.Kptfile.Labels)
	maps.Copy(labels, rev.Labels)
	delete(labels, porchapi.LatestLabel)
	if entry.Labels, entry.Owner = nil, ""; len(labels) > 0 {
		entry.Labels = labels
	}
	return entry
}

// Read returns a revision's files, without the notes that the store keeps in its Kptfile.
func (s *Store) Read(ctx context.Context, info regraft.RevisionInfo) (update.Revision, error) {
	res, err := s.readAt(ctx, info)
	if err != nil {
		return update.Revision{}, err
	}
	content, err := withoutInternalNotes(res.Content)
	return update.Revision{RevisionInfo: info, Content: content}, err
}

func (s *Store) readAt(ctx context.Context, info regraft.RevisionInfo) (*Resources, error) {
	res, err := s.client.ReadResources(ctx, nameOf(info))
	if err == nil && res.Token != info.Token {
		return nil, fmt.Errorf("%s has %w", res.Name, update.ErrStale)
	}
	return res, err
}

func nameOf(info regraft.RevisionInfo) string {
	return porchapi.RevisionName(info.Repository, info.Package, info.Workspace)
}

// Write performs each operation with a fixed number of requests. A Move to Proposed or Published
// fails with [ErrNotReady] while a readiness gate is unmet. Content that Porch would corrupt fails
// with [errors.ErrUnsupported]; what it merely cannot keep, such as a file's mode, is warned of.
func (s *Store) Write(ctx context.Context, ops []update.Operation) ([]update.WriteResult, error) {
	ctx = batch.Begin(ctx)
	results := make([]update.WriteResult, len(ops))
	taken := map[packageKey]bool{}
	byRepository := map[string][]int{}
	for i, op := range ops {
		key := packageKey{op.Revision.Repository, op.Revision.Package}
		if taken[key] {
			results[i].Err = fmt.Errorf("%w: %s has two operations in one write", ErrInvalid, key.pkg)
			continue
		}
		taken[key], byRepository[key.repository] = true, append(byRepository[key.repository], i)
	}
	var group errgroup.Group
	group.SetLimit(concurrentRepositories)
	for _, indexes := range byRepository {
		group.Go(func() error {
			for _, i := range indexes {
				result, err := s.performLocked(ctx, ops[i])
				if err != nil {
					result = update.WriteResult{Err: err}
				}
				results[i] = result
			}
			return nil
		})
	}
	_ = group.Wait() // Each error is in its result.
	return results, ctx.Err()
}

// performLocked waits for the client's other operations on the repository. Writes that overlap there
// leave Porch's cache behind git, and it then refuses those revisions until its next sync.
func (s *Store) performLocked(ctx context.Context, op update.Operation) (update.WriteResult, error) {
	stored, _ := s.client.writeLocks.LoadOrStore(op.Revision.Repository, semaphore.NewWeighted(1))
	writeLock := stored.(*semaphore.Weighted)
	if err := writeLock.Acquire(ctx, 1); err != nil {
		return update.WriteResult{}, err
	}
	defer writeLock.Release(1)
	return s.perform(ctx, op)
}

func (s *Store) perform(ctx context.Context, op update.Operation) (update.WriteResult, error) {
	if op.Action == update.Create {
		return s.create(ctx, op)
	}
	revisions, err := s.history(ctx, op.Revision)
	if err != nil {
		return update.WriteResult{}, err
	}
	rev := revisions.inWorkspace(op.Revision.Workspace)
	if rev == nil || rev.Token != op.Revision.Token || rev.Lifecycle != op.Revision.Lifecycle {
		return update.WriteResult{}, fmt.Errorf("%s has %w", nameOf(op.Revision), update.ErrStale)
	}
	switch op.Action {
	case update.Replace:
		return s.replace(ctx, op, rev)
	case update.Move:
		return s.move(ctx, op, rev, revisions)
	case update.Delete:
		return update.WriteResult{}, s.client.Delete(ctx, rev)
	}
	return update.WriteResult{}, fmt.Errorf("%w: action %q", errors.ErrUnsupported, op.Action)
}

// history lists one package as it is now.
func (s *Store) history(ctx context.Context, info regraft.RevisionInfo) (history, error) {
	if err := (Draft{Repository: info.Repository, Package: info.Package, Workspace: info.Workspace}).validate(); err != nil {
		return nil, err
	}
	if len(s.repositories) > 0 && !slices.Contains(s.repositories, info.Repository) {
		return nil, fmt.Errorf("%w: the store is limited to the repositories %v", ErrInvalid, s.repositories)
	}
	filter := Filter{Repository: info.Repository, Package: info.Package}
	listed, err := s.client.listOnce(ctx, filter)
	if err == nil && len(listed) == 0 {
		listed, err = s.client.listChecked(ctx, filter)
	}
	return slices.DeleteFunc(listed, (*Revision).isPlaceholder), err
}
