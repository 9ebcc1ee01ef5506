package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/derived"
)

// edits knows the fields that the patches so far have set.
type edits struct {
	// unread holds patches whose fields nobody has asked for yet. Most replays never do.
	unread   []step
	subjects map[string]bool
	paths    map[resourceInFile][]regraft.FieldPath
}

// resourceInFile leaves out the namespace, which functions often set.
type resourceInFile struct{ file, kind, name string }

func resourceAt(at regraft.Location) resourceInFile {
	return resourceInFile{at.File, at.Resource.Kind, at.Resource.Name}
}

func (e *edits) note(before, after *regraft.Package) {
	e.unread = append(e.unread, step{before: before, after: after})
}

func (e *edits) exist() bool { return len(e.unread) > 0 || len(e.subjects) > 0 }

func (e *edits) cover(field regraft.Conflict) bool {
	if e.subjects == nil {
		e.subjects, e.paths = map[string]bool{}, map[resourceInFile][]regraft.FieldPath{}
	}
	for _, patch := range e.unread {
		for _, edit := range derived.Overwrites(patch.after, patch.before, nil) {
			e.subjects[edit.Subject] = true
			e.paths[resourceAt(edit.Location)] = append(e.paths[resourceAt(edit.Location)], edit.Path)
		}
	}
	e.unread = nil
	return e.subjects[field.Subject] ||
		slices.ContainsFunc(e.paths[resourceAt(field.Location)], func(path regraft.FieldPath) bool { return path.Contains(field.Path) })
}

// rerun runs functions on the new state that turned before into after in the old history. It returns
// their output, and then that with those edits put back which they did not use to overwrite.
func (b *rebase) rerun(ctx context.Context, run functions, state, before, after *regraft.Package) (output, kept *regraft.Package, err error) {
	rendered, err := b.runner.renderTraced(ctx, state, run, b.edits.exist())
	if err != nil {
		return nil, nil, err
	}
	if output = rendered.Package; !b.edits.exist() {
		return output, output, nil
	}
	lost := slices.DeleteFunc(derived.Overwrites(state, output, rendered.Writes, b.steps[0].after), func(field derived.Overwrite) bool {
		return !b.edits.cover(field.Conflict)
	})
	if len(lost) == 0 {
		return output, output, nil
	}
	if lost, err = b.withoutOverwrittenBefore(lost, before, after); err != nil {
		return nil, nil, err
	}
	var restore []derived.Overwrite
	for _, field := range lost {
		if !run.own {
			field.Step = run.extra[0].Image
		}
		conflict, err := b.decide(field.Conflict)
		if err != nil {
			return nil, nil, err
		}
		if b.Conflicts = append(b.Conflicts, conflict); conflict.Kept == regraft.Local {
			restore = append(restore, field)
		}
	}
	kept, err = derived.Restore(output, restore)
	return output, kept, err
}

func (b *rebase) withoutOverwrittenBefore(fields []derived.Overwrite, before, after *regraft.Package) (_ []derived.Overwrite, err error) {
	if before, err = b.renames.mark(before); err != nil {
		return nil, err
	}
	if after, err = b.renames.mark(after); err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for _, field := range derived.Overwrites(before, after, nil) {
		known[field.Subject] = true
	}
	return slices.DeleteFunc(fields, func(field derived.Overwrite) bool { return known[field.Subject] }), nil
}

// decide settles a conflict as a merge would, or else as it was settled for this task before.
func (b *rebase) decide(conflict regraft.Conflict) (_ regraft.Conflict, err error) {
	conflict.Task = len(b.Tasks)
	side := cmp.Or(b.runner.Decisions[conflict.ID], b.runner.Decisions[conflict.Subject], b.old.Tasks[conflict.Task].Pin.Decisions[conflict.ID])
	if side == "" && b.runner.Policy != nil {
		if side, err = b.runner.Policy(conflict); err != nil {
			return conflict, err
		}
	}
	if side != "" && side != regraft.Local && side != regraft.Upstream {
		return conflict, fmt.Errorf("%s: %q is no side; choose %s or %s", conflict.Location, side, regraft.Local, regraft.Upstream)
	}
	conflict.Kept, conflict.Settled = cmp.Or(side, regraft.Local), side != ""
	return conflict, nil
}
