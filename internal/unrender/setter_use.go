package unrender

import (
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Setter is a value that an apply-setters step is given.
type Setter struct {
	// Dir is that of the step's package.
	Dir string
	// Holder is the resource that has the value, at Entry.
	Holder *model.Resource
	Entry  *yamldoc.Entry
	// IsDerived says that a setter of a package above sets this one.
	IsDerived bool
}

// Setters returns the setters of a package and its subpackages.
func Setters(pkg *model.Package) (setters []Setter) {
	_, configurations := setterConfigurations(pkg)
	for _, configuration := range configurations {
		slot := configuration.mapping.Before
		for _, entry := range slot.Value.Fields() {
			isDerived := len(settersAt(diff.Slot{Entry: entry})) > 0
			setters = append(setters, Setter{configuration.dir, slot.Resource, entry, isDerived})
		}
	}
	return setters
}

// SettersRead returns the names of the setters that the comments in a file name.
func SettersRead(file *model.File) map[string]bool {
	names := map[string]bool{}
	var visit func(*yamldoc.Node)
	visit = func(value *yamldoc.Node) {
		for _, entry := range value.Entries() {
			for _, name := range settersAt(diff.Slot{Entry: entry}) {
				names[name] = true
			}
			visit(entry.Value)
		}
	}
	for _, document := range file.Documents() {
		visit(document.Written())
	}
	return names
}
