package model

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
)

// maxSubpackagePairs bounds the subpackages that are compared with each other, to keep the time linear.
// Past it, a subpackage that kept neither its upstream nor a name counts as deleted and added.
const maxSubpackagePairs = 2500

// Subpackages returns the directories below the root that hold a Kptfile, each after those above it.
func Subpackages(pkg *regraft.Package) (dirs []string) {
	for name, file := range pkg.All() {
		if strings.HasSuffix(name, "/"+regraft.KptfileName) && file.Mode != regraft.Symlink {
			dirs = append(dirs, path.Dir(name))
		}
	}
	slices.Sort(dirs)
	return dirs
}

// HasKptfile reports whether a directory of a package is a package itself. The root's dir is ".".
func HasKptfile(pkg *regraft.Package, dir string) bool {
	file, ok := pkg.File(path.Join(dir, regraft.KptfileName))
	return ok && file.Mode != regraft.Symlink
}

// IsBelow reports whether a path lies inside a directory other than the root.
func IsBelow(filePath, dir string) bool {
	return len(filePath) > len(dir) && filePath[len(dir)] == '/' && strings.HasPrefix(filePath, dir)
}

// Moves leads from old directories to new ones. What lies below a directory moves with it, unless
// a deeper entry says otherwise.
type Moves map[string]string

// Path returns where a file or a directory ends up.
func (m Moves) Path(old string) string {
	for dir := old; len(m) > 0 && dir != "."; dir = path.Dir(dir) {
		if to, isMoved := m[dir]; isMoved {
			return to + old[len(dir):]
		}
	}
	return old
}

// Add records a move, unless the entries for the directories above already imply it.
func (m Moves) Add(from, to string) {
	if m.Path(from) != to {
		m[from] = to
	}
}

// Apply returns the package with its files moved, or false if two would collide.
func (m Moves) Apply(pkg *regraft.Package) (*regraft.Package, bool) {
	if len(m) == 0 {
		return pkg, true
	}
	files := make(map[string]regraft.File, pkg.Len())
	for name, file := range pkg.All() {
		files[m.Path(name)] = file
	}
	moved, err := regraft.NewPackage(files)
	return moved, err == nil && moved.Len() == pkg.Len()
}

// MatchSubpackages says which subpackages of old were renamed or moved in next.
//
// A subpackage that vanished is one that appeared if both follow the same upstream package, or if they share more
// than half of their resources and files. Where several would fit, the directory's own name and then the
// Kptfile's decide. If doubt remains, there is no move.
func MatchSubpackages(old, next *Package) Moves {
	oldDirs := Subpackages(old.Content)
	vanished := old.subpackagesMissingFrom(next, oldDirs)
	if len(vanished) == 0 {
		return nil
	}
	appeared := next.subpackagesMissingFrom(old, Subpackages(next.Content))
	partners := map[*subpackage]*subpackage{}
	for _, key := range []func(*subpackage) string{
		func(s *subpackage) string { return path.Base(s.dir) },
		func(s *subpackage) string { return s.name },
		func(*subpackage) string { return "" },
	} {
		groups := map[string][2][]*subpackage{}
		for side, subpackages := range [][]*subpackage{vanished, appeared} {
			for _, s := range subpackages {
				if group := groups[key(s)]; partners[s] == nil {
					group[side] = append(group[side], s)
					groups[key(s)] = group
				}
			}
		}
		for _, group := range groups {
			maps.Copy(partners, matchUnambiguous(group[0], group[1]))
		}
	}
	matched, moves := map[string]string{}, Moves{}
	for _, s := range vanished {
		if partners[s] != nil {
			matched[s.dir] = partners[s].dir
		}
	}
	for _, dir := range oldDirs {
		if to, isMoved := matched[dir]; isMoved {
			moves.Add(dir, to)
		} else if HasKptfile(next.Content, dir) {
			moves.Add(dir, dir) // it stays, though its parent may move
		}
	}
	return moves
}

// subpackage is what a subpackage is recognised by. The files of subpackages inside it are theirs.
type subpackage struct {
	dir, name string
	upstream  regraft.Ref
	resources []*Resource
	// otherFiles holds the files with no resource, by their path within dir.
	otherFiles map[string]regraft.File
}

func (p *Package) subpackagesMissingFrom(other *Package, dirs []string) (missing []*subpackage) {
	byDir := map[string]*subpackage{}
	for _, dir := range dirs {
		if !HasKptfile(other.Content, dir) {
			byDir[dir] = &subpackage{dir: dir, otherFiles: map[string]regraft.File{}}
			missing = append(missing, byDir[dir])
		}
	}
	if len(missing) == 0 {
		return nil
	}
	for name, file := range p.Content.All() {
		s := byDir[p.PackageDir(name)]
		if s == nil {
			continue
		}
		documents := p.File(name).Documents()
		switch {
		case krm.IsKptfile(name) && len(documents) > 0:
			kptfile := documents[0].Written()
			s.name = kptfile.Text("metadata", "name")
			s.upstream = regraft.Ref{Repo: kptfile.Text("upstream", "git", "repo"), Directory: kptfile.Text("upstream", "git", "directory")}
		case path.Base(name) == "package-context.yaml": // every package has one
		case slices.ContainsFunc(documents, (*Resource).IsNamed):
			s.resources = append(s.resources, documents...)
		default:
			s.otherFiles[name[len(s.dir):]] = file
		}
	}
	return missing
}

// matchUnambiguous pairs the subpackages that resemble each other and no third. The result leads both ways.
func matchUnambiguous(olds, news []*subpackage) map[*subpackage]*subpackage {
	if len(olds)*len(news) > maxSubpackagePairs {
		return nil
	}
	candidates := map[*subpackage][]*subpackage{}
	for _, old := range olds {
		for _, next := range news {
			if old.resembles(next) {
				candidates[old], candidates[next] = append(candidates[old], next), append(candidates[next], old)
			}
		}
	}
	partners := map[*subpackage]*subpackage{}
	for s, others := range candidates {
		if len(others) == 1 && len(candidates[others[0]]) == 1 {
			partners[s] = others[0]
		}
	}
	return partners
}

func (s *subpackage) resembles(next *subpackage) bool {
	if s.upstream.Repo != "" && s.upstream.SamePackage(next.upstream) {
		return true
	}
	m := NewMatcher(len(s.resources))
	m.inMovedFiles(s.resources, next.resources, Moves{s.dir: next.dir})
	elsewhere := MatchResources(m.Unmatched(s.resources), m.Unmatched(next.resources))
	shared, total := (len(m.Partner)+len(elsewhere))/2, len(s.resources)
	// Files such as a licence are the same in unrelated packages, so they count only where there is nothing else.
	if total == 0 && len(next.resources) == 0 {
		for name, file := range s.otherFiles {
			other, ok := next.otherFiles[name]
			if ok && (other == file || s.name == next.name) {
				shared++
			}
		}
		total = len(s.otherFiles)
	}
	if total == 0 {
		return s.name != "" && s.name == next.name
	}
	return 2*shared > total || 2*shared == total && s.name == next.name
}
