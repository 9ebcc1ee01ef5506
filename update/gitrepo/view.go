package gitrepo

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// snapshot reads a repository in Porch's layout.
type snapshot struct {
	*openRepo
	store *Store
}

// revision is a state whose commit has been read.
type revision struct {
	state
	*directory
	workspace string
	parents   []gitdb.Hash
	// record is nil if regraft never wrote to the revision.
	record *record
	// parentNumber is the number of the revision that a draft or proposal was begun from, or 0.
	parentNumber int
}

// directory is what a commit holds for one package.
type directory struct {
	gitdb.Entry
	// isFlat says that the package has no directory inside.
	isPackage, isFlat bool
	labels            map[string]string
	lock              regraft.Lock
	// kptfile is the hash of that file. It is zero in a directory that was written, and not read.
	kptfile gitdb.Hash
}

type directoryKey struct {
	commit gitdb.Hash
	pkg    string
}

// revision returns nil for a state that holds no package, as Porch does not count those.
func (v *snapshot) revision(s state) (found *revision, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", s.contentPlace().ref(), err)
		}
	}()
	commit, err := v.readAnnotatedCommit(s.commit)
	if errors.Is(err, gitdb.ErrNotCommit) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	found = &revision{state: state{s.place, commit.Hash}, workspace: s.last, parents: commit.Parents}
	if found.directory, err = v.directory(commit.Commit, s.pkg); err != nil || !found.isPackage {
		return nil, err
	}
	if s.published() {
		annotations := commit.annotations[s.pkg]
		if len(annotations) == 0 || annotations[0].Workspace == "" {
			return found, nil
		}
		found.workspace = annotations[0].Workspace
	}
	found.record, err = v.lastRecord(found)
	return found, err
}

func (v *snapshot) directory(commit *gitdb.Commit, pkg string) (*directory, error) {
	if dir, cached := v.store.directories.Get(directoryKey{commit.Hash, pkg}); cached {
		return dir, nil
	}
	entry, err := v.db.Lookup(commit.Tree, pkg)
	if err != nil || !entry.IsDir() {
		return &directory{}, err
	}
	tree, err := v.db.Tree(entry.Hash)
	kptfile := tree.Get(regraft.KptfileName)
	if err != nil || !kptfile.IsFile() {
		return &directory{}, err
	}
	alone, err := v.kptfileAlone(kptfile.Hash)
	if err != nil {
		return nil, err
	}
	dir := describeDirectory(entry, alone)
	dir.kptfile, dir.isFlat = kptfile.Hash, !slices.ContainsFunc(tree, gitdb.Entry.IsDir)
	v.store.cacheDirectory(commit.Hash, pkg, dir)
	return dir, nil
}

// kptfileAlone returns a package that has only the Kptfile with a hash.
func (v *snapshot) kptfileAlone(hash gitdb.Hash) (*regraft.Package, error) {
	if alone, cached := v.store.kptfiles.Get(hash); cached {
		return alone, nil
	}
	content, err := v.db.Blob(hash)
	if err != nil {
		return nil, err
	}
	alone, err := regraft.FromMap(map[string]string{regraft.KptfileName: string(content)})
	if err == nil {
		v.store.kptfiles.Add(hash, alone, 1200+2*len(content))
	}
	return alone, err
}

// describeDirectory reads a package's labels and lock. A broken Kptfile is reported when the revision is read.
func describeDirectory(entry gitdb.Entry, content *regraft.Package) *directory {
	// The name would keep the whole tree that it came from in memory.
	entry.Name = ""
	dir := &directory{Entry: entry, isPackage: true, isFlat: true}
	for path := range content.All() {
		dir.isFlat = dir.isFlat && !strings.Contains(path, "/")
	}
	if kptfile, err := content.Kptfile(); err == nil {
		dir.labels, dir.lock = kptfile.Labels, kptfile.Lock
	}
	return dir
}

func (s *Store) cacheDirectory(commit gitdb.Hash, pkg string, dir *directory) {
	s.directories.Add(directoryKey{commit, strings.Clone(pkg)}, dir, 400+100*len(dir.labels))
}

// revisionsOf returns the revisions of one package, leftovers included.
func (v *snapshot) revisionsOf(pkg string) ([]*revision, error) {
	var revisions []*revision
	for _, s := range v.statesOf(pkg) {
		found, err := v.revision(s)
		if err != nil {
			return nil, err
		}
		if found != nil {
			revisions = append(revisions, found)
		}
	}
	return revisions, nil
}

// isLeftover reports whether r is the branch that a move to a later stage was about to delete.
// Only a server without atomic pushes, or one that died, leaves those.
func (r *revision) isLeftover(ofPackage []*revision) bool {
	return !r.published() && slices.ContainsFunc(ofPackage, func(later *revision) bool {
		switch {
		case later.workspace != r.workspace:
			return false
		case later.published():
			return slices.Contains(later.parents, r.commit)
		}
		return later.commit == r.commit && later.lifecycle == regraft.Proposed && r.lifecycle == regraft.Draft
	})
}

func (s *Store) info(r *revision) regraft.RevisionInfo {
	version := strings.TrimPrefix(strings.TrimPrefix(r.contentPlace().ref(), gitdb.Tags), gitdb.Branches)
	return regraft.RevisionInfo{
		Repository: s.name,
		Package:    r.pkg,
		Workspace:  r.workspace,
		Number:     r.number(),
		Lifecycle:  r.lifecycle,
		Parent:     r.parentNumber,
		Labels:     maps.Clone(r.labels),
		Lock:       r.lock,
		Self:       regraft.Lock{Ref: regraft.Ref{Repo: s.publicURL, Directory: r.pkg, Version: version}, Commit: r.commit.String()},
		Token:      r.token(),
	}
}

func (s *Store) entry(r *revision) (update.Entry, error) {
	entry := update.Entry{RevisionInfo: s.info(r), Flat: r.isFlat}
	if r.record != nil && r.record.Upgrade != nil {
		if err := json.Unmarshal(r.record.Upgrade, &entry.Upgrade); err != nil {
			return update.Entry{}, fmt.Errorf("%s: the upgrade record in its commit annotation is damaged: %w", r.contentPlace().ref(), err)
		}
	}
	return entry, nil
}
