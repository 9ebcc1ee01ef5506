package update

import (
	"cmp"
	"errors"
	"iter"
	"path"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/yamldoc"
)

const blankKptfile = `apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: package
  annotations:
    config.kubernetes.io/local-config: "true"
`

// kptfiles yields each Kptfile under its directory, which for the root's is ".".
func kptfiles(pkg *regraft.Package) iter.Seq2[string, regraft.File] {
	return func(yield func(string, regraft.File) bool) {
		for name, file := range pkg.All() {
			if strings.HasSuffix(name, regraft.KptfileName) && krm.IsKptfile(name) && file.Mode != regraft.Symlink && !yield(path.Dir(name), file) {
				return
			}
		}
	}
}

func kptfileIn(dir string) string { return path.Join(dir, regraft.KptfileName) }

func hasKptfile(pkg *regraft.Package, dir string) bool {
	file, ok := pkg.File(kptfileIn(dir))
	return ok && file.Mode != regraft.Symlink
}

// readKptfile reads the Kptfile in dir.
func readKptfile(pkg *regraft.Package, dir string) (*regraft.Kptfile, error) {
	files := map[string]regraft.File{}
	if file, ok := pkg.File(kptfileIn(dir)); ok {
		files[regraft.KptfileName] = file
	}
	alone, err := regraft.NewPackage(files)
	if err != nil {
		return nil, err
	}
	kptfile, err := alone.Kptfile()
	if fault, ok := errors.AsType[*regraft.FileError](err); ok {
		fault.Path = kptfileIn(dir)
	}
	return kptfile, err
}

// withBlankKptfile returns the package with a new Kptfile in dir.
func withBlankKptfile(pkg *regraft.Package, dir, name string) (*regraft.Package, error) {
	pkg, err := pkg.Edit(map[string]regraft.File{kptfileIn(dir): {Content: blankKptfile}})
	if err != nil {
		return nil, err
	}
	return krm.EditKptfile(pkg, dir, func(root *yamldoc.Node) *yamldoc.Node { return setName(root, name) })
}

func setName(root *yamldoc.Node, name string) *yamldoc.Node {
	if name == "" {
		return root
	}
	return root.Set(root.Get("metadata", "name").UpdateTo(yamldoc.String(name)), "metadata", "name")
}

// nameOf returns the name that a package has if nobody gives it one.
func nameOf(ref regraft.Ref) string {
	return strings.TrimSuffix(path.Base(cmp.Or(ref.Dir(), ref.Repo)), ".git")
}

func withUpstream(pkg *regraft.Package, ref regraft.Ref, lock regraft.Lock) (*regraft.Package, error) {
	return krm.EditKptfile(pkg, ".", func(root *yamldoc.Node) *yamldoc.Node { return krm.SetUpstream(root, ref, lock) })
}

// isSameRef reports whether a Kptfile would spell both in the same way.
func isSameRef(a, b regraft.Ref) bool {
	return a.Version == b.Version && a.Dir() == b.Dir() && redact.URL(a.Repo) == redact.URL(b.Repo)
}

// withoutRecords takes out of every Kptfile what regraft noted there about one copy.
func withoutRecords(pkg *regraft.Package) *regraft.Package {
	return editKptfiles(pkg, "regraft/", func(root *yamldoc.Node) *yamldoc.Node {
		for _, annotation := range root.Get("metadata", "annotations").Fields() {
			if krm.IsRecord(annotation.Key) {
				root = krm.DeleteAnnotation(root, annotation.Key)
			}
		}
		return root
	})
}

// editKptfiles edits those that may mention a word. One that is broken stays, for a merge to tell of.
func editKptfiles(pkg *regraft.Package, word string, edit func(*yamldoc.Node) *yamldoc.Node) *regraft.Package {
	for dir, file := range kptfiles(pkg) {
		if mayMention(file, word) {
			if edited, err := krm.EditKptfile(pkg, dir, edit); err == nil {
				pkg = edited
			}
		}
	}
	return pkg
}

// mayMention is true of every file in UTF-16, which a search for bytes cannot see into.
func mayMention(file regraft.File, word string) bool {
	return strings.Contains(file.Content, word) || strings.HasPrefix(file.Content, "\xff\xfe") || strings.HasPrefix(file.Content, "\xfe\xff")
}

// lockOf is zero for a package whose Kptfile has no lock, or cannot be read.
func lockOf(pkg *regraft.Package) regraft.Lock { return pinAt(pkg, ".").Lock }

func isSameContent(a, b regraft.Lock) bool { return a.Commit == b.Commit && a.SamePackage(b.Ref) }

// couldResolveTo reports whether a lock was made for ref, which may leave out its tag's directory.
func couldResolveTo(ref regraft.Ref, lock regraft.Lock) bool {
	return ref.SamePackage(lock.Ref) &&
		(ref.Version == lock.Version || strings.HasSuffix(lock.Version, "/"+ref.Version) || strings.HasPrefix(lock.Commit, ref.Version))
}
