package pkgupdate

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/update"
)

// realPath returns an absolute path without symlinks, so that two names of one directory are equal.
func realPath(dir string) string {
	absolute, _ := filepath.Abs(dir)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(resolved, absolute)
}

// relativeDir returns inner's path within outer, with slashes, if inner is outer or lies below it.
func relativeDir(outer, inner string) (string, bool) {
	relative, err := filepath.Rel(outer, inner)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// spellLike returns a real path as the user would write it: relative to the working directory, if given is.
func spellLike(given, path string) string {
	if relative, err := filepath.Rel(realPath("."), path); err == nil && !filepath.IsAbs(given) {
		return relative
	}
	return path
}

// groupNested returns the indexes of real paths, in one group for each outermost directory.
// Within a group, a directory comes after those that hold it.
func groupNested(paths []string) (groups [][]int) {
	order := make([]int, len(paths))
	for i := range order {
		order[i] = i
	}
	const separator = string(filepath.Separator)
	slices.SortStableFunc(order, func(a, b int) int { return strings.Compare(paths[a]+separator, paths[b]+separator) })
	for _, i := range order {
		if last := len(groups) - 1; last >= 0 {
			if _, isInside := relativeDir(paths[groups[last][0]], paths[i]); isInside {
				groups[last] = append(groups[last], i)
				continue
			}
		}
		groups = append(groups, []int{i})
	}
	return groups
}

// parentConflicts are the conflicts in a subpackage that a package around it has on record,
// since that package's update raised them.
type parentConflicts struct {
	// dir is the package that can settle them.
	dir string
	// conflicts have their paths relative to the subpackage.
	conflicts []regraft.Conflict
}

// loadParentConflicts returns the open conflicts that lie in the package at given, and are not among own.
func loadParentConflicts(
	ctx context.Context, engine *update.Engine, functions *renderFlags, given string, own []regraft.Conflict,
) (found parentConflicts, err error) {
	path := realPath(given)
	// The outermost package lists the conflicts of those inside it.
	for dir := path; filepath.Dir(dir) != dir; {
		dir = filepath.Dir(dir)
		if kptfile, _ := os.ReadFile(filepath.Join(dir, regraft.KptfileName)); krm.MayMention(string(kptfile), krm.ConflictPrefix) {
			found.dir = dir
		}
	}
	if found.dir == "" {
		return found, nil
	}
	all, err := loadConflicts(ctx, engine, functions, found.dir)
	subpackage, _ := relativeDir(found.dir, path)
	found.dir = spellLike(given, found.dir)
	for _, conflict := range all {
		var isInside bool
		conflict.File, isInside = strings.CutPrefix(conflict.File, subpackage+"/")
		if isInside && !hasConflict(own, conflict.ID) {
			found.conflicts = append(found.conflicts, conflict)
		}
	}
	return found, err
}

func hasConflict(conflicts []regraft.Conflict, id string) bool {
	return slices.ContainsFunc(conflicts, func(conflict regraft.Conflict) bool { return conflict.ID == id })
}
