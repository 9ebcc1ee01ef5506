package model

import (
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Edit returns the content with new values for some of the package's resources, which keep their
// bookkeeping. A nil value removes the resource, and its file if no other is left. Each added
// resource, which may be of any package, goes to the end of the file at its path.
func (p *Package) Edit(values map[*Resource]*yamldoc.Node, added ...*Resource) (*regraft.Package, error) {
	addedTo := map[string][]*Resource{}
	for r := range values {
		addedTo[r.Path] = nil
	}
	for _, r := range added {
		addedTo[r.Path] = append(addedTo[r.Path], r)
	}
	if len(addedTo) == 0 {
		return p.Content, nil
	}
	paths, put := slices.Sorted(maps.Keys(addedTo)), map[string]regraft.File{}
	for _, path := range paths {
		file := p.File(path)
		docs := editDocuments(file.Documents(), values)
		for _, r := range addedTo[path] {
			if file.YAML() == nil {
				file = r.Package.File(path)
			}
			if r.List != nil {
				docs = append(docs, yamldoc.NewDoc(r.Written()))
			} else {
				docs = append(docs, r.Doc)
			}
		}
		if len(docs) > 0 {
			content, err := p.cache.Print(file.parsed.WithDocs(docs))
			if err != nil {
				return nil, err
			}
			put[path] = regraft.File{Content: content, Mode: file.Mode}
		}
	}
	return p.Content.Edit(put, paths...)
}

func editDocuments(documents []*Resource, values map[*Resource]*yamldoc.Node) (docs []*yamldoc.Doc) {
	for _, document := range documents {
		value, isEdited := values[document]
		if !isEdited {
			value = editItems(document, values)
		}
		if value != nil {
			docs = append(docs, document.Doc.WithRoot(document.WithBookkeeping(value)))
		}
	}
	return docs
}

// editItems returns the value of a document, with the new values of its items if it is a List.
func editItems(document *Resource, values map[*Resource]*yamldoc.Node) *yamldoc.Node {
	if document.Items() == nil {
		return document.value
	}
	list := document.value.Get("items")
	var entries []*yamldoc.Entry
	for i, item := range document.Items() {
		if value, isEdited := values[item]; !isEdited {
			entries = append(entries, list.Entries()[i])
		} else if value != nil {
			entries = append(entries, list.Entries()[i].WithValue(item.WithBookkeeping(value)))
		}
	}
	return document.value.Set(list.WithEntries(entries), "items")
}
