package gitrepo

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// notedNamespace has a ref for each object that is known to be a commit, whether or not the copy holds it.
const notedNamespace = "refs/commits/"

// shallowCopy is the copy of a repository in which a commit has all its files, but may lack its parents.
//
// No file lists where the history is cut, so none can be out of date after a kill: a commit names its parents,
// and they are there or not. The refs are only what the server last listed, and name objects that the copy lacks.
type shallowCopy struct {
	db *gitdb.DB
	// requests counts those of the batch.
	requests atomic.Int32

	mu       sync.Mutex
	expected map[gitdb.Hash]bool
}

func (s *shallowCopy) lacks(object gitdb.Hash) bool { return !s.db.Has(object) }

func (s *shallowCopy) expect(commits []gitdb.Hash) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expected == nil {
		s.expected = map[gitdb.Hash]bool{}
	}
	for _, commit := range commits {
		s.expected[commit] = true
	}
}

func (s *shallowCopy) missingExpected() []gitdb.Hash {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(s.expected)), s.db.Has)
}

// heldCommits returns the commits that objects are or lead to, as far as the copy holds them.
func (s *shallowCopy) heldCommits(objects []gitdb.Hash) (commits []gitdb.Hash) {
	for _, object := range objects {
		if s.lacks(object) {
			continue
		}
		if commit, err := s.db.Commit(object); err == nil {
			commits = append(commits, commit.Hash)
		}
	}
	return commits
}

// note records a server's branches and tags, and adds to the noted commits. The copy must be locked.
func (s *shallowCopy) note(listed gitdb.Refs, commits []gitdb.Hash) error {
	last, err := s.db.Refs()
	if err != nil {
		return err
	}
	refs := slices.Concat(branchesAndTags(listed), last.Under(notedNamespace))
	for _, commit := range commits {
		refs = append(refs, gitdb.Ref{Name: notedNamespace + commit.String(), Hash: commit})
	}
	return s.db.MirrorRefs(gitdb.SortRefs(refs))
}

func (s *shallowCopy) notedCommits() (map[gitdb.Hash]bool, error) {
	refs, err := s.db.Refs()
	commits := map[gitdb.Hash]bool{}
	for _, ref := range refs.Under(notedNamespace) {
		commits[ref.Hash] = true
	}
	return commits, err
}

// describeHistory returns what to tell a server. The copy holds every commit that the haves lead to
// without passing the boundary, for each was looked up just now.
func (s *shallowCopy) describeHistory() (haves, boundary []gitdb.Hash, err error) {
	refs, err := s.db.Refs()
	if err != nil {
		return nil, nil, err
	}
	noted := s.heldCommits(distinctHashes(refs.Under(notedNamespace)))
	seen, isImplied := map[gitdb.Hash]bool{}, map[gitdb.Hash]bool{}
	for stack := slices.Clone(noted); len(stack) > 0; {
		hash := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[hash] {
			continue
		}
		seen[hash] = true
		commit, err := s.db.Commit(hash)
		if errors.Is(err, gitdb.ErrNoObject) {
			return nil, nil, nil // The copy has just been deleted.
		} else if err != nil {
			return nil, nil, err
		}
		if slices.ContainsFunc(commit.Parents, s.lacks) {
			boundary = append(boundary, hash)
			continue
		}
		for _, parent := range commit.Parents {
			stack, isImplied[parent] = append(stack, parent), true
		}
	}
	return slices.DeleteFunc(noted, func(hash gitdb.Hash) bool { return isImplied[hash] }), boundary, nil
}
