package render

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/yamldoc"
)

// checkOutputFile refuses a file that a resource cannot be added to without harm, or read from again.
func (w *workspace) checkOutputFile(name string) error {
	if !krm.IsStructured(name) {
		return fmt.Errorf("%s, which is not named like a YAML or JSON file; correct the function", name)
	}
	if _, exists := w.pkg.File(name); exists && w.files[name] == nil {
		return fmt.Errorf("%s, which is ignored, a symlink or not YAML; rename that file, or take it out of .krmignore", name)
	}
	return nil
}

// writePackage returns the package with what the mutators changed.
func (w *workspace) writePackage() (*regraft.Package, error) {
	// A resource either stays in its place, or arrives at the end of a file.
	stays, arrivals := make(map[*resource]bool, len(w.resources)), map[string][]*resource{}
	for _, r := range w.resources {
		if name := r.file(); name == r.readFrom {
			stays[r] = true
		} else {
			arrivals[name] = append(arrivals[name], r)
		}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(w.files)), maps.Keys(arrivals))
	slices.Sort(names)
	names = slices.Compact(names)
	outputs := make([]outputFile, len(names))
	parallel.Compute(len(names), func(i int) { outputs[i] = w.writeFile(names[i], stays, arrivals[names[i]]) })
	put, remove := map[string]regraft.File{}, []string(nil)
	for i, name := range names {
		switch out := outputs[i]; {
		case out.err != nil:
			return nil, out.err
		case out.isRemoved:
			remove = append(remove, name)
		case out.file != nil:
			put[name] = *out.file
			if out.wasSealed {
				w.warn(name, "a function changed this file, so its sops signature no longer holds; exclude it from the step, or encrypt it again")
			}
		}
	}
	if len(put)+len(remove) == 0 {
		return w.pkg, nil
	}
	return w.pkg.Edit(put, remove...)
}

// outputFile is what becomes of one file. It is zero for a file that stays as it is.
type outputFile struct {
	file                 *regraft.File
	isRemoved, wasSealed bool
	err                  error
}

func (w *workspace) writeFile(name string, stays map[*resource]bool, arrivals []*resource) outputFile {
	source, err := w.source(name)
	if err != nil {
		return outputFile{err: err}
	}
	docs, err := source.documents(stays, arrivals)
	switch {
	case err != nil:
		return outputFile{err: &regraft.FileError{Path: name, Err: err}}
	case slices.Equal(docs, source.parsed.Docs):
		return outputFile{}
	case len(docs) == 0:
		return outputFile{isRemoved: true}
	case len(docs) > 1 && strings.EqualFold(path.Ext(name), ".json"):
		return outputFile{err: &regraft.FileError{Path: name, Err: errors.New("a function puts a second resource in this JSON file; give it a path of its own")}}
	}
	file, _ := w.pkg.File(name)
	file.Content, err = w.cache.Print(source.parsed.WithDocs(docs))
	return outputFile{file: &file, wasSealed: krm.IsSealed(source.parsed), err: err}
}

// source returns a file as it was read, or an empty one.
func (w *workspace) source(name string) (*sourceFile, error) {
	if source := w.files[name]; source != nil {
		return source, nil
	}
	parsed, err := yamldoc.Parse(name, "")
	return &sourceFile{parsed: parsed}, err
}

func (source *sourceFile) documents(stays map[*resource]bool, arrivals []*resource) ([]*yamldoc.Doc, error) {
	var docs []*yamldoc.Doc
	for i, doc := range source.parsed.Docs {
		edits := make(map[*yamldoc.Node]*yamldoc.Node, len(source.docs[i]))
		for _, r := range source.docs[i] {
			edits[r.stored] = nil
			if stays[r] {
				spliced, err := r.splicedValue()
				if err != nil {
					return nil, err
				}
				edits[r.stored] = spliced
			}
		}
		if root := replaceResources(doc.Root, edits); root != nil {
			docs = append(docs, doc.WithRoot(root))
		}
	}
	for _, r := range arrivals {
		root, err := r.splicedValue()
		if err != nil {
			return nil, err
		}
		if r.doc != nil && r.doc.Root == r.stored {
			docs = append(docs, r.doc.WithRoot(root))
		} else {
			docs = append(docs, yamldoc.NewDoc(root))
		}
	}
	return docs, nil
}

// replaceResources replaces the resources in a document or a List. A nil edit deletes the resource.
func replaceResources(node *yamldoc.Node, edits map[*yamldoc.Node]*yamldoc.Node) *yamldoc.Node {
	if replacement, ok := edits[node]; ok {
		return replacement
	}
	if !model.IsList(node) {
		return node
	}
	items := node.Get("items")
	var entries []*yamldoc.Entry
	for _, item := range items.Entries() {
		if value := replaceResources(item.Value, edits); value != nil {
			entries = append(entries, item.WithValue(value))
		}
	}
	if i := node.Index("items"); i >= 0 {
		return node.Replace(i, node.Entries()[i].WithValue(items.WithEntries(entries)))
	}
	return node.Set(items.WithEntries(entries), "items")
}

// splicedValue returns the resource's present value, in the spelling that it was read in.
func (r *resource) splicedValue() (*yamldoc.Node, error) {
	if r.node == r.original {
		return r.stored, nil
	}
	want, err := r.currentValue()
	if r.stored != nil && hasAliases(r.stored) {
		node := yaml.CopyYNode(r.node)
		restoreAliases(r.stored, node)
		want, err = yamldoc.FromYAML(node)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.location().Resource, err)
	}
	return model.UpdateTo(r.stored, want), nil
}
