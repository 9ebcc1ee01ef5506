package localdir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/upgraderecord"
	"github.com/regraft/regraft/update"
)

// Store is an [update.Store] of the packages below a directory, such as the checkout of a monorepo.
//
// Each directory with a Kptfile is a package, subpackages included in it, and has one revision,
// which counts as published. There are no drafts and no history: a write changes the files, and
// review and undoing are the job of version control. Hidden directories are not searched.
type Store struct {
	dir string
	options
}

var _ update.Store = (*Store)(nil)

// NewStore returns the store below dir. It reads nothing until it is used.
func NewStore(dir string, opts ...Option) *Store {
	return &Store{dir: dir, options: newOptions(opts)}
}

// Capabilities says that the store keeps exact bytes, and nothing else.
func (s *Store) Capabilities() update.Capabilities { return update.Capabilities{ExactBytes: true} }

// List returns the packages in order of path. A package that cannot be read makes the list partial.
func (s *Store) List(ctx context.Context) ([]update.Entry, error) {
	paths, faults, err := s.findPackages(ctx)
	if err != nil {
		return nil, err
	}
	entries, unread := make([]update.Entry, len(paths)), make([]error, len(paths))
	parallel.WithIO(len(paths), func(i int) { entries[i], _, unread[i] = s.load(ctx, paths[i]) })
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry update.Entry) bool { return entry.Package == "" })
	if err := errors.Join(append(faults, unread...)...); err != nil {
		return entries, fmt.Errorf("%w: %w", update.ErrPartial, err)
	}
	return entries, nil
}

// findPackages returns the paths of the packages, and a fault for each directory that it cannot search.
func (s *Store) findPackages(ctx context.Context) (paths []string, faults []error, err error) {
	var search func(dir string) error
	search = func(dir string) error {
		entries, err := os.ReadDir(filepath.Join(s.dir, filepath.FromSlash(dir)))
		if err != nil {
			return err
		}
		if dir != "" && slices.ContainsFunc(entries, marksPackage) {
			paths = append(paths, dir)
			return nil
		}
		for _, entry := range entries {
			if isSearched(entry) && ctx.Err() == nil {
				if err := search(path.Join(dir, entry.Name())); err != nil {
					faults = append(faults, err)
				}
			}
		}
		return nil
	}
	if err := search(""); err != nil {
		return nil, nil, fmt.Errorf("%w; name the directory that holds the packages", err)
	}
	return paths, faults, nil
}

// Read returns a package without the annotation that holds its upgrade record.
func (s *Store) Read(ctx context.Context, info regraft.RevisionInfo) (update.Revision, error) {
	entry, content, err := s.loadUnchanged(ctx, info)
	if err == nil && entry.Upgrade != nil {
		content, err = upgraderecord.Remove(content)
	}
	if err != nil {
		return update.Revision{}, err
	}
	return update.Revision{RevisionInfo: entry.RevisionInfo, Content: content}, nil
}

// Write replaces packages, each as [Write] does.
func (s *Store) Write(ctx context.Context, ops []update.Operation) ([]update.WriteResult, error) {
	if s.readOnly {
		return nil, fmt.Errorf("write %s: %w", s.dir, errReadOnly)
	}
	results := make([]update.WriteResult, len(ops))
	parallel.WithIO(len(ops), func(i int) { results[i].Entry, results[i].Err = s.replace(ctx, ops[i]) })
	return results, ctx.Err()
}

func (s *Store) replace(ctx context.Context, op update.Operation) (update.Entry, error) {
	if op.Action != update.Replace {
		return update.Entry{}, fmt.Errorf("%w: a directory has no drafts, so it cannot %s one", errors.ErrUnsupported, op.Action)
	}
	current, before, err := s.loadUnchanged(ctx, op.Revision)
	if errors.Is(err, regraft.ErrNotFound) {
		err = fmt.Errorf("%w: %w", update.ErrStale, err)
	}
	if err != nil {
		return update.Entry{}, err
	}
	if op.Upgrade == nil {
		op.Upgrade = current.Upgrade
	}
	after, err := upgraderecord.Add(op.Content, op.Upgrade)
	if err != nil {
		return update.Entry{}, err
	}
	entry, err := newEntry(current.Package, after)
	if err == nil {
		err = writeDir(ctx, filepath.Join(s.dir, filepath.FromSlash(current.Package)), before, after, s.options)
	}
	if err != nil {
		return update.Entry{}, err
	}
	return entry, nil
}

func (s *Store) loadUnchanged(ctx context.Context, info regraft.RevisionInfo) (update.Entry, *regraft.Package, error) {
	if _, err := regraft.FromMap(map[string]string{info.Package: ""}); err != nil {
		return update.Entry{}, nil, err
	}
	for dir := range parents(info.Package + "/") {
		// A symlink could lead out of the store, and List does not follow one either.
		if found, err := os.Lstat(filepath.Join(s.dir, filepath.FromSlash(dir))); isAbsent(err) || err == nil && !found.IsDir() {
			return update.Entry{}, nil, fmt.Errorf("the package %s is %w in %s", info.Package, regraft.ErrNotFound, s.dir)
		}
	}
	entry, content, err := s.load(ctx, info.Package)
	if err == nil && entry.Token != info.Token {
		err = fmt.Errorf("%s: %w", info.Package, update.ErrStale)
	}
	return entry, content, err
}

func (s *Store) load(ctx context.Context, pkg string) (entry update.Entry, content *regraft.Package, err error) {
	dir, interrupted := filepath.Join(s.dir, filepath.FromSlash(pkg)), false
	if s.readOnly {
		content, interrupted, err = Peek(ctx, dir)
	} else {
		content, err = Load(ctx, dir)
	}
	if interrupted && err == nil {
		err = fmt.Errorf("%s: its last write was interrupted; the next run that may write puts that right", dir)
	}
	if err != nil {
		return update.Entry{}, nil, err
	}
	entry, err = newEntry(pkg, content)
	return entry, content, err
}

func newEntry(pkg string, content *regraft.Package) (update.Entry, error) {
	kptfile, err := content.Kptfile()
	if err != nil {
		return update.Entry{}, fmt.Errorf("%s: %w", pkg, err)
	}
	entry := update.Entry{RevisionInfo: regraft.RevisionInfo{
		Package: pkg, Number: 1, Lifecycle: regraft.Published, Labels: kptfile.Labels, Lock: kptfile.Lock, Token: content.Digest(),
	}}
	if entry.Upgrade, err = upgraderecord.Parse(pkg, kptfile.Annotations[upgraderecord.Annotation]); err != nil {
		return update.Entry{}, err
	}
	return entry, nil
}
