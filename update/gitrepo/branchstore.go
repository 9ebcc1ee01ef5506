package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/lru"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/textfile"
	"github.com/regraft/regraft/internal/upgraderecord"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// BranchStore is an [update.Store] in an ordinary git repository, whose changes are reviewed in
// pull requests. Each directory with a Kptfile on the main branch is a published package, and needs
// no tag. The drafts of an upgrade's wave share the branch upgrade/NAME/WAVE, or
// upgrade/NAME/WAVE-held, and merging that branch in any way publishes them.
//
// The repository may be on a server, bare, or a checkout, whose files and index are never touched.
type BranchStore struct {
	storeRepo
	// packages holds what was parsed of a package's directory, by the directory's hash.
	packages *lru.Cache[gitdb.Hash, *packageDir]
}

var _ update.Store = (*BranchStore)(nil)

// NewBranchStore returns the store in a repository that has a main branch. It reads nothing until
// it is used. Its revisions have no Repository, so they are the same in every clone.
func NewBranchStore(repo string, options ...Option) *BranchStore {
	return &BranchStore{storeRepo: newStoreRepo(repo, options), packages: lru.New[gitdb.Hash, *packageDir](64 << 20)}
}

// Capabilities says that the store keeps drafts on branches, history and exact bytes, and no task lists.
func (s *BranchStore) Capabilities() update.Capabilities {
	return update.Capabilities{Drafts: true, History: true, ExactBytes: true, Branches: true}
}

// Settings returns the folder .regraft as the main branch has it, as [Store.Settings] does.
func (s *BranchStore) Settings(ctx context.Context) (*regraft.Package, error) {
	return s.readSettings(ctx)
}

// packageDir is a package's directory, with what a listing needs of its Kptfile.
type packageDir struct {
	gitdb.Entry
	labels map[string]string
	lock   regraft.Lock
	// record is the text of the upgrade record. upgrade and origin are its name and From.Token.
	record, upgrade string
	origin          gitdb.Hash
	// number is the directory's as a published revision: one more than its origin's.
	number int
	// fault says why the Kptfile cannot be read.
	fault error
}

// describePackage returns all but the Entry of a directory, from content that has at least its Kptfile.
func describePackage(content *regraft.Package) *packageDir {
	dir := &packageDir{number: 1}
	if kptfile, err := content.Kptfile(); err != nil {
		dir.fault = err
	} else {
		dir.labels, dir.lock, dir.record = kptfile.Labels, kptfile.Lock, kptfile.Annotations[upgraderecord.Annotation]
	}
	// A damaged record is reported when the package is listed.
	if record, _ := upgraderecord.Parse("", dir.record); record != nil {
		dir.upgrade = record.Name
		if origin, ok := gitdb.ParseHash(record.From.Token); ok {
			dir.origin, dir.number = origin, max(record.From.Number, 1)+1
		}
	}
	return dir
}

func (s *BranchStore) cachePackageDir(entry gitdb.Entry, dir *packageDir) *packageDir {
	dir.Mode, dir.Hash = entry.Mode, entry.Hash // the entry's name would keep its whole tree in memory
	s.packages.Add(entry.Hash, dir, 1000+len(dir.record)+100*len(dir.labels))
	return dir
}

// branchRepo reads and writes a [BranchStore] at one commit of the main branch.
type branchRepo struct {
	*openRepo
	store *BranchStore
	main  *gitdb.Commit
}

// openMain returns the repository at the main branch's present commit.
func (s *BranchStore) openMain(ctx context.Context) (*branchRepo, error) {
	repo, err := s.openListed(ctx)
	if err != nil {
		return nil, err
	}
	r := &branchRepo{openRepo: repo, store: s}
	return r, r.readMain()
}

func (r *branchRepo) readMain() (err error) {
	r.main, err = r.mainCommit()
	if err == nil && r.main.Hash.IsZero() {
		err = fmt.Errorf("branch %q %w; commit the packages to it first", shortName(r.mainBranch()), regraft.ErrNotFound)
	}
	return err
}

// packageDir returns a zero description for an entry that is no package.
func (r *branchRepo) packageDir(entry gitdb.Entry) (*packageDir, error) {
	if dir, cached := r.store.packages.Get(entry.Hash); cached {
		return dir, nil
	}
	if !entry.IsDir() {
		return &packageDir{}, nil
	}
	kptfile, err := r.db.Lookup(entry.Hash, regraft.KptfileName)
	if err != nil || !kptfile.IsFile() {
		return &packageDir{}, err
	}
	text, err := r.db.Blob(kptfile.Hash)
	if err != nil {
		return nil, err
	}
	alone, err := regraft.FromMap(map[string]string{regraft.KptfileName: string(text)})
	if err != nil {
		return nil, err
	}
	return r.store.cachePackageDir(entry, describePackage(alone)), nil
}

// originOf returns the directory from which a package's last upgrade started. It is zero if there
// was no upgrade, or if the repository lacks that part of its history.
func (r *branchRepo) originOf(dir *packageDir) *packageDir {
	if dir.origin.IsZero() {
		return &packageDir{}
	}
	origin, err := r.packageDir(gitdb.Entry{Mode: dir.Mode, Hash: dir.origin})
	if err != nil {
		return &packageDir{}
	}
	return origin
}

