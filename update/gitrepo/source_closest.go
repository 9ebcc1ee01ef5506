package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// Closest finds the states of ref's directory that are most like content, on all branches and tags.
// Files are compared by their hashes, and by their lines only where the hashes differ.
func (s *Source) Closest(ctx context.Context, ref regraft.Ref, content *regraft.Package, limit int) ([]update.HistoryMatch, error) {
	return withRepository(ctx, s, ref, func(ctx context.Context, repo repository) ([]update.HistoryMatch, error) {
		refs, err := listOnce(ctx, repo)
		if err != nil {
			return nil, err
		}
		if refs, err = repo.download(ctx, refs); err != nil {
			return nil, err
		}
		states, err := directoryStates(ctx, repo.objects(), refs, ref)
		if err != nil {
			return nil, err
		}
		if states, err = closestStates(ctx, repo.objects(), states, content, limit); err != nil {
			return nil, err
		}
		ref.Repo = redact.URL(ref.Repo)
		closest := make([]update.HistoryMatch, len(states))
		for i, state := range states {
			closest[i] = state.describe(ref)
		}
		return closest, nil
	})
}

// directoryState is one tree that the package's directory has had.
type directoryState struct {
	tree   gitdb.Hash
	newest datedCommit
	tags   []datedTag
	// differingFiles and distance are set by closestStates.
	differingFiles, distance int
}

type datedCommit struct {
	hash gitdb.Hash
	// isLasting says that a tag or the default branch leads to the commit. Any other branch may be deleted.
	isLasting bool
	// time is never before a parent's, and position is after every parent's.
	time     int64
	position int
}

type datedTag struct {
	name   string
	commit datedCommit
}

// compareAge is positive if a is newer than b, or lasts and b may not.
func compareAge(a, b datedCommit) int {
	return cmp.Or(compareBools(a.isLasting, b.isLasting), cmp.Compare(a.time, b.time), a.position-b.position)
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (s *directoryState) describe(ref regraft.Ref) update.HistoryMatch {
	lock := func(version string, commit datedCommit) regraft.Lock {
		ref.Version = version
		return regraft.Lock{Ref: ref, Commit: commit.hash.String()}
	}
	state := update.HistoryMatch{Commit: lock(s.newest.hash.String(), s.newest), Recency: s.newest.position}
	slices.SortStableFunc(s.tags, func(a, b datedTag) int { return compareAge(b.commit, a.commit) })
	for _, tag := range s.tags {
		state.Tags = append(state.Tags, lock(tag.name, tag.commit))
	}
	return state
}

// directoryStates returns each distinct tree of ref's directory, from the oldest to the newest.
func directoryStates(ctx context.Context, db *gitdb.DB, refs *listing, ref regraft.Ref) ([]*directoryState, error) {
	tags, branches := refs.refs.Under(gitdb.Tags), refs.refs.Under(gitdb.Branches)
	_, head, _ := refs.findHead() // a repository may have tags and no default branch
	tips, err := peel(db, slices.Concat(tags, gitdb.Refs{head}, branches))
	if err != nil {
		return nil, err
	}
	dated, byTree, stateOf := map[gitdb.Hash]datedCommit{}, map[gitdb.Hash]*directoryState{}, map[gitdb.Hash]*directoryState{}
	var lookupErr error
	visit := func(commit *gitdb.Commit, isLasting bool) {
		at := datedCommit{commit.Hash, isLasting, commit.Time, len(dated)}
		for _, parent := range commit.Parents {
			at.time = max(at.time, dated[parent].time)
		}
		dated[commit.Hash] = at
		dir, err := db.Lookup(commit.Tree, ref.Dir())
		if err != nil || !dir.IsDir() {
			lookupErr = cmp.Or(lookupErr, err)
			return
		}
		state := byTree[dir.Hash]
		if state == nil {
			state = &directoryState{tree: dir.Hash, newest: at}
		} else if compareAge(at, state.newest) > 0 {
			state.newest = at
		}
		byTree[dir.Hash], stateOf[commit.Hash] = state, state
	}
	walk, lasting := newCommitWalk(db), len(tags)+1
	err = errors.Join(
		walk.from(ctx, tips[:lasting], func(commit *gitdb.Commit) { visit(commit, true) }),
		walk.from(ctx, tips[lasting:], func(commit *gitdb.Commit) { visit(commit, false) }))
	if err := cmp.Or(err, lookupErr); err != nil {
		return nil, err
	}
	if len(byTree) == 0 {
		return nil, missingDirectory(db, tips[len(tags)], ref)
	}
	for i, tag := range tags {
		if state := stateOf[tips[i]]; state != nil {
			state.tags = append(state.tags, datedTag{strings.TrimPrefix(tag.Name, gitdb.Tags), dated[tips[i]]})
		}
	}
	states := slices.SortedFunc(maps.Values(byTree), func(a, b *directoryState) int { return compareAge(a.newest, b.newest) })
	for i, state := range states {
		state.newest.position = i
	}
	return states, nil
}

// peel returns the commit of each ref, or a zero hash for a ref that leads to none.
func peel(db *gitdb.DB, refs gitdb.Refs) ([]gitdb.Hash, error) {
	commits := make([]gitdb.Hash, len(refs))
	for i, ref := range refs {
		commit, err := db.Commit(ref.Hash)
		if err == nil {
			commits[i] = commit.Hash
		} else if !errors.Is(err, gitdb.ErrNotCommit) && !errors.Is(err, gitdb.ErrNoObject) {
			return nil, err
		}
	}
	return commits, nil
}

func missingDirectory(db *gitdb.DB, head gitdb.Hash, ref regraft.Ref) error {
	advice := "check the URL and the directory"
	if commit, err := db.Commit(head); err == nil {
		advice = suggestDirectory(db, commit.Tree, ref.Dir())
	}
	return fmt.Errorf("directory %q %w in any commit: %s", "/"+ref.Dir(), regraft.ErrNotFound, advice)
}

// closestStates returns the limit states with the least distance from content.
func closestStates(
	ctx context.Context, db *gitdb.DB, states []*directoryState, content *regraft.Package, limit int,
) ([]*directoryState, error) {
	meter := newDistanceMeter(db, content)
	var err error
	for _, state := range states {
		if state.differingFiles, err = meter.differingFiles(ctx, state.tree); err != nil {
			return nil, err
		}
	}
	// An edit cannot make a file identical to another version of it by chance, so a state with far fewer
	// identical files than the best is not the base, and its contents are not read.
	const slack = 8
	fewest := slices.MinFunc(states, func(a, b *directoryState) int { return a.differingFiles - b.differingFiles }).differingFiles
	states = slices.DeleteFunc(states, func(state *directoryState) bool { return state.differingFiles > fewest+slack })
	for _, state := range states {
		if state.distance, err = meter.distance(ctx, state.tree); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(states, func(a, b *directoryState) int {
		return cmp.Or(a.distance-b.distance, a.differingFiles-b.differingFiles,
			compareBools(len(b.tags) > 0, len(a.tags) > 0), b.newest.position-a.newest.position)
	})
	return states[:max(0, min(limit, len(states)))], nil
}
