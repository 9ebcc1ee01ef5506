package derived

import (
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// document is a resource in its place.
type document struct {
	file  *yamldoc.File
	index int
	// value is the resource without its marks.
	value *yamldoc.Node
	marks krm.Marks
	// id is what the resource calls itself, and identity what its upstream calls it.
	id, identity regraft.ResourceID
}

func (d *document) doc() *yamldoc.Doc { return d.file.Docs[d.index] }

// node returns the value, or nil for a resource that is not there.
func (d *document) node() *yamldoc.Node {
	if d == nil {
		return nil
	}
	return d.value
}

// parse returns nil for a file that is not YAML or JSON, which no function sees either.
func parse(pkg *regraft.Package, name string) *yamldoc.File {
	file, ok := pkg.File(name)
	if !ok || file.Mode == regraft.Symlink || !krm.IsStructured(name) && !krm.IsKptfile(name) {
		return nil
	}
	parsed, _ := yamldoc.Parse(name, file.Content)
	return parsed
}

// documents returns the resources in those files of a package that are wanted.
func documents(pkg *regraft.Package, wanted func(name string) bool) []*document {
	var docs []*document
	for name := range pkg.All() {
		if !wanted(name) {
			continue
		}
		file := parse(pkg, name)
		if file == nil {
			continue
		}
		for i, doc := range file.Docs {
			if id, ok := krm.ID(doc.Root); ok {
				value, marks := krm.TakeMarks(doc.Root)
				identity := marks.Identity(id)
				if krm.IsKptfile(name) {
					identity = regraft.ResourceID{Group: id.Group, Kind: id.Kind, Name: name}
				}
				docs = append(docs, &document{file: file, index: i, value: value, marks: marks, id: id, identity: identity})
			}
		}
	}
	return docs
}

// differing returns a test of whether two packages disagree about a file.
func differing(a, b *regraft.Package) func(name string) bool {
	return func(name string) bool {
		inA, okA := a.File(name)
		inB, okB := b.File(name)
		return inA != inB || okA != okB
	}
}

type documentKey struct {
	file  string
	id    regraft.ResourceID
	index int
}

// documentKeys are ways to recognise a resource, best first. The later ones serve for a resource
// that has no marks, and that a function gave another namespace or name.
var documentKeys = []func(*document) documentKey{
	func(d *document) documentKey { return documentKey{file: d.file.Path, id: d.id} },
	func(d *document) documentKey { return documentKey{file: d.file.Path, id: d.identity} },
	func(d *document) documentKey { return documentKey{id: d.identity} },
	func(d *document) documentKey {
		return documentKey{file: d.file.Path, id: regraft.ResourceID{Kind: d.id.Kind, Name: d.id.Name}}
	},
	func(d *document) documentKey {
		return documentKey{file: d.file.Path, id: regraft.ResourceID{Kind: d.id.Kind}, index: d.index}
	},
}

// pair returns, for each of from, the same resource among to.
func pair(from, to []*document) map[*document]*document {
	pairs, taken := map[*document]*document{}, map[*document]bool{}
	for _, keyOf := range documentKeys {
		candidates := map[documentKey][]*document{}
		for _, d := range to {
			if !taken[d] {
				candidates[keyOf(d)] = append(candidates[keyOf(d)], d)
			}
		}
		for _, d := range from {
			if found := candidates[keyOf(d)]; pairs[d] == nil && len(found) == 1 && !taken[found[0]] {
				pairs[d], taken[found[0]] = found[0], true
			}
		}
	}
	return pairs
}

// editor gathers changes to the resources of one package.
type editor struct {
	pkg   *regraft.Package
	files map[string]*editedFile
}

type editedFile struct {
	file *yamldoc.File
	docs []*yamldoc.Doc // nil where one was removed
}

func newEditor(pkg *regraft.Package) *editor { return &editor{pkg, map[string]*editedFile{}} }

func (e *editor) open(name string, file func() *yamldoc.File) *editedFile {
	if e.files[name] == nil {
		opened := file()
		e.files[name] = &editedFile{opened, slices.Clone(opened.Docs)}
	}
	return e.files[name]
}

// set gives a resource of the package another value, or with nil removes it.
func (e *editor) set(d *document, value *yamldoc.Node) {
	if value == d.value {
		return
	}
	edited := e.open(d.file.Path, func() *yamldoc.File { return d.file })
	if edited.docs[d.index] = nil; value != nil {
		edited.docs[d.index] = d.doc().WithRoot(d.marks.Restore(value))
	}
}

// add puts a resource of another package at the end of the file that it has there.
func (e *editor) add(d *document) {
	edited := e.open(d.file.Path, func() *yamldoc.File {
		if file := parse(e.pkg, d.file.Path); file != nil {
			return file
		}
		return d.file.WithDocs(nil)
	})
	edited.docs = append(edited.docs, d.doc())
}

func (e *editor) result() (*regraft.Package, error) {
	if len(e.files) == 0 {
		return e.pkg, nil
	}
	put := map[string]regraft.File{}
	for name, edited := range e.files {
		docs := slices.DeleteFunc(edited.docs, func(doc *yamldoc.Doc) bool { return doc == nil })
		if len(docs) == 0 {
			continue
		}
		file, _ := e.pkg.File(name)
		var err error
		if file.Content, err = edited.file.WithDocs(docs).Print(); err != nil {
			return nil, err
		}
		put[name] = file
	}
	return e.pkg.Edit(put, slices.Collect(maps.Keys(e.files))...)
}
