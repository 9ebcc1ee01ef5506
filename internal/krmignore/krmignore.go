// Package krmignore says which package a file belongs to, and whether that package hides it from functions.
package krmignore

import (
	"path"
	"strings"

	gitignore "github.com/monochromegane/go-gitignore"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/textfile"
)

const fileName = ".krmignore"

// Owner returns the directory of the nearest Kptfile at or above a file, and "." if there is none.
func Owner(pkg *regraft.Package, file string) string {
	dir := path.Dir(file)
	for dir != "." {
		if kptfile, ok := pkg.File(dir + "/" + regraft.KptfileName); ok && kptfile.Mode != regraft.Symlink {
			break
		}
		dir = path.Dir(dir)
	}
	return dir
}

// Hidden returns a test of whether the .krmignore beside a file's own Kptfile hides it.
// The patterns are read by the library that kpt reads them with.
func Hidden(pkg *regraft.Package) func(file string) bool {
	matchers := map[string]gitignore.IgnoreMatcher{}
	for name, file := range pkg.All() {
		if path.Base(name) == fileName && file.Mode != regraft.Symlink {
			matchers[path.Dir(name)] = gitignore.NewGitIgnoreFromReader(path.Dir(name), strings.NewReader(patterns(file.Content)))
		}
	}
	return func(file string) bool {
		if len(matchers) == 0 {
			return false
		}
		owner := Owner(pkg, file)
		matcher := matchers[owner]
		if matcher == nil {
			return false
		}
		for dir := path.Dir(file); dir != owner; dir = path.Dir(dir) {
			if matcher.Match(dir, true) {
				return true
			}
		}
		return matcher.Match(file, false)
	}
}

// patterns drops the lines without a name, on which the library panics.
func patterns(content string) string {
	var kept strings.Builder
	for line := range strings.Lines(textfile.Plain(content)) {
		if strings.Trim(line, "!/ \r\n") != "" {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
