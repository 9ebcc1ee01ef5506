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
		// A server's list does not say what kind of object a tag leads to.
		isCommit, err := batch.Once(ctx, taggedKey{repo}, func() (map[gitdb.Hash]bool, error) { return repo.taggedCommits(ctx) })
		if err != nil {
			return nil, err
		}
		for _, tag := range refs.refs.Under(gitdb.Tags) {
			var err error
			if !isCommit[tag.Target()] {
				_, err = findCommit(ctx, repo, tag.Hash.String(), ref)
			}
			switch {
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
	return withRepository(ctx, s, lock.Ref, func(ctx context.Context, repo repository) (file regraft.File, err error) {
		err = readDirectory(ctx, repo, lock, func(db *gitdb.DB, dir gitdb.Hash) error {
			entry, err := db.Lookup(dir, name)
			if err != nil {
				return err
			}
			if !entry.IsFile() {
				return fmt.Errorf("file %q %w in %s", name, regraft.ErrNotFound, lock.Ref)
			}
			content, err := db.Blob(entry.Hash)
			file.Content = string(content)
			return err
		})
		return file, err
	})
}

// commitWalk visits each commit once, after its parents. It does not trust the commits' clocks.
type commitWalk struct {
	in   copies
	seen map[gitdb.Hash]bool
}

func newCommitWalk(in ...*gitdb.DB) commitWalk { return commitWalk{in, map[gitdb.Hash]bool{}} }

// from visits the tips and their ancestors, but none that an earlier call visited. It passes over
// a commit that is missing, so a caller that may meet a cut history must look for parents that were not visited.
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
		commit, err := w.in.commit(next.read)
		if errors.Is(err, gitdb.ErrNoObject) {
			continue
		}
		if err != nil {
			return err
		}
		stack = append(stack, step{visit: commit.Commit})
		for _, parent := range commit.Parents {
			stack = append(stack, step{read: parent})
		}
	}
	return ctx.Err()
}
