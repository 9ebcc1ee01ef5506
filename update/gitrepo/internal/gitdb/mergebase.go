package gitdb

import (
	"errors"
	"slices"
	"sort"
)

// MergeBase returns the newest commit that both commits lead to, or zero if they share none.
func (db *DB) MergeBase(a, b Hash) (Hash, error) {
	candidates, err := db.commonAncestors(a, b)
	if err != nil || len(candidates) == 0 {
		return Hash{}, err
	}
	// Where clocks were wrong, an ancestor can be found before its descendant.
	best := candidates[0]
	for _, other := range candidates[1:] {
		common, err := db.commonAncestors(best, other)
		if err != nil {
			return Hash{}, err
		}
		if slices.Contains(common, best) {
			best = other
		}
	}
	return best, nil
}

// commonAncestors walks both histories, newest commit first, until all that is left of them lies
// below a common ancestor. The commits' times only decide how soon that is.
func (db *DB) commonAncestors(a, b Hash) (found []Hash, err error) {
	const fromA, fromB, belowCommon = 1, 2, 4
	var queue []*Commit
	marks := map[Hash]uint8{}
	visit := func(hash Hash, mark uint8) error {
		if marks[hash]&mark == mark {
			return nil
		}
		commit, err := db.Commit(hash)
		if errors.Is(err, ErrNoObject) {
			return nil // the edge of a shallow clone
		} else if err != nil {
			return err
		}
		marks[hash] |= mark
		queue = slices.Insert(queue, sort.Search(len(queue), func(i int) bool { return queue[i].Time < commit.Time }), commit)
		return nil
	}
	if err := errors.Join(visit(a, fromA), visit(b, fromB)); err != nil {
		return nil, err
	}
	for slices.ContainsFunc(queue, func(c *Commit) bool { return marks[c.Hash]&belowCommon == 0 }) {
		commit := queue[0]
		queue = queue[1:]
		mark := marks[commit.Hash]
		if mark == fromA|fromB {
			found, mark = append(found, commit.Hash), mark|belowCommon
		}
		for _, parent := range commit.Parents {
			if err := visit(parent, mark); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(found, func(hash Hash) bool { return marks[hash]&belowCommon != 0 }), nil
}
