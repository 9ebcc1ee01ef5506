package update

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
)

// addMoves lists each rename that the strategy guessed, before the first change in its file. A diff
// shows a renamed key or text file only as a removal and an addition, and the guess is worth a look.
func (r *Result) addMoves(moves []regraft.Change) {
	if len(moves) == 0 || len(r.Changes) == 0 {
		return
	}
	listed := map[[3]string]bool{}
	keyOf := func(c regraft.Change) [3]string { return [3]string{c.File, c.Local.Text, c.Result.Text} }
	for _, change := range r.Changes {
		if isMove(change) {
			listed[keyOf(change)] = true
		}
	}
	plain, inFile := newPlainFileMoves(r), map[string][]regraft.Change{}
	for _, move := range moves {
		if !listed[keyOf(move)] && !plain.add(move) {
			inFile[move.File] = append(inFile[move.File], move)
		}
	}
	var changes []regraft.Change
	for _, change := range plain.apply() {
		slices.Reverse(inFile[change.File])
		changes = append(append(changes, inFile[change.File]...), change)
		delete(inFile, change.File)
	}
	r.Changes = changes
}

func isMove(change regraft.Change) bool { return change.Kind == regraft.Moved }

// plainFileMoves replaces the removal and the addition of a plain file by its move and what changed in it.
type plainFileMoves struct {
	result *Result
	// removals and additions hold positions in the result's changes by file, and replacements are by position.
	removals, additions map[string]int
	replacements        map[int][]regraft.Change
}

func newPlainFileMoves(r *Result) plainFileMoves {
	m := plainFileMoves{r, map[string]int{}, map[string]int{}, map[int][]regraft.Change{}}
	for i, change := range slices.Backward(r.Changes) {
		if isOfPlainFile(change) && change.Kind == regraft.Removed {
			m.removals[change.File] = i
		} else if isOfPlainFile(change) && change.Kind == regraft.Added {
			m.additions[change.File] = i
		}
	}
	return m
}

// add returns false if the move is not that of a plain file.
func (m plainFileMoves) add(move regraft.Change) bool {
	from, to := move.Local.Text, move.File
	removal, isRemoved := m.removals[from]
	addition, isAdded := m.additions[to]
	if !isOfPlainFile(move) || !isRemoved || !isAdded {
		return false
	}
	oldFile, _ := m.result.Before.File(from)
	newFile, _ := m.result.Package.File(to)
	// Neither can fail, since a package already holds a file of this name.
	before, _ := regraft.NewPackage(map[string]regraft.File{to: oldFile})
	after, _ := regraft.NewPackage(map[string]regraft.File{to: newFile})
	changes := append([]regraft.Change{move}, diff.Changes(before, after, allValues)...)
	for i := range changes {
		changes[i].Cause = m.result.Changes[addition].Cause
	}
	m.replacements[addition], m.replacements[removal] = changes, nil
	delete(m.removals, from)
	delete(m.additions, to)
	return true
}

func (m plainFileMoves) apply() (changes []regraft.Change) {
	for i, change := range m.result.Changes {
		if replacement, isReplaced := m.replacements[i]; isReplaced {
			changes = append(changes, replacement...)
		} else {
			changes = append(changes, change)
		}
	}
	return changes
}

func isOfPlainFile(change regraft.Change) bool {
	return change.Resource == regraft.ResourceID{} && change.Path == ""
}
