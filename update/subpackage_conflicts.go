package update

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/krm"
)

// A subpackage that was updated by itself has its conflicts on record in its own Kptfile.
// They count as conflicts of each package around it too.

// subpackagesWithRecords returns the directories of the outermost subpackages that may have conflicts on record.
func subpackagesWithRecords(pkg *regraft.Package) (dirs []string) {
	hasRecords := map[string]bool{}
	for dir, file := range downstream.Kptfiles(pkg) {
		if dir != "." && krm.MayMention(file.Content, krm.ConflictPrefix) {
			hasRecords[dir], dirs = true, append(dirs, dir)
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool {
		for dir != "." {
			dir = path.Dir(dir)
			if hasRecords[dir] {
				return true
			}
		}
		return false
	})
}

// subpackageConflicts returns the open conflicts that subpackages have on record, with paths from pkg's root.
func (e *Engine) subpackageConflicts(ctx context.Context, pkg *regraft.Package) (all []regraft.Conflict, err error) {
	for _, dir := range subpackagesWithRecords(pkg) {
		conflicts, err := e.Conflicts(ctx, Revision{Content: pkg.Sub(dir)})
		if err != nil {
			return nil, fmt.Errorf("subpackage %s: %w", dir, err)
		}
		all = append(all, inSubpackage(dir, conflicts)...)
	}
	return all, nil
}

func inSubpackage(dir string, conflicts []regraft.Conflict) []regraft.Conflict {
	for i := range conflicts {
		conflicts[i].File = path.Join(dir, conflicts[i].File)
	}
	return conflicts
}

// idsOnRecord returns the IDs of the conflicts that a package, or any subpackage in it, has on record.
func idsOnRecord(pkg *regraft.Package) (ids []string) {
	for dir := range downstream.Kptfiles(pkg) {
		kptfile, err := readKptfile(pkg, dir)
		if err != nil {
			continue
		}
		for key, record := range kptfile.Annotations {
			if id, isRecord := strings.CutPrefix(key, krm.ConflictPrefix); isRecord && record != "" {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// splitDecisions returns the decisions that are left for the root's records, and by directory those for
// subpackages. Copies of one subpackage can have the same conflict, and one decision then settles it in each.
func splitDecisions(local localPackage, decisions map[string]regraft.Side) (own map[string]regraft.Side, byDir map[string]map[string]regraft.Side) {
	own, byDir = maps.Clone(decisions), map[string]map[string]regraft.Side{}
	for _, dir := range subpackagesWithRecords(local.Content) {
		for _, id := range idsOnRecord(local.Content.Sub(dir)) {
			side, isDecided := decisions[id]
			if !isDecided {
				continue
			}
			if byDir[dir] == nil {
				byDir[dir] = map[string]regraft.Side{}
			}
			byDir[dir][id] = side
			if _, inRoot := local.records[id]; !inRoot {
				delete(own, id)
			}
		}
	}
	return own, byDir
}

// settleInSubpackages returns the content with each subpackage's decisions applied, and the conflicts that they settled.
func (e *Engine) settleInSubpackages(
	ctx context.Context, content *regraft.Package, byDir map[string]map[string]regraft.Side,
) (_ *regraft.Package, settled []openConflict, err error) {
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		res, err := e.Settle(ctx, Revision{Content: content.Sub(dir)}, byDir[dir], WithoutTasks())
		if err != nil {
			return nil, nil, fmt.Errorf("subpackage %s: %w", dir, err)
		}
		if content, err = withSubtree(content, dir, res.Package); err != nil {
			return nil, nil, err
		}
		for _, conflict := range inSubpackage(dir, res.Conflicts) {
			settled = append(settled, openConflict{Conflict: conflict, recordID: conflict.ID})
		}
	}
	return content, settled, nil
}
