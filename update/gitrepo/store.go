package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/lru"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// settingsDir is where a repository keeps what holds for all its packages.
const settingsDir = ".regraft"

// Store is an [update.Store] in one git repository, laid out as Porch does it: a draft is the
// branch drafts/PACKAGE/WORKSPACE, a proposal is proposed/PACKAGE/WORKSPACE, and a published
// revision is the tag PACKAGE/vN on the main branch.
//
// Do not write to a repository that a running Porch manages, which may reuse a number that it has
// not seen yet. Use Porch's API then.
type Store struct {
	client    *client
	url       string
	publicURL string
	name      string

	commits     *lru.Cache[gitdb.Hash, annotatedCommit]
	directories *lru.Cache[directoryKey, *directory]

	// writing is held for a write, so that those of one process do not race each other.
	writing   chan struct{}
	notAtomic atomic.Bool
}

var _ update.Store = (*Store)(nil)

// NewStore returns the store in a repository, which must exist but may be empty. It reads nothing
// until it is used. Its revisions have as Repository the last part of repo, without ".git".
func NewStore(repo string, options ...Option) *Store {
	if _, isLocal := localPath(repo); isLocal && repo != "" && !strings.HasPrefix(repo, "file://") {
		if absolute, err := filepath.Abs(repo); err == nil {
			repo = absolute
		}
	}
	publicURL := redact.URL(repo)
	location := strings.TrimSuffix(strings.TrimRight(filepath.ToSlash(publicURL), "/"), ".git")
	return &Store{
		client:      newClient(options),
		url:         repo,
		publicURL:   publicURL,
		name:        path.Base(strings.ReplaceAll(location, ":", "/")),
		commits:     lru.New[gitdb.Hash, annotatedCommit](64 << 20),
		directories: lru.New[directoryKey, *directory](64 << 20),
		writing:     make(chan struct{}, 1),
	}
}

// Capabilities says that the store keeps everything.
func (s *Store) Capabilities() update.Capabilities {
	return update.Capabilities{Drafts: true, History: true, DraftHistory: true, ExactBytes: true, Tasks: true}
}

// open returns a snapshot that has no listing yet.
func (s *Store) open(ctx context.Context) (*snapshot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	repo, err := s.client.open(ctx, s.url)
	if err != nil {
		return nil, err
	}
	return &snapshot{store: s, repo: repo, db: repo.objects()}, nil
}

// refresh lists the refs again, even within a batch, which has to see its own writes.
func (v *snapshot) refresh(ctx context.Context) (err error) {
	if v.listing, err = v.repo.list(ctx); err != nil {
		return err
	}
	v.listing, err = v.repo.download(ctx, v.listing)
	return err
}

func (s *Store) openSnapshot(ctx context.Context) (*snapshot, error) {
	v, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	return v, v.refresh(ctx)
}

// List returns the revisions in order of package, with the labels and lock of their Kptfiles.
// One whose Kptfile cannot be parsed is listed without those.
func (s *Store) List(ctx context.Context) ([]update.Entry, error) {
	v, err := s.openSnapshot(ctx)
	if err != nil {
		return nil, inRepository(s.url, err)
	}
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

// allRevisions reads the revisions of each commit together, since a commit's root tree can be large.
func (v *snapshot) allRevisions(ctx context.Context) ([]*revision, []error) {
	states := v.states("")
	slices.SortStableFunc(states, func(a, b state) int { return bytes.Compare(a.commit[:], b.commit[:]) })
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
	v, err := s.open(ctx)
	if err != nil {
		return update.Revision{}, err
	}
	notFound := fmt.Errorf("%w in the state that the token names; list the store again", regraft.ErrNotFound)
	wanted, ok := parseToken(info.Token)
	if !ok || wanted.pkg != info.Package {
		return update.Revision{}, notFound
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
		return update.Revision{}, notFound
	}
	content, submodules, err := v.db.Package(ctx, r.Hash)
	if err != nil {
		return update.Revision{}, err
	}
	if len(submodules) > 0 {
		return update.Revision{}, &regraft.FileError{Path: submodules[0], Err: errors.New("a new revision would lose this submodule; move it out of the package")}
	}
	r.parentNumber = info.Parent
	list, err := v.taskList(r)
	return update.Revision{RevisionInfo: s.info(r), Content: content, Tasks: list}, err
}

// Settings returns the folder .regraft as the main branch has it, with paths from the repository's
// root. No draft can change it. The package is empty if there is no such folder.
func (s *Store) Settings(ctx context.Context) (*regraft.Package, error) {
	settings, err := s.settings(ctx)
	return settings, inRepository(s.url, err)
}

func (s *Store) settings(ctx context.Context) (*regraft.Package, error) {
	v, err := s.openSnapshot(ctx)
	if err != nil {
		return nil, err
	}
	main, err := v.mainCommit()
	if err != nil {
		return nil, err
	}
	dir, err := v.db.Lookup(main.Tree, settingsDir)
	if err != nil {
		return nil, err
	}
	if dir.Name != "" && !dir.IsDir() {
		return nil, fmt.Errorf("%s on %s is no directory; put the settings themselves there", settingsDir, v.mainBranch())
	}
	inside, _, err := v.db.Package(ctx, dir.Hash)
	if err != nil {
		return nil, err
	}
	files := map[string]regraft.File{}
	for name, file := range inside.All() {
		files[settingsDir+"/"+name] = file
	}
	return regraft.NewPackage(files)
}

// mainCommit returns a zero commit for a repository that is empty. Elsewhere a missing branch is
// a mistake, and going on would pass over the repository's settings.
func (v *snapshot) mainCommit() (*gitdb.Commit, error) {
	switch branch := v.mainBranch(); {
	case v.has(branch):
		return v.db.Commit(v.hash(branch))
	case len(v.refs.Under(gitdb.Branches)) > 0:
		return nil, fmt.Errorf("branch %q %w; create it, or name the branch that holds the published packages", branch[len(gitdb.Branches):], regraft.ErrNotFound)
	}
	return &gitdb.Commit{}, nil
}

func aboutRevision(info regraft.RevisionInfo, err error) error {
	return fmt.Errorf("package %q, workspace %q: %w", info.Package, info.Workspace, err)
}