// List returns the packages on the main branch, the states from which their last upgrade started,
// and the drafts on upgrade branches. A Kptfile that cannot be read makes the list partial.
func (s *BranchStore) List(ctx context.Context) (entries []update.Entry, err error) {
	defer func() { err = inRepository(s.url, err) }()
	r, err := s.openMain(ctx)
	if err != nil {
		return nil, err
	}
	packages, err := findPackages(r.db, r.main.Tree)
	if err != nil {
		return nil, err
	}
	// Each write compares the directories on the main branch with those on a branch, and at its base.
	s.packages.Grow(2 * len(packages) * cacheBytesPerRevision)
	published, faults := make([][]update.Entry, len(packages)), make([]error, len(packages))
	parallel.Compute(len(packages), func(i int) {
		if ctx.Err() == nil {
			published[i], faults[i] = r.publishedEntries(packages[i])
		}
	})
	for _, ofPackage := range published {
		entries = append(entries, ofPackage...)
	}
	for _, name := range r.upgradeBranches("") {
		branch, err := r.readBranch(name)
		if err != nil {
			return nil, err
		}
		for _, pkg := range branch.draftPaths() {
			entry, err := r.draftEntry(branch, pkg)
			if err == nil {
				entries = append(entries, entry)
			}
			faults = append(faults, err)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := errors.Join(faults...); err != nil {
		return entries, fmt.Errorf("%w: %w", update.ErrPartial, err)
	}
	return entries, nil
}

// publishedEntries returns a package's directory on the main branch, and then its earlier states,
// back to the one before its last upgrade.
func (r *branchRepo) publishedEntries(found treeChange) (entries []update.Entry, err error) {
	dir, err := r.packageDir(found.to)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", found.path, err)
	}
	entry, err := r.publishedEntry(found.path, dir)
	if err != nil {
		return nil, err
	}
	entry.Self.Commit = r.main.Hash.String()
	entries = append(entries, entry)
	for upgrade := dir.upgrade; dir.upgrade == upgrade; {
		dir = r.originOf(dir)
		earlier, err := r.publishedEntry(found.path, dir)
		if dir.Hash.IsZero() || err != nil || earlier.Number >= entries[len(entries)-1].Number {
			break
		}
		earlier.Self, entries = regraft.Lock{}, append(entries, earlier)
	}
	return entries, nil //nolint:nilerr // An earlier state that cannot be read is just not listed.
}

func (r *branchRepo) entry(pkg, branch string, dir *packageDir) (entry update.Entry, err error) {
	if dir.fault != nil {
		return entry, fmt.Errorf("%s on %s: %w", pkg, shortName(branch), dir.fault)
	}
	entry.RevisionInfo = regraft.RevisionInfo{
		Package: pkg, Labels: maps.Clone(dir.labels), Lock: dir.lock, Token: dir.Hash.String(),
		Self: regraft.Lock{Ref: regraft.Ref{Repo: r.store.publicURL, Directory: pkg, Version: shortName(branch)}},
	}
	entry.Upgrade, err = upgraderecord.Parse(pkg, dir.record)
	return entry, err
}

func (r *branchRepo) publishedEntry(pkg string, dir *packageDir) (update.Entry, error) {
	entry, err := r.entry(pkg, r.mainBranch(), dir)
	entry.Lifecycle, entry.Number = regraft.Published, dir.number
	return entry, err
}

func (r *branchRepo) draftEntry(branch *upgradeBranch, pkg string) (update.Entry, error) {
	draft := branch.drafts[pkg]
	entry, err := r.entry(pkg, branch.ref(), draft.packageDir)
	entry.Lifecycle, entry.Workspace, entry.Token = regraft.Draft, branch.workspace(), branch.token(draft)
	entry.Wave, entry.OnHold = branch.wave, branch.onHold
	if !draft.hasOwnRecord() {
		entry.Upgrade = nil
	}
	if draft.atBase.Hash == draft.onMain.Hash && !draft.onMain.Hash.IsZero() {
		entry.Parent = draft.onMain.number
	}
	return entry, err
}

// Read returns a package without the annotation that holds its upgrade record.
func (s *BranchStore) Read(ctx context.Context, info regraft.RevisionInfo) (update.Revision, error) {
	content, err := s.read(ctx, info.Token)
	if err != nil {
		return update.Revision{}, inRepository(s.url, aboutRevision(info, err))
	}
	return update.Revision{RevisionInfo: info, Content: content}, nil
}

func (s *BranchStore) read(ctx context.Context, token string) (*regraft.Package, error) {
	repo, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	hash, _, _ := strings.Cut(token, ":")
	dir, isHash := gitdb.ParseHash(hash)
	if isHash && !repo.db.Has(dir) {
		if err := repo.refresh(ctx); err != nil {
			return nil, err
		}
	}
	if !isHash || !repo.db.Has(dir) {
		return nil, errNoSuchState
	}
	content, err := repo.readPackage(ctx, dir)
	if kptfile, _ := content.File(regraft.KptfileName); err != nil || !strings.Contains(textfile.Plain(kptfile.Content), upgraderecord.Annotation) {
		return content, err
	}
	return upgraderecord.Remove(content)
}
