package downstream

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

// IsInventory reports whether a document is an inventory of its own.
func IsInventory(doc *yamldoc.Doc) bool {
	return doc.Root.Text("kind") == inventoryKind && strings.HasPrefix(doc.Root.Text("apiVersion"), "kpt.dev/")
}

// parseIfInventory returns nil for a file that holds none.
func parseIfInventory(name string, file regraft.File) *yamldoc.File {
	word, holds := inventoryKind, IsInventory
	if krm.IsKptfile(name) {
		word, holds = inventoryField, func(doc *yamldoc.Doc) bool { return doc.Root.Get(inventoryField) != nil }
	}
	if file.Mode == regraft.Symlink || !krm.IsStructured(name) || !krm.MayMention(file.Content, word) {
		return nil
	}
	if parsed, err := yamldoc.Parse(name, file.Content); err == nil && slices.ContainsFunc(parsed.Docs, holds) {
		return parsed
	}
	return nil
}

// HoldsInventory reports whether a file has an inventory in it.
func HoldsInventory(name string, file regraft.File) bool { return parseIfInventory(name, file) != nil }

// InventoryFiles names the files that have an inventory in them.
func InventoryFiles(pkg *regraft.Package) (names []string) {
	for name, file := range pkg.All() {
		if HoldsInventory(name, file) {
			names = append(names, name)
		}
	}
	return names
}

// WithoutInventories returns the package with no inventory.
func WithoutInventories(pkg *regraft.Package) (_ *regraft.Package, err error) {
	pkg = editKptfiles(pkg, inventoryField, func(root *yamldoc.Node) *yamldoc.Node { return root.Delete(inventoryField) })
	put, remove := map[string]regraft.File{}, []string(nil)
	for name, file := range pkg.All() {
		parsed := parseIfInventory(name, file)
		if parsed == nil {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(parsed.Docs), IsInventory)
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
