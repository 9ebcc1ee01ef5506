package pkgupdate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/regraft/regraft/update/localdir"
)

// packageFilter says which of the packages below DIR the pattern DIR/... stands for in a command.
type packageFilter func(localdir.Found) bool

func anyPackage(localdir.Found) bool { return true }

// withUpstream suits a command that needs a package's base or its versions.
func withUpstream(found localdir.Found) bool { return !found.NoUpstream }

// outermost suits a command whose work on a package covers the package's subpackages.
func outermost(found localdir.Found) bool { return !found.Nested }

// cutPattern returns the DIR of DIR/..., and whether the operand is such a pattern.
func cutPattern(operand string) (dir string, isPattern bool) {
	parent, last := filepath.Split(strings.TrimSuffix(operand, "/"))
	if last != "..." {
		return operand, false
	}
	return cmp.Or(parent, "."), true
}

// expandDirs replaces each DIR/... with the packages in and below DIR, less those that an earlier operand named.
// A pattern that matches no package is an error.
func expandDirs(ctx context.Context, operands []string, filter packageFilter) (dirs []string, err error) {
	named := map[string]bool{}
	for _, operand := range operands {
		matches, err := expandDir(ctx, operand, filter)
		if err != nil {
			return nil, err
		}
		for _, dir := range matches {
			if key := absolute(dir); !named[key] {
				dirs, named[key] = append(dirs, dir), true
			}
		}
	}
	return dirs, nil
}

func expandDir(ctx context.Context, operand string, filter packageFilter) (dirs []string, err error) {
	root, isPattern := cutPattern(operand)
	if !isPattern {
		return []string{operand}, nil
	}
	all, err := localdir.Find(ctx, root)
	if err != nil {
		return nil, err
	}
	for _, found := range all {
		if filter(found) {
			dirs = append(dirs, found.Dir)
		}
	}
	switch {
	case len(all) == 0:
		return nil, fmt.Errorf("there is no package in or below %s; a package is a directory with a Kptfile", filepath.Clean(root))
	case len(dirs) == 0:
		return nil, fmt.Errorf(`no package in or below %s has an upstream; see "pkgupdate adopt --help"`, filepath.Clean(root))
	}
	return dirs, nil
}

// absolute returns one spelling for all that name a directory, symlinks aside.
func absolute(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil {
		return abs
	}
	return filepath.Clean(dir)
}

// packageTarget is a package that an operand DIR[@REF] or DIR/...[@REF] names.
type packageTarget struct {
	dir, version string
	// isMatch says that a pattern named the package.
	isMatch bool
	err     error
}

// expandTargets is expandDirs for operands that may name a version. A pattern passes over a package that
// another operand names, so the package can have a version of its own.
func expandTargets(ctx context.Context, operands []string) (targets []packageTarget, err error) {
	given, named := make([]packageTarget, len(operands)), map[string]bool{}
	for i, operand := range operands {
		given[i].dir, given[i].version = splitOperand(operand)
		if strings.HasSuffix(operand, "@") && given[i].dir != operand {
			given[i].err = errors.New(`there is no version after "@"; name one, or leave the "@" out`)
		}
		named[absolute(given[i].dir)] = true
	}
	for _, target := range given {
		dirs, err := expandDir(ctx, target.dir, withUpstream)
		if err != nil {
			return nil, err
		}
		_, target.isMatch = cutPattern(target.dir)
		for _, dir := range dirs {
			if key := absolute(dir); !target.isMatch || !named[key] {
				target.dir, named[key] = dir, true
				targets = append(targets, target)
			}
		}
	}
	return targets, nil
}

// exists reports whether there is something at a path or, for a pattern, at its DIR.
func exists(operand string) bool {
	dir, _ := cutPattern(operand)
	_, err := os.Stat(dir)
	return err == nil
}

// patchDir returns the path under which git apply looks for a directory: from the top of the work tree that
// the command runs in, even if it runs further down, or else from the current directory.
func patchDir(dir string) string {
	top := realPath(".")
	for above := top; ; above = filepath.Dir(above) {
		if _, err := os.Lstat(filepath.Join(above, ".git")); err == nil {
			top = above
			break
		}
		if above == filepath.Dir(above) {
			break
		}
	}
	relative, _ := relativeDir(top, dir)
	return relative
}
