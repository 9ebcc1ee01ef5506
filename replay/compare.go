package replay

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/textmerge"
	"github.com/regraft/regraft/merge"
)

// equalButForMarks reports whether two states have the same bytes, tracking marks aside.
func equalButForMarks(a, b *regraft.Package) bool {
	if a.Len() != b.Len() {
		return false
	}
	for name, file := range a.All() {
		other, ok := b.File(name)
		if !ok || file != other && !unmarked(name, file).Equal(unmarked(name, other)) {
			return false
		}
	}
	return true
}

func unmarked(name string, file regraft.File) *regraft.Package {
	pkg, _ := regraft.NewPackage(map[string]regraft.File{name: file}) // it comes from a valid package
	if bare, err := krm.Unmark(pkg); err == nil {
		return bare
	}
	return pkg
}

// upstreamChanges leaves out that the lock has moved.
func upstreamChanges(before, after *regraft.Package) []regraft.Change {
	return slices.DeleteFunc(merge.Diff(before, after), func(change regraft.Change) bool {
		return change.File == regraft.KptfileName &&
			(regraft.FieldPath("upstream").Contains(change.Path) || regraft.FieldPath("upstreamLock").Contains(change.Path))
	})
}

// moveLines corrects the lines of conflicts that arose in an earlier state for what later tasks did.
func (h *history) moveLines() {
	type place struct {
		task int
		file string
	}
	diffs := map[place][]textmerge.Hunk{}
	for i, conflict := range h.Conflicts {
		at := place{conflict.Task, conflict.File}
		hunks, known := diffs[at]
		if !known {
			then, _ := h.steps[at.task].unrendered.File(at.file)
			now, _ := h.Package.File(at.file)
			hunks = textmerge.Diff(textmerge.Lines(then.Content), textmerge.Lines(now.Content))
			diffs[at] = hunks
		}
		h.Conflicts[i].Line = textmerge.LineAfter(hunks, conflict.Line)
	}
}
