// Package downstream turns an upstream's files into a package of one's own. It is the one way in which
// the engine and a task list make a clone.
package downstream

import (
	"cmp"
	"iter"
	"path"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// BlankKptfile is the Kptfile of a new package.
const BlankKptfile = `apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: example
  annotations:
    config.kubernetes.io/local-config: "true"
`

// Inherit returns what a downstream takes from an upstream: it has a Kptfile, and nothing that belongs
// to one copy alone, such as conflict records and inventories.
func Inherit(upstream *regraft.Package, ref regraft.Ref) (_ *regraft.Package, err error) {
	if !model.HasKptfile(upstream, ".") {
		if upstream, err = WithBlankKptfile(upstream, ".", DefaultName(ref)); err != nil {
			return nil, err
		}
	}
	return WithoutInventories(withoutRecords(upstream))
}

// Clone returns inherited files with tracking marks, and with a Kptfile that follows ref. An empty name
// leaves upstream's, and an empty strategy is not written.
func Clone(inherited *regraft.Package, name, strategy string, ref regraft.Ref, lock regraft.Lock) (*regraft.Package, error) {
	marked, err := krm.Mark(inherited)
	if err != nil {
		return nil, err
	}
	return krm.EditKptfile(marked, ".", func(root *yamldoc.Node) *yamldoc.Node {
		// How the blueprint follows its own upstream says nothing of how this copy does.
		root = krm.SetUpstream(root.Delete("upstream", "updateStrategy"), ref, lock)
		return SetText(SetText(root, name, "metadata", "name"), strategy, "upstream", "updateStrategy")
	})
}

// WithUpstream returns the package with a Kptfile that follows ref and is locked to lock.
func WithUpstream(pkg *regraft.Package, ref regraft.Ref, lock regraft.Lock) (*regraft.Package, error) {
	return krm.EditKptfile(pkg, ".", func(root *yamldoc.Node) *yamldoc.Node { return krm.SetUpstream(root, ref, lock) })
}

// WithUpstreamOf returns the package with the blocks upstream and upstreamLock as another package has them.
func WithUpstreamOf(pkg, other *regraft.Package) (*regraft.Package, error) {
	var blocks model.TakenBookkeeping
	_, err := krm.EditKptfile(other, ".", func(root *yamldoc.Node) *yamldoc.Node {
		_, blocks = model.UpstreamAndLock.Take(root)
		return root
	})
	if err != nil {
		return nil, err
	}
	return krm.EditKptfile(pkg, ".", func(root *yamldoc.Node) *yamldoc.Node {
		root, _ = model.UpstreamAndLock.Take(root)
		return blocks.Restore(root)
	})
}

// WithBlankKptfile returns the package with a new Kptfile in dir.
func WithBlankKptfile(pkg *regraft.Package, dir, name string) (*regraft.Package, error) {
	pkg, err := pkg.Edit(map[string]regraft.File{path.Join(dir, regraft.KptfileName): {Content: BlankKptfile}})
	if err != nil {
		return nil, err
	}
	return krm.EditKptfile(pkg, dir, func(root *yamldoc.Node) *yamldoc.Node { return SetText(root, name, "metadata", "name") })
}

// SetText sets a field in the quotes that it has, unless text is empty.
func SetText(root *yamldoc.Node, text string, field ...string) *yamldoc.Node {
	if text == "" {
		return root
	}
	return root.Set(root.Get(field...).UpdateTo(yamldoc.String(text)), field...)
}

// DefaultName returns the name that a package has if nobody gives it one.
func DefaultName(ref regraft.Ref) string {
	return strings.TrimSuffix(path.Base(cmp.Or(ref.Dir(), ref.Repo)), ".git")
}

// Kptfiles yields each Kptfile under its directory, which for the root's is ".".
func Kptfiles(pkg *regraft.Package) iter.Seq2[string, regraft.File] {
	return func(yield func(string, regraft.File) bool) {
		for name, file := range pkg.All() {
			if strings.HasSuffix(name, regraft.KptfileName) && krm.IsKptfile(name) && file.Mode != regraft.Symlink && !yield(path.Dir(name), file) {
				return
			}
		}
	}
}

func withoutRecords(pkg *regraft.Package) *regraft.Package {
	return editKptfiles(pkg, "regraft/", func(root *yamldoc.Node) *yamldoc.Node {
		var deletions []krm.Annotation
		for _, annotation := range root.Get("metadata", "annotations").Fields() {
			if krm.IsRecord(annotation.Key) {
				deletions = append(deletions, krm.Annotation{Key: annotation.Key})
			}
		}
		return krm.Annotate(root, deletions...)
	})
}

// editKptfiles edits the Kptfiles that may mention a word. A broken one stays, for a merge to report.
func editKptfiles(pkg *regraft.Package, word string, edit func(*yamldoc.Node) *yamldoc.Node) *regraft.Package {
	for dir, file := range Kptfiles(pkg) {
		if krm.MayMention(file.Content, word) {
			if edited, err := krm.EditKptfile(pkg, dir, edit); err == nil {
				pkg = edited
			}
		}
	}
	return pkg
}
