package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/lru"
	"github.com/regraft/regraft/internal/readhint"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// Store is an [update.Store] in one git repository, laid out as Porch does it: a draft is the
// branch drafts/PACKAGE/WORKSPACE, a proposal is proposed/PACKAGE/WORKSPACE, and a published
// revision is the tag PACKAGE/vN on the main branch.
//
// Do not write to a repository that a running Porch manages, which may reuse a number that it has
// not seen yet. Use Porch's API then.
type Store struct {
	storeRepo
	name string

	commits     *lru.Cache[gitdb.Hash, annotatedCommit]
	directories *lru.Cache[directoryKey, *directory]
	// kptfiles holds, by the file's hash, packages that have only a Kptfile, and have decoded it.
	kptfiles *lru.Cache[gitdb.Hash, *regraft.Package]

	notAtomic atomic.Bool
}

// cacheBytesPerRevision is how a store's caches grow with its list, once that is too long for their usual size.
const cacheBytesPerRevision = 4 << 10

var _ update.Store = (*Store)(nil)

// NewStore returns the store in a repository, which must exist but may be empty. It reads nothing
// until it is used. Its revisions have as Repository the last part of repo, without ".git".
func NewStore(repo string, options ...Option) *Store {
	shared := newStoreRepo(repo, options)
	location := strings.TrimSuffix(strings.TrimRight(filepath.ToSlash(shared.publicURL), "/"), ".git")
	return &Store{
		storeRepo:   shared,
		name:        path.Base(strings.ReplaceAll(location, ":", "/")),
		commits:     lru.New[gitdb.Hash, annotatedCommit](64 << 20),
		directories: lru.New[directoryKey, *directory](64 << 20),
		kptfiles:    lru.New[gitdb.Hash, *regraft.Package](16 << 20),
	}
}

// Capabilities says that the store keeps everything.
func (s *Store) Capabilities() update.Capabilities {
	return update.Capabilities{Drafts: true, History: true, DraftHistory: true, ExactBytes: true, Tasks: true}
}

// List returns the revisions in order of package, with the labels and lock of their Kptfiles.
// One whose Kptfile cannot be parsed is listed without those.
func (s *Store) List(ctx context.Context) ([]update.Entry, error) {
	repo, err := s.openListed(ctx)
	if err != nil {
		return nil, inRepository(s.url, err)
	}
	v := &snapshot{repo, s}
	revisions, faults := v.allRevisions(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	byPackage := map[string][]*revision{}
	for _, r := range revisions {
		byPackage[r.pkg] = append(byPackage[r.pkg], r)
	}
	entries := make([]update.Entry, 0, len(revisions))
	for _, r := range revisions {
		if err := v.findParentNumber(r, r.commit, byPackage[r.pkg]); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", r.ref(), err))
		} else if entry, err := s.entry(r); err != nil {
			faults = append(faults, err)
		} else if !r.isLeftover(byPackage[r.pkg]) {
			entries = append(entries, entry)
		}
	}
	if len(faults) > 0 {
		return entries, inRepository(s.url, fmt.Errorf("%w: %d of its revisions cannot be read, such as %w", update.ErrPartial, len(faults), faults[0]))
	}
	return entries, nil
}

// allRevisions reads the revisions of each commit together, since a commit's root tree can be large. It takes the
// commits in the order of their pack, in which each root tree tends to be a delta of the one before.
func (v *snapshot) allRevisions(ctx context.Context) ([]*revision, []error) {
	states := v.states("")
	// Reads and writes come back to what is listed here, and may add as much again.
	v.store.directories.Grow(len(states) * cacheBytesPerRevision)
	v.store.commits.Grow(len(states) * cacheBytesPerRevision)
	offsets := map[gitdb.Hash]int64{}
	for _, s := range states {
		offsets[s.commit] = v.db.Offset(s.commit)
	}
	slices.SortStableFunc(states, func(a, b state) int {
		if a.commit == b.commit {
			return 0
		}
		return cmp.Or(cmp.Compare(offsets[a.commit], offsets[b.commit]), bytes.Compare(a.commit[:], b.commit[:]))
	})
	revisions, faults := make([]*revision, len(states)), make([]error, len(states))
	var done sync.WaitGroup
	share := len(states)/runtime.GOMAXPROCS(0) + 1
	for first := 0; first < len(states); first += share {
		done.Go(func() {
			for i := first; i < min(first+share, len(states)) && ctx.Err() == nil; i++ {
				if found, err := v.revision(states[i]); err != nil {
					faults[i] = err
				} else {
					revisions[i] = found
				}
			}
		})
	}
	done.Wait()
	revisions = slices.DeleteFunc(revisions, func(r *revision) bool { return r == nil })
	slices.SortFunc(revisions, func(a, b *revision) int {
		return cmp.Or(strings.Compare(a.pkg, b.pkg), a.number()-b.number(), strings.Compare(a.last, b.last), cmp.Compare(a.lifecycle, b.lifecycle))
	})
	return revisions, slices.DeleteFunc(faults, func(err error) bool { return err == nil })
}

// Read returns a revision in the state that info.Token names. For one that Porch wrote, the tasks
// are those of its commit annotations.
func (s *Store) Read(ctx context.Context, info regraft.RevisionInfo) (update.Revision, error) {
	read, err := s.read(ctx, info)
	if err != nil {
		return update.Revision{}, inRepository(s.url, aboutRevision(info, err))
	}
	return read, nil
}

func (s *Store) read(ctx context.Context, info regraft.RevisionInfo) (update.Revision, error) {
	repo, err := s.open(ctx)
	if err != nil {
		return update.Revision{}, err
	}
	v := &snapshot{repo, s}
	wanted, ok := parseToken(info.Token)
	if !ok || wanted.pkg != info.Package {
		return update.Revision{}, errNoSuchState
	}
	r, err := v.revision(wanted)
	if errors.Is(err, gitdb.ErrNoObject) {
		if err = v.refresh(ctx); err == nil && v.db.Has(wanted.commit) {
			r, err = v.revision(wanted)
		}
	}
	if err != nil {
		return update.Revision{}, err
	}
	if r == nil || r.workspace != info.Workspace {
		return update.Revision{}, errNoSuchState
	}
	content, err := v.readPackage(ctx, r.Hash)
	if err != nil {
		return update.Revision{}, err
	}
	// An edit that keeps a package's Kptfile also keeps what was decoded of it.
	if alone, cached := s.kptfiles.Get(r.kptfile); cached {
		if content, err = alone.Edit(maps.Collect(content.All())); err != nil {
			return update.Revision{}, err
		}
	}
	r.parentNumber = info.Parent
	read := update.Revision{RevisionInfo: s.info(r), Content: content}
	if readhint.WantsTasks(ctx, content) {
		read.Tasks, err = v.taskList(r)
	}
	return read, err
}

// Settings returns the folder .regraft as the main branch has it, with paths from the repository's
// root. No draft can change it. The package is empty if there is no such folder.
func (s *Store) Settings(ctx context.Context) (*regraft.Package, error) {
	return s.readSettings(ctx)
}

func aboutRevision(info regraft.RevisionInfo, err error) error {
	if info.Workspace == "" {
		return fmt.Errorf("package %q: %w", info.Package, err)
	}
	return fmt.Errorf("package %q, workspace %q: %w", info.Package, info.Workspace, err)
}
