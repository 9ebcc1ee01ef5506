package krm

import (
	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamldoc"
)

// EditDocuments edits the documents that can take tracking marks: those of YAML files that are whole and
// not sealed. Wanted, unless nil, spares files the parsing.
func EditDocuments(pkg *regraft.Package, wanted func(content string) bool, edit func(file string, root *yamldoc.Node) *yamldoc.Node) (*regraft.Package, error) {
	edited := map[string]regraft.File{}
	for path, file := range pkg.All() {
		if file.Mode == regraft.Symlink || !IsStructured(path) || wanted != nil && !wanted(file.Content) {
			continue
		}
		parsed, err := yamldoc.Parse(path, file.Content)
		if err != nil || IsSealed(parsed) {
			continue
		}
		docs := make([]*yamldoc.Doc, len(parsed.Docs))
		for i, doc := range parsed.Docs {
			if docs[i] = doc; !doc.IsJSON() {
				docs[i] = doc.WithRoot(edit(path, doc.Root))
			}
		}
		if changed := parsed.WithDocs(docs); changed != parsed {
			if file.Content, err = changed.Print(); err != nil {
				return nil, err
			}
			edited[path] = file
		}
	}
	if len(edited) == 0 {
		return pkg, nil
	}
	return pkg.Edit(edited)
}
