package update

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/tasks"
)

// recorded is what the stage record gives: the package to write, and the task list that produces it.
type recorded struct {
	// rendered has its content with the records in the Kptfile, and its conflicts at their final lines.
	rendered
	// earlier are the conflicts that were on record before the operation, and are still open.
	earlier []regraft.Conflict
	tasks   []tasks.Task
}

// record is the stage that notes open conflicts in the Kptfile, and then has extendList give the package its task list.
func (e *Engine) record(ctx context.Context, in inputs, out rendered, extendList func(rendered) (history, error)) (recorded, error) {
	earlier, err := e.earlierConflicts(ctx, in, out)
	if err != nil {
		return recorded{}, err
	}
	if out.content, err = in.withRenamedSubjects(out.content); err != nil {
		return recorded{}, err
	}
	rec, err := e.recordConflicts(ctx, in, out, earlier, e.choicesToKeep(in, out.conflicts))
	if err != nil {
		return rec, err
	}
	h, err := extendList(rec.rendered)
	return rec.withHistory(h).withLastingAsWarnings(in.local), err
}

func (r recorded) withHistory(h history) recorded {
	r.tasks, r.warnings = h.tasks, slices.Concat(r.warnings, h.warnings)
	return r
}

// earlierConflicts returns the conflicts on record that are open before an operation, less the
// conflicts with functions: the operation's render has raised those anew if they still stand.
func (e *Engine) earlierConflicts(ctx context.Context, in inputs, out rendered) ([]openConflict, error) {
	records := maps.Clone(in.local.records)
	maps.DeleteFunc(records, func(_ string, rec conflictRecord) bool { return out.rendering != nil && rec.Unrendered })
	return e.newFinder(in.local, in.base, in.workMemory).findOpen(ctx, records)
}

// recordConflicts leaves on record the open conflicts of an operation, and the earlier ones that it has not
// overtaken. The choices in lasting are to hold in later releases too.
func (e *Engine) recordConflicts(ctx context.Context, in inputs, out rendered, earlier []openConflict, lasting []regraft.Conflict) (recorded, error) {
	ofSubpackages, err := e.subpackageConflicts(ctx, out.content)
	result, records := recorded{rendered: out, earlier: ofSubpackages}, map[string]conflictRecord{}
	if err != nil || len(out.conflicts)+len(in.local.records)+len(lasting) == 0 {
		return result, err
	}
	final, err := readLocal(Revision{RevisionInfo: in.local.RevisionInfo, Content: out.content})
	if err != nil {
		return result, err
	}
	if out.replayed != nil {
		final.Tasks = out.replayed.tasks
	} else {
		final.Tasks = in.local.Tasks
	}
	finder, overtaken := e.newFinder(final, in.target, in.workMemory), map[string]bool{}
	subpackages := in.local.subpackages.movedAs(in.cache.Read(in.local.Content), in.cache.Read(out.content))
	for _, c := range out.conflicts {
		overtaken[c.ID] = true
		if !c.Settled {
			rec := conflictRecord{Version: recordVersion, Base: in.base.Lock, Subpackages: subpackages.around(c.File)}
			now, err := finder.newRecord(ctx, c, rec, out.rendering)
			if err != nil {
				return result, err
			}
			records[c.ID], overtaken[now.ID] = now.record, true
		}
	}
	var still []openConflict
	for _, c := range earlier {
		now, stands, err := finder.relocate(ctx, c)
		if err != nil {
			return result, err
		}
		if stands && !overtaken[c.recordID] && !overtaken[now.ID] {
			still, records[c.recordID] = append(still, now), now.record
		}
	}
	if result.content, err = withRecords(out.content, in.local.records, records); err != nil {
		return result, err
	}
	if result.content, err = withLastingDecisions(result.content, lasting); err != nil {
		return result, err
	}
	before, after := in.cache.Read(out.content), in.cache.Read(result.content)
	result.conflicts, result.earlier = unrender.Relocate(out.conflicts, before, after), unrender.Relocate(conflictsOf(still), before, after)
	result.earlier = append(result.earlier, ofSubpackages...)
	sortConflicts(result.conflicts)
	return result, nil
}

// choicesToKeep returns the conflicts whose choices [Always] makes last.
func (e *Engine) choicesToKeep(in inputs, conflicts []regraft.Conflict) []regraft.Conflict {
	if !e.always {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(conflicts), func(c regraft.Conflict) bool {
		return !c.Settled || in.local.lasting.of(c, in.local.Content) == c.Kept
	})
}

// withLastingAsWarnings turns each conflict that a lasting decision kept for local into a warning.
func (r recorded) withLastingAsWarnings(local localPackage) recorded {
	r.warnings = slices.Clip(r.warnings)
	r.conflicts = slices.DeleteFunc(slices.Clone(r.conflicts), func(c regraft.Conflict) bool {
		isDecided := c.Kept == regraft.Local && local.lasting.of(c, local.Content) == regraft.Local
		if isDecided {
			r.warnings = append(r.warnings, fmt.Sprintf("%s: local stays, as was decided for good", c.Location))
		}
		return isDecided
	})
	return r
}

func sortConflicts(conflicts []regraft.Conflict) {
	slices.SortStableFunc(conflicts, func(a, b regraft.Conflict) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
}
