package update

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
)

// addMoves lists each rename that the strategy guessed, before the first change in its file. A diff
// shows a renamed key or text file only as a removal and an addition, and the guess is worth a look.
func (r *Result) addMoves(moves []regraft.Change) {
	listed := map[[3]string]bool{}
	keyOf := func(c regraft.Change) [3]string { return [3]string{c.File, c.Local.Text, c.Result.Text} }
	for _, change := range r.Changes {
		if isMove(change) {
			listed[keyOf(change)] = true
		}
	}
	for _, move := range moves {
		if listed[keyOf(move)] || r.listAsMovedFile(move) {
			continue
		}
		if i := slices.IndexFunc(r.Changes, func(c regraft.Change) bool { return c.File == move.File }); i >= 0 {
			r.Changes = slices.Insert(r.Changes, i, move)
		}
	}
}

func isMove(change regraft.Change) bool { return change.Kind == regraft.Moved }

// listAsMovedFile replaces the removal and the addition of a plain file by its move and what changed in it.
// It returns false if the move is not that of a plain file.
func (r *Result) listAsMovedFile(move regraft.Change) bool {
	from, to := move.Local.Text, move.File
	indexOf := func(kind regraft.ChangeKind, name string) int {
		return slices.IndexFunc(r.Changes, func(c regraft.Change) bool { return c.Kind == kind && c.File == name && isOfPlainFile(c) })
	}
	if !isOfPlainFile(move) {
		return false
	}
	removal, addition := indexOf(regraft.Removed, from), indexOf(regraft.Added, to)
	if removal < 0 || addition < 0 {
		return false
	}
	oldFile, _ := r.Before.File(from)
	newFile, _ := r.Package.File(to)
	// Neither can fail, since a package already holds a file of this name.
	before, _ := regraft.NewPackage(map[string]regraft.File{to: oldFile})
	after, _ := regraft.NewPackage(map[string]regraft.File{to: newFile})
	changes := append([]regraft.Change{move}, diff.Changes(before, after, allValues)...)
	for i := range changes {
		changes[i].Cause = r.Changes[addition].Cause
	}
	r.Changes = slices.Replace(r.Changes, addition, addition+1, changes...)
	removal = indexOf(regraft.Removed, from)
	r.Changes = slices.Delete(r.Changes, removal, removal+1)
	return true
}

func isOfPlainFile(change regraft.Change) bool {
	return change.Resource == regraft.ResourceID{} && change.Path == ""
}
