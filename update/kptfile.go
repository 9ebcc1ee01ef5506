package update

import (
	"errors"
	"path"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
)

func kptfileIn(dir string) string { return path.Join(dir, regraft.KptfileName) }

// readKptfile reads the Kptfile in dir.
func readKptfile(pkg *regraft.Package, dir string) (*regraft.Kptfile, error) {
	if dir == "." {
		return pkg.Kptfile()
	}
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

// isSameRef reports whether a Kptfile would spell both in the same way.
func isSameRef(a, b regraft.Ref) bool {
	return a.Version == b.Version && a.Dir() == b.Dir() && redact.URL(a.Repo) == redact.URL(b.Repo)
}

// lockOf is zero for a package whose Kptfile has no lock, or cannot be read.
func lockOf(pkg *regraft.Package) regraft.Lock { return upstreamAt(pkg, ".").Lock }

func isSameContent(a, b regraft.Lock) bool { return a.Commit == b.Commit && a.SamePackage(b.Ref) }

// couldResolveTo reports whether a lock was made for ref, which may leave out its tag's directory.
func couldResolveTo(ref regraft.Ref, lock regraft.Lock) bool {
	return ref.SamePackage(lock.Ref) &&
		(ref.Version == lock.Version || strings.HasSuffix(lock.Version, "/"+ref.Version) || strings.HasPrefix(lock.Commit, ref.Version))
}
