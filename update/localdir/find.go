package localdir

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/parallel"
)

// Found is a package that [Find] found.
type Found struct {
	// Dir begins with the directory that was searched.
	Dir string
	// Nested says that the package is a subpackage of another that was found.
	Nested bool
	// NoUpstream says that the Kptfile names no upstream.
	NoUpstream bool
}

// Find returns the packages in and below dir, each before those that it holds. A subpackage with no
// upstream of its own is a part of its parent, and is left out. Hidden directories and symlinks are not searched.
//
// A directory or Kptfile that cannot be read counts as a package, so that loading it reports the fault.
func Find(ctx context.Context, dir string) ([]Found, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("%w; name the directory that holds the packages", err)
	}
	found := findBelow(ctx, Found{Dir: filepath.Clean(dir)}, entries)
	parallel.WithIO(len(found), func(i int) { found[i].NoUpstream = lacksUpstream(found[i].Dir) })
	return slices.DeleteFunc(found, func(f Found) bool { return f.Nested && f.NoUpstream }), ctx.Err()
}

func findBelow(ctx context.Context, at Found, entries []fs.DirEntry) (found []Found) {
	if slices.ContainsFunc(entries, marksPackage) {
		found, at.Nested = append(found, at), true
	}
	for _, entry := range entries {
		if !isSearched(entry) || ctx.Err() != nil {
			continue
		}
		below := Found{Dir: filepath.Join(at.Dir, entry.Name()), Nested: at.Nested}
		if entries, err := os.ReadDir(below.Dir); err == nil {
			found = append(found, findBelow(ctx, below, entries)...)
		} else {
			found = append(found, below)
		}
	}
	return found
}

// marksPackage also accepts a journal, since the Kptfile is the last file that a new package gets.
func marksPackage(entry fs.DirEntry) bool {
	return entry.Name() == regraft.KptfileName || isJournalFile(entry.Name())
}

func isSearched(entry fs.DirEntry) bool {
	return entry.IsDir() && !strings.HasPrefix(entry.Name(), ".")
}

// lacksUpstream is false for a Kptfile that cannot be read.
func lacksUpstream(dir string) bool {
	name := filepath.Join(dir, regraft.KptfileName)
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > regraft.MaxFileSize {
		return false
	}
	content, err := os.ReadFile(name)
	if err != nil {
		return false
	}
	pkg, err := regraft.FromMap(map[string]string{regraft.KptfileName: string(content)})
	if err != nil {
		return false
	}
	kptfile, err := pkg.Kptfile()
	return err == nil && kptfile.Upstream.Repo == "" && kptfile.Lock.Repo == ""
}
