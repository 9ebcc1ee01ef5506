package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// findVersion returns the whole name of the version that ref asks for, and its commit.
func findVersion(ctx context.Context, repo repository, ref regraft.Ref) (string, gitdb.Hash, error) {
	byCommit := func(name, commit string) (string, gitdb.Hash, error) {
		found, err := findCommit(ctx, repo, commit, ref)
		if err != nil {
			return "", gitdb.Hash{}, err
		}
		return name, found.Hash, nil
	}
	if _, isCommit := gitdb.ParseHash(ref.Version); isCommit {
		return byCommit(ref.Version, ref.Version)
	}
	refs, err := listOnce(ctx, repo)
	if err != nil {
		return "", gitdb.Hash{}, err
	}
	name, found, err := refs.find(ref)
	switch {
	case errors.Is(err, regraft.ErrNotFound) && looksLikeCommit(ref.Version):
		if name, commit, commitErr := byCommit(ref.Version, ref.Version); !errors.Is(commitErr, regraft.ErrNotFound) {
			return name, commit, commitErr
		}
		return "", gitdb.Hash{}, err
	case err != nil:
		return "", gitdb.Hash{}, err
	case !found.Peeled.IsZero():
		return name, found.Peeled, nil
	case repo.objects().Has(found.Hash):
		return byCommit(name, found.Hash.String())
	}
	if _, isLocal := repo.(local); isLocal {
		return byCommit(name, found.Hash.String())
	}
	return name, found.Hash, nil
}

func (l *listing) find(ref regraft.Ref) (string, gitdb.Ref, error) {
	version := ref.Version
	if version == "" || version == "HEAD" {
		return l.findHead()
	}
	if found, ok := l.refs.Get(version); ok && strings.HasPrefix(version, gitdb.Tags) {
		return version, found, nil
	}
	for dir := range selfAndParents(ref.Dir()) {
		if found, ok := l.refs.Get(gitdb.Tags + dir + "/" + version); ok {
			return dir + "/" + version, found, nil
		}
	}
	for _, namespace := range []string{gitdb.Branches, gitdb.Tags, "", "refs/"} {
		if found, ok := l.refs.Get(namespace + version); ok {
			return version, found, nil
		}
	}
	if dirs := l.porchDirs(ref); len(dirs) == 1 {
		if found, ok := l.refs.Get(gitdb.Tags + dirs[0] + "/" + version); ok {
			return dirs[0] + "/" + version, found, nil
		}
	}
	return "", gitdb.Ref{}, fmt.Errorf("version %q %w: %s", version, regraft.ErrNotFound, l.suggest(ref))
}

func (l *listing) findHead() (string, gitdb.Ref, error) {
	if hash, detached := gitdb.ParseHash(l.head); detached {
		return l.head, gitdb.Ref{Hash: hash}, nil
	}
	if found, ok := l.refs.Get(l.head); ok {
		return strings.TrimPrefix(l.head, gitdb.Branches), found, nil
	}
	return "", gitdb.Ref{}, fmt.Errorf("default branch %w: %s", regraft.ErrNotFound, l.suggest(regraft.Ref{Version: "main"}))
}

// selfAndParents yields dir and each directory above it, but not the root.
func selfAndParents(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir != "" && dir != "." && yield(dir) {
			dir = path.Dir(dir)
		}
	}
}

func (l *listing) versions(ref regraft.Ref) []string {
	if dirs := l.porchDirs(ref); len(dirs) == 1 {
		// Only the whole name is sure to lead back to this directory.
		versions := l.tagsIn(dirs[0] + "/")
		for i, version := range versions {
			versions[i] = dirs[0] + "/" + version
		}
		return versions
	}
	for dir := range selfAndParents(ref.Dir()) {
		if versions := l.tagsIn(dir + "/"); len(versions) > 0 {
			return versions
		}
	}
	return l.tagsIn("")
}

// tagsIn returns the last part of each tag that is the prefix and one more part.
func (l *listing) tagsIn(prefix string) []string {
	var names []string
	for _, tag := range l.refs.Under(gitdb.Tags + prefix) {
		if name := tag.Name[len(gitdb.Tags)+len(prefix):]; !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	return names
}

// porchDir returns the directory that ref means if Porch wrote it, and that is not ref.Dir().
// Porch leaves the registered directory of a repository out of the directory, but not out of the
// tag or branch: "web" at "base/web/v1" lies in base/web.
func porchDir(ref regraft.Ref) (string, bool) {
	dir := path.Dir(strings.TrimPrefix(strings.TrimPrefix(ref.Version, draftsPrefix), proposedPrefix))
	return dir, ref.Dir() != "" && strings.HasSuffix(dir, "/"+ref.Dir())
}

// porchDirs returns the directories other than ref.Dir() that ref may mean, going by the tags.
// kpt starts a directory with a slash, and Porch does not.
func (l *listing) porchDirs(ref regraft.Ref) []string {
	if strings.HasPrefix(ref.Directory, "/") || ref.Dir() == "" {
		return nil
	}
	if dir, ok := porchDir(ref); ok {
		return []string{dir}
	}
	if len(l.tagsIn(ref.Dir()+"/")) > 0 {
		return nil
	}
	var dirs []string
	for _, tag := range l.refs.Under(gitdb.Tags) {
		ref.Version = tag.Name[len(gitdb.Tags):]
		if dir, ok := porchDir(ref); ok && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// findDirectory returns the tree that ref names in a commit.
func findDirectory(db *gitdb.DB, commit *gitdb.Commit, ref regraft.Ref) (gitdb.Hash, error) {
	dirs := []string{ref.Dir()}
	if dir, ok := porchDir(ref); ok {
		if dirs = append(dirs, dir); !strings.HasPrefix(ref.Directory, "/") {
			slices.Reverse(dirs)
		}
	}
	for _, dir := range dirs {
		if entry, err := db.Lookup(commit.Tree, dir); err != nil || entry.IsDir() {
			return entry.Hash, err
		}
	}
	at := commit.Hash.String()[:12]
	if ref.Version != "" {
		at = ref.Version + " (" + at + ")"
	}
	return gitdb.Hash{}, fmt.Errorf("directory %q %w at %s: %s", "/"+ref.Dir(), regraft.ErrNotFound, at, suggestDirectory(db, commit.Tree, ref.Dir()))
}
