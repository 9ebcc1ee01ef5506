package gitrepo

import (
	"context"
	"errors"
	"math/big"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// Relate says for each of others what its commit is to the commit of lock. It downloads history until each
// answer is proven. Offline, an answer that the cache does not prove is [regraft.ErrOffline].
//
// If the server has lost the history that an answer needs, the error is [regraft.ErrNotFound]. Any relations that
// come with that error are proven, except for [update.Unrelated].
func (s *Source) Relate(ctx context.Context, lock regraft.Lock, others []regraft.Lock) ([]update.Relation, error) {
	return withRepository(ctx, s, lock.Ref, func(ctx context.Context, repo repository) ([]update.Relation, error) {
		commits, err := findLockedCommits(ctx, repo, append(slices.Clip(others), lock))
		if err != nil {
			return nil, err
		}
		return deepenAndRelate(ctx, repo, commits[len(others)], commits[:len(others)])
	})
}

// maxMissingCommits is how many commits Relate fetches without their history. More than that are likely to span
// most of the history, which is smaller in one pack than in steps.
const maxMissingCommits = 64

// findLockedCommits downloads the missing commits in one request.
func findLockedCommits(ctx context.Context, repo repository, locks []regraft.Lock) ([]gitdb.Hash, error) {
	missing := 0
	for _, lock := range locks {
		if hash, isFull := gitdb.ParseHash(lock.Commit); isFull && !repo.copies().has(hash) {
			repo.expect(hash)
			missing++
		}
	}
	if missing > maxMissingCommits {
		if err := downloadOnce(ctx, repo); err != nil {
			return nil, err
		}
	}
	commits := make([]gitdb.Hash, len(locks))
	for i, lock := range locks {
		commit, err := findLockedCommit(ctx, repo, lock)
		if err != nil {
			return nil, err
		}
		commits[i] = commit.Hash
	}
	return commits, nil
}

func deepenAndRelate(ctx context.Context, repo repository, locked gitdb.Hash, others []gitdb.Hash) ([]update.Relation, error) {
	relations, unproven, err := relate(ctx, repo.copies(), locked, others)
	for _, depth := range depths {
		if err != nil || len(unproven) == 0 {
			break
		}
		if fetched, err := repo.fetchShallow(ctx, depth, append(unproven, locked)...); err != nil {
			return nil, err
		} else if !fetched {
			break
		}
		relations, unproven, err = relate(ctx, repo.copies(), locked, others)
	}
	if err != nil || len(unproven) == 0 {
		return relations, err
	}
	return relateWithHistory(ctx, repo, locked, others, unproven)
}

func relateWithHistory(ctx context.Context, repo repository, locked gitdb.Hash, others, unproven []gitdb.Hash) ([]update.Relation, error) {
	// The server may have lost a commit that the shallow copy has. Its parents can still prove the answers.
	var lost error
	for _, commit := range append(unproven, locked) {
		if _, err := findWithHistory(ctx, repo, commit); errors.Is(err, regraft.ErrNotFound) {
			lost = err
		} else if err != nil {
			return nil, err
		}
	}
	relations, unproven, err := relate(ctx, repo.copies(), locked, others)
	switch {
	case err != nil || len(unproven) == 0:
		return relations, err
	case lost != nil:
		return relations, lost
	case slices.ContainsFunc(append(unproven, locked), func(commit gitdb.Hash) bool { return !repo.objects().Has(commit) }):
		return nil, errors.New("its copy in the cache was deleted while it was read; try again")
	}
	// Any gap that is left is the repository's own: it is a shallow clone.
	return relations, nil
}

// relate goes by the commits at hand. A path between two commits proves their relation whatever else is missing.
// Without a path, they are proven unrelated only if both lead to the same missing commits: a commit that
// both lead to cannot lead back to either. The others for which that does not hold are unproven.
func relate(ctx context.Context, in copies, locked gitdb.Hash, others []gitdb.Hash) (relations []update.Relation, unproven []gitdb.Hash, err error) {
	// The locked commit's history is walked first, so that the second walk ends wherever it meets that history.
	known, gaps, walk := map[gitdb.Hash]update.Relation{}, newGapSets(), newCommitWalk(in...)
	err = walk.from(ctx, []gitdb.Hash{locked}, func(commit *gitdb.Commit) {
		gaps.add(commit)
		known[commit.Hash] = update.Ancestor
	})
	if err != nil {
		return nil, nil, err
	}
	known[locked] = update.SameCommit
	err = walk.from(ctx, others, func(commit *gitdb.Commit) {
		gaps.add(commit)
		for _, parent := range commit.Parents {
			if known[parent] == update.SameCommit || known[parent] == update.Descendant {
				known[commit.Hash] = update.Descendant
			}
		}
	})
	relations = make([]update.Relation, len(others))
	for i, other := range others {
		if relations[i] = known[other]; relations[i] == update.Unrelated && !gaps.areSame(other, locked) {
			unproven = append(unproven, other)
		}
	}
	return relations, unproven, err
}

// gapSets holds for each commit the missing commits that it leads to, as a set with one bit for each.
type gapSets struct {
	// ofCommit has the commits that were added, and ofMissing the parents that were not.
	ofCommit, ofMissing map[gitdb.Hash]*big.Int
}

func newGapSets() gapSets { return gapSets{map[gitdb.Hash]*big.Int{}, map[gitdb.Hash]*big.Int{}} }

// add must be called for a commit's parents first, unless they are missing.
func (g gapSets) add(commit *gitdb.Commit) {
	gaps := new(big.Int)
	for _, parent := range commit.Parents {
		inherited, isPresent := g.ofCommit[parent]
		if !isPresent {
			if g.ofMissing[parent] == nil {
				g.ofMissing[parent] = new(big.Int).SetBit(new(big.Int), len(g.ofMissing), 1)
			}
			inherited = g.ofMissing[parent]
		}
		gaps.Or(gaps, inherited)
	}
	g.ofCommit[commit.Hash] = gaps
}

func (g gapSets) areSame(a, b gitdb.Hash) bool {
	return g.ofCommit[a] != nil && g.ofCommit[b] != nil && g.ofCommit[a].Cmp(g.ofCommit[b]) == 0
}
