package update

import (
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// An inventory lists what one deployed copy of a package owns in its cluster. It is a field of the
// Kptfile, or a resource of its own.
const (
	inventoryField = "inventory"
	inventoryKind  = "ResourceGroup"
)

func isResourceGroup(doc *yamldoc.Doc) bool {
	return doc.Root.Text("kind") == inventoryKind && strings.HasPrefix(doc.Root.Text("apiVersion"), "kpt.dev/")
}

// parseIfInventory returns nil for a file that holds none.
func parseIfInventory(name string, file regraft.File) *yamldoc.File {
	word, holds := inventoryKind, isResourceGroup
	if krm.IsKptfile(name) {
		word, holds = inventoryField, func(doc *yamldoc.Doc) bool { return doc.Root.Get(inventoryField) != nil }
	}
	if file.Mode == regraft.Symlink || !krm.IsStructured(name) || !mayMention(file, word) {
		return nil
	}
	if parsed, err := yamldoc.Parse(name, file.Content); err == nil && slices.ContainsFunc(parsed.Docs, holds) {
		return parsed
	}
	return nil
}

func inventoryFiles(pkg *regraft.Package) (names []string) {
	for name, file := range pkg.All() {
		if parseIfInventory(name, file) != nil {
			names = append(names, name)
		}
	}
	return names
}

func withoutInventories(pkg *regraft.Package) (_ *regraft.Package, err error) {
	pkg = editKptfiles(pkg, inventoryField, func(root *yamldoc.Node) *yamldoc.Node { return root.Delete(inventoryField) })
	put, remove := map[string]regraft.File{}, []string(nil)
	for name, file := range pkg.All() {
		parsed := parseIfInventory(name, file)
		if parsed == nil {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(parsed.Docs), isResourceGroup)
		if len(others) == 0 {
			remove = append(remove, name)
			continue
		}
		if file.Content, err = parsed.WithDocs(others).Print(); err != nil {
			return nil, err
		}
		put[name] = file
	}
	if len(put)+len(remove) == 0 {
		return pkg, nil
	}
	return pkg.Edit(put, remove...)
}

// inventoryWarnings tells of each local inventory that the update, or only upstream, removed.
func (r Request) inventoryWarnings(result *regraft.Package) (warnings []string) {
	for name, file := range r.Local.Content.All() {
		if after, _ := result.File(name); after != file && parseIfInventory(name, file) != nil && parseIfInventory(name, after) == nil {
			warnings = append(warnings, name+": the update removes an inventory, so what was deployed with it is no longer pruned; delete that from the cluster first")
		}
	}
	if r.Base.inventories == nil || r.Target.inventories == nil {
		return warnings
	}
	for _, name := range *r.Base.inventories {
		if kept, _ := result.File(name); !slices.Contains(*r.Target.inventories, name) && parseIfInventory(name, kept) != nil {
			warnings = append(warnings, name+": upstream removed its inventory, and this package's stays; make sure that no other copy shares it")
		}
	}
	return warnings
}
