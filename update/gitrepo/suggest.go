package gitrepo

import (
	"fmt"
	"path"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/suggest"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// suggest names the versions and branches that are most like the one that was not found.
func (l *listing) suggest(ref regraft.Ref) string {
	if whole, ok := l.rejoinVersion(ref); ok {
		return fmt.Sprintf("if you mean %q, write %s", whole.Version, whole)
	}
	names := l.versions(ref)
	if others := l.taggedElsewhere(ref.Version); len(names) == 0 && len(others) > 0 {
		return fmt.Sprintf("no tag is for the directory %q; the nearest with that version are %s", "/"+ref.Dir(), suggest.Nearest("/"+ref.Dir(), others))
	}
	for _, branch := range l.refs.Under(gitdb.Branches) {
		if name := branch.Name[len(gitdb.Branches):]; !strings.HasPrefix(name, draftsPrefix) && !strings.HasPrefix(name, proposedPrefix) {
			names = append(names, name)
		}
	}
	for _, dir := range l.porchDirs(ref) {
		for _, version := range l.tagsIn(dir + "/") {
			names = append(names, dir+"/"+version)
		}
	}
	if len(names) == 0 {
		return "this package has no tag, and the repository no branch; push one, or check the URL and directory"
	}
	return "the nearest names are " + suggest.Nearest(strings.TrimPrefix(ref.Version, ref.Dir()+"/"), names)
}

// rejoinVersion finds a branch or tag whose name runs on into ref's directory. A browser's address,
// such as tree/feature/new/web, does not show where the version ends.
func (l *listing) rejoinVersion(ref regraft.Ref) (regraft.Ref, bool) {
	for prefix := range selfAndParents(ref.Dir()) {
		version := ref.Version + "/" + prefix
		_, isBranch := l.refs.Get(gitdb.Branches + version)
		_, isTag := l.refs.Get(gitdb.Tags + version)
		if isBranch || isTag {
			return regraft.Ref{Repo: ref.Repo, Directory: strings.TrimPrefix(ref.Dir(), prefix), Version: version}, true
		}
	}
	return ref, false
}

// taggedElsewhere returns the directories that have a tag for the version.
func (l *listing) taggedElsewhere(version string) (dirs []string) {
	for _, tag := range l.refs.Under(gitdb.Tags) {
		if dir, ok := strings.CutSuffix(tag.Name[len(gitdb.Tags):], "/"+version); ok {
			dirs = append(dirs, "/"+dir)
		}
	}
	return dirs
}

// suggestDirectory says what lies at the first step of a path that is no directory.
func suggestDirectory(db *gitdb.DB, tree gitdb.Hash, dir string) string {
	const advice = "if the package moved, name its new directory"
	above := "/"
	for name := range strings.SplitSeq(dir, "/") {
		entries, _ := db.Tree(tree)
		entry := entries.Get(name)
		if entry.IsDir() {
			tree, above = entry.Hash, path.Join(above, name)
			continue
		}
		if entry.Name != "" {
			return path.Join(above, name) + " is a file, symlink or submodule; name the directory itself"
		}
		var names []string
		for _, entry := range entries {
			if entry.IsDir() {
				names = append(names, path.Join(above, entry.Name))
			}
		}
		if len(names) > 0 {
			return "the nearest are " + suggest.Nearest(path.Join(above, name), names) + "; " + advice
		}
		break
	}
	return advice
}
