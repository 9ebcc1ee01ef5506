package gitrepo

import (
	"context"
	"errors"
	"fmt"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

var _ update.History = (*Source)(nil)

// withRepository calls do in a batch, and names the repository in any error.
func withRepository[T any](ctx context.Context, s *Source, ref regraft.Ref, do func(context.Context, repository) (T, error)) (T, error) {
	var result T
	ctx = batch.Begin(ctx)
	repo, err := s.open(ctx, ref)
	if err == nil {
		result, err = do(ctx, repo)
	}
	return result, inRepository(ref.Repo, err)
}

// Tags returns the whole name of every tag in ref's repository, but for those that lead to a file or a directory.
func (s *Source) Tags(ctx context.Context, ref regraft.Ref) ([]string, error) {
	return withRepository(ctx, s, ref, func(ctx context.Context, repo repository) (names []string, err error) {
		refs, err := listOnce(ctx, repo)
		if err != nil {
			return nil, err
		}
		for _, tag := range refs.refs.Under(gitdb.Tags) {
			// A server's list does not say what kind of object a tag leads to.
			switch _, err := findCommit(ctx, repo, tag.Hash.String()); {
			case err == nil, errors.Is(err, regraft.ErrNotFound):
				names = append(names, tag.Name[len(gitdb.Tags):])
			case !errors.Is(err, gitdb.ErrNotCommit):
				return nil, err
			}
		}
		return names, nil
	})
}

// ReadFile returns one regular file of a package, and reads none of the others.
func (s *Source) ReadFile(ctx context.Context, lock regraft.Lock, name string) (regraft.File, error) {
	return withRepository(ctx, s, lock.Ref, func(ctx context.Context, repo repository) (regraft.File, error) {
		commit, err := findLockedCommit(ctx, repo, lock)
		if err != nil {
			return regraft.File{}, err
		}
		dir, err := findDirectory(repo.objects(), commit, lock.Ref)
		if err != nil {
			return regraft.File{}, err
		}
		entry, err := repo.objects().Lookup(dir, name)
		if err != nil {
			return regraft.File{}, err
		}
		if !entry.IsFile() {
			return regraft.File{}, fmt.Errorf("file %q %w in %s", name, regraft.ErrNotFound, lock.Ref)
		}
		content, err := repo.objects().Blob(entry.Hash)
		return regraft.File{Content: string(content)}, err
	})
}

// Relate says for each of others what its commit is to the commit of lock. It reads each commit at most once.
func (s *Source) Relate(ctx context.Context, lock regraft.Lock, others []regraft.Lock) ([]update.Relation, error) {
	return withRepository(ctx, s, lock.Ref, func(ctx context.Context, repo repository) ([]update.Relation, error) {
		commits := make([]gitdb.Hash, len(others))
		for i, other := range others {
			commit, err := findLockedCommit(ctx, repo, other)
			if err != nil {
				return nil, err
			}
			commits[i] = commit.Hash
		}
		locked, err := findLockedCommit(ctx, repo, lock)
		if err != nil {
			return nil, err
		}
		return relate(ctx, repo.objects(), locked.Hash, commits)
	})
}

func relate(ctx context.Context, db *gitdb.DB, locked gitdb.Hash, others []gitdb.Hash) ([]update.Relation, error) {
	// The locked commit's history is walked first, so that the second walk ends wherever it meets that history.
	known, walk := map[gitdb.Hash]update.Relation{}, newCommitWalk(db)
	if err := walk.from(ctx, []gitdb.Hash{locked}, func(commit *gitdb.Commit) { known[commit.Hash] = update.Ancestor }); err != nil {
		return nil, err
	}
	known[locked] = update.SameCommit
	err := walk.from(ctx, others, func(commit *gitdb.Commit) {
		for _, parent := range commit.Parents {
			if known[parent] == update.SameCommit || known[parent] == update.Descendant {
				known[commit.Hash] = update.Descendant
			}
		}
	})
	relations := make([]update.Relation, len(others))
	for i, other := range others {
		relations[i] = known[other]
	}
	return relations, err
}

// commitWalk visits each commit once, after its parents. It does not trust the commits' clocks.
type commitWalk struct {
	db   *gitdb.DB
	seen map[gitdb.Hash]bool
}

func newCommitWalk(db *gitdb.DB) commitWalk { return commitWalk{db, map[gitdb.Hash]bool{}} }

// from visits the tips and their ancestors, but none that an earlier call visited. A shallow clone's
// history ends where its commits do.
func (w commitWalk) from(ctx context.Context, tips []gitdb.Hash, visit func(*gitdb.Commit)) error {
	// A step either reads a commit, or visits one whose parents are done.
	type step struct {
		read  gitdb.Hash
		visit *gitdb.Commit
	}
	var stack []step
	for _, tip := range tips {
		stack = append(stack, step{read: tip})
	}
	for len(stack) > 0 && ctx.Err() == nil {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if next.visit != nil {
			visit(next.visit)
			continue
		}
		if w.seen[next.read] {
			continue
		}
		w.seen[next.read] = true
		commit, err := w.db.Commit(next.read)
		if errors.Is(err, gitdb.ErrNoObject) {
			continue
		}
		if err != nil {
			return err
		}
		stack = append(stack, step{visit: commit})
		for _, parent := range commit.Parents {
			stack = append(stack, step{read: parent})
		}
	}
	return ctx.Err()
}
