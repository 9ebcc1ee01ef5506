package update

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/derived"
)

// finishRendering raises a conflict for each edit that the functions overwrote, puts back those
// that are to stay, and makes the outcome the result's package.
func (r Request) finishRendering(ctx context.Context, run *rendering, res *Result) error {
	edits, err := r.overwrittenEdits(ctx, run)
	if err != nil {
		return err
	}
	// A field that was kept against upstream and then overwritten is one conflict, the one that names the input.
	type place struct {
		file  string
		line  int
		local string
	}
	keptInMerge, replaced := map[place]regraft.Conflict{}, map[question]bool{}
	for _, conflict := range res.Conflicts {
		if conflict.Kept == regraft.Local && (conflict.Kind == regraft.BothChanged || conflict.Kind == regraft.Overwritten) {
			keptInMerge[place{conflict.File, conflict.Line, conflict.Local.Text}] = conflict
		}
	}
	var kept []derived.Overwrite
	for i := range edits {
		edit, decider := &edits[i], r
		if earlier, ok := keptInMerge[place{edit.File, edit.Line, edit.Local.Text}]; ok {
			replaced[questionOf(earlier)] = true
			if decider.Policy = nil; earlier.Settled {
				decider.Policy = func(regraft.Conflict) (regraft.Side, error) { return regraft.Local, nil }
			}
		}
		if edit.Conflict, err = decider.decide(edit.Conflict); err != nil {
			return err
		}
		if edit.Kept == regraft.Local {
			kept = append(kept, *edit)
		}
	}
	lost, err := run.keep(ctx, kept)
	if err != nil {
		return err
	}
	res.Conflicts = slices.DeleteFunc(res.Conflicts, func(c regraft.Conflict) bool { return replaced[questionOf(c)] })
	for _, edit := range edits {
		if lost[edit.Subject] {
			edit.Kept, edit.Settled = regraft.Upstream, true // by whoever mandated the function
		}
		res.Conflicts = append(res.Conflicts, edit.Conflict)
	}
	if len(edits) > 0 {
		sortConflicts(res.Conflicts)
	}
	res.Warnings = append(res.Warnings, r.derivation.warnings...)
	return run.finish(ctx, res, !r.probe)
}

// overwrittenEdits renders the base only if the functions changed a value that upstream never had.
func (r Request) overwrittenEdits(ctx context.Context, run *rendering) ([]derived.Overwrite, error) {
	if len(run.overwrites(r.Base.Content, r.Target.Content)) == 0 {
		return nil, nil
	}
	unedited, err := r.derivation.unedited(ctx)
	if err != nil {
		return nil, err
	}
	return r.derivation.values.DropDerived(run.overwrites(r.Base.Content, r.Target.Content, unedited)), nil
}
