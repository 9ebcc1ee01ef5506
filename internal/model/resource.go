package model

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Resource is a document of a file, or an item of a List. It need not be a Kubernetes resource: a
// values file has one too. A nil *Resource is an absent one. The fields must not be written to.
type Resource struct {
	Package *Package
	// Path names the file, and Index is the document's position in the file.
	Path  string
	Index int
	// List is the document that has the resource as an item, at ItemIndex. It is nil for a document.
	List      *Resource
	ItemIndex int

	// Doc is the document as written, and Bare the same without bookkeeping. An item has its List's.
	Doc, Bare *yamldoc.Doc
	Marks     krm.Marks

	// Name is as written. OwnID is the normalized Name, and UpstreamID is what the tracking marks say,
	// or else OwnID. Both ids are zero where only the position identifies a document, as for a Kptfile.
	Name, OwnID, UpstreamID regraft.ResourceID

	value       *yamldoc.Node
	bookkeeping TakenBookkeeping
	itemLabel   string
	items       []*Resource
	itemsOnce   sync.Once
}

func newDocument(pkg *Package, filePath string, index int, doc *yamldoc.Doc) *Resource {
	r := &Resource{Package: pkg, Path: filePath, Index: index, Doc: doc}
	r.readValue(doc.Root)
	r.Bare = doc.WithRoot(r.value)
	return r
}

// NewResource returns a resource that is not in the package's content, such as one that a function returned.
func (p *Package) NewResource(filePath string, value *yamldoc.Node) *Resource {
	return newDocument(p, filePath, 0, yamldoc.NewDoc(value))
}

func (r *Resource) readValue(written *yamldoc.Node) {
	name, isNamed := krm.ID(written)
	r.Name = name
	r.value, r.Marks = krm.TakeMarks(written)
	if r.IsKptfile() {
		r.value, r.bookkeeping = BookkeepingAt(r.Path).Take(r.value)
	} else if isNamed {
		r.OwnID, r.UpstreamID = krm.Normalize(name), r.Marks.Identity(name)
	}
}

// Items returns the items of a List, such as a v1 List or a RoleList, and nil for any other document.
func (r *Resource) Items() []*Resource {
	r.itemsOnce.Do(func() {
		if r.List != nil || !IsList(r.value) {
			return
		}
		entries := r.value.Get("items").Items()
		for i, id := range listkeys.Identify(entries, listkeys.Rule{}) {
			item := &Resource{Package: r.Package, Path: r.Path, Index: r.Index, List: r, ItemIndex: i, Doc: r.Doc, Bare: r.Bare}
			item.itemLabel = id.Label(i)
			item.readValue(entries[i].Value)
			r.items = append(r.items, item)
		}
	})
	return r.items
}

// IsList reports whether a value holds resources as its items, as a v1 List or a RoleList does.
func IsList(value *yamldoc.Node) bool {
	return strings.HasSuffix(value.Text("kind"), "List") && slices.ContainsFunc(value.Get("items").Items(), isResource)
}

func isResource(item *yamldoc.Entry) bool {
	_, ok := krm.ID(item.Value)
	return ok
}

// IsNamed reports whether a kind and a name identify the resource, and not only its position.
func (r *Resource) IsNamed() bool { return r.OwnID.Kind != "" }

// IsKptfile reports whether the resource is a Kptfile, at any depth.
func (r *Resource) IsKptfile() bool { return krm.IsKptfile(r.Path) }

// Value returns the value without tracking marks and, for a Kptfile, without what [BookkeepingAt] names.
func (r *Resource) Value() *yamldoc.Node {
	if r == nil {
		return nil
	}
	return r.value
}

// Written returns the value with all of its bookkeeping.
func (r *Resource) Written() *yamldoc.Node {
	if r.List != nil {
		return r.List.value.Get("items").Entries()[r.ItemIndex].Value
	}
	return r.Doc.Root
}

// WithBookkeeping returns an edited [Resource.Value] with what was taken off it put back.
func (r *Resource) WithBookkeeping(value *yamldoc.Node) *yamldoc.Node {
	if value == r.value {
		return r.Written()
	}
	return r.Marks.Restore(r.bookkeeping.Restore(value))
}

// WithBookkeepingAs is like [Resource.WithBookkeeping], but with other marks.
func (r *Resource) WithBookkeepingAs(value *yamldoc.Node, marks krm.Marks) *yamldoc.Node {
	return marks.Restore(r.bookkeeping.Restore(value))
}

// SameText reports whether two documents have the same text, bookkeeping aside.
func (r *Resource) SameText(other *Resource) bool {
	return r != nil && other != nil && r.Bare.Root.Equal(other.Bare.Root) && r.Bare.SameText(other.Bare)
}

// IsOverlaid reports whether another file of the package holds the same resource, as overlays and patches do.
func (r *Resource) IsOverlaid() bool {
	return slices.ContainsFunc(r.Package.Find(r.UpstreamID), func(other *Resource) bool {
		return other.Path != r.Path && other.UpstreamID == r.UpstreamID && other.OwnID.Name == r.OwnID.Name
	})
}

func (r *Resource) sharesUpstreamID() bool {
	return slices.ContainsFunc(r.Package.Find(r.UpstreamID), func(other *Resource) bool {
		return other != r && other.UpstreamID == r.UpstreamID
	})
}

// DocumentPath returns a field's path from the top of the document, which differs for an item of a List.
func (r *Resource) DocumentPath(field regraft.FieldPath) regraft.FieldPath {
	if r.List == nil {
		return field
	}
	if field != "" && field[0] != '[' {
		field = "." + field
	}
	return regraft.FieldPath("items").Item(r.itemLabel) + field
}

// Subject returns the [regraft.Conflict.Subject] of a field. The merge asks upstream's resource, or
// base's if upstream has none. Subjects are stored, so they must stay the same in every release.
func (r *Resource) Subject(field regraft.FieldPath) string { return r.SubjectAfter(nil, field) }

// SubjectAfter returns the subject that a field has once upstream has moved subpackages.
func (r *Resource) SubjectAfter(moves Moves, field regraft.FieldPath) string {
	file := moves.Path(r.Path)
	switch {
	case r.List != nil:
		return r.List.SubjectAfter(moves, r.DocumentPath(field))
	case !r.IsNamed() && r.Index > 0:
		file = fmt.Sprintf("%s#%d", file, r.Index)
	case r.IsNamed() && r.sharesUpstreamID():
		file += "#" + krm.StoredName(r.OwnID)
	case r.IsNamed():
		file = ""
	}
	return krm.Subject(file, r.UpstreamID, field)
}
