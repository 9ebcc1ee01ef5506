package porchclient

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// parseResources returns a file of resources, or nil for any other file.
func parseResources(path string, file regraft.File) *yamldoc.File {
	if !krm.IsStructured(path) {
		return nil
	}
	parsed, err := yamldoc.Parse(path, file.Content)
	if err != nil {
		return nil
	}
	return parsed
}

// editDocuments returns the package with each YAML or JSON document edited.
func editDocuments(pkg *regraft.Package, edit func(path string, root *yamldoc.Node) *yamldoc.Node) (*regraft.Package, error) {
	edited := map[string]regraft.File{}
	for path, file := range pkg.All() {
		parsed := parseResources(path, file)
		if parsed == nil {
			continue
		}
		docs := slices.Clone(parsed.Docs)
		for i, doc := range docs {
			docs[i] = doc.WithRoot(edit(path, doc.Root))
		}
		var err error
		if file.Content, err = parsed.WithDocs(docs).Print(); err != nil {
			return nil, err
		}
		edited[path] = file
	}
	return pkg.Edit(edited)
}

func hasField(key string, matches func(string) bool) func(*yamldoc.Entry) bool {
	return func(item *yamldoc.Entry) bool { return matches(item.Value.Text(key)) }
}

func itemsWhere(list *yamldoc.Node, matches func(*yamldoc.Entry) bool) []*yamldoc.Entry {
	return slices.DeleteFunc(slices.Clone(list.Items()), func(item *yamldoc.Entry) bool { return !matches(item) })
}

// replaceItems takes the matching items out of the list at parent.key, and puts others at its ends.
// A list or parent that is empty goes, so that the result does not depend on what was there before.
func replaceItems(root *yamldoc.Node, parent, key string, matches func(*yamldoc.Entry) bool, first, last []*yamldoc.Entry) *yamldoc.Node {
	list := root.Get(parent, key)
	items := slices.Concat(first, slices.DeleteFunc(slices.Clone(list.Items()), matches), last)
	switch {
	case len(items) == 0:
		if root = root.Delete(parent, key); root.Get(parent).IsEmpty() {
			return root.Delete(parent)
		}
		return root
	case slices.Equal(items, list.Items()):
		return root
	case len(list.Items()) == 0:
		list = yamldoc.NewSequence()
	}
	return root.Set(list.WithEntries(items), parent, key)
}

func item(keysAndValues ...string) *yamldoc.Entry {
	var fields []*yamldoc.Entry
	for pair := range slices.Chunk(keysAndValues, 2) {
		fields = append(fields, yamldoc.NewEntry(pair[0], yamldoc.String(pair[1])))
	}
	return yamldoc.NewEntry("", yamldoc.NewMapping(fields...))
}
