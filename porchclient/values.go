package porchclient

import (
	"slices"
	"strconv"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/yamldoc"
)

// values holds each value of a package's resources under a key that is the same in the package, its
// upstream and whatever Porch renders of it. So several packages can be compared at one place.
type values map[valueKey]value

type valueKey struct {
	// resource has the upstream's names, and no namespace, since that is what renders change most.
	resource regraft.ResourceID
	// occurrence counts the earlier resources with the same names.
	occurrence int
	path       regraft.FieldPath
}

type value struct {
	canonical string
	place     regraft.Location
}

// valuesOf leaves out the root Kptfile, which is bookkeeping, and files that no function sees.
func valuesOf(pkg *regraft.Package) values {
	all, occurrences := values{}, map[regraft.ResourceID]int{}
	for path, file := range pkg.All() {
		parsed := parseResources(path, file)
		if parsed == nil || path == regraft.KptfileName {
			continue
		}
		for _, doc := range parsed.Docs {
			root, marks := krm.TakeMarks(doc.Root)
			if own, isResource := krm.ID(root); isResource {
				id := marks.Identity(own)
				id.Namespace = ""
				all.add(valueKey{resource: id, occurrence: occurrences[id]}, regraft.Location{File: path, Resource: own}, root)
				occurrences[id]++
			}
		}
	}
	return all
}

func (v values) add(key valueKey, place regraft.Location, node *yamldoc.Node) {
	if node.Is(yamldoc.Scalar) {
		place.Path = key.path
		v[key] = value{node.Canonical(), place}
	}
	inner := key
	for _, field := range node.Fields() {
		inner.path = key.path.Key(field.Key)
		v.add(inner, place, field.Value)
	}
	for i, item := range node.Items() {
		switch name := item.Value.Text("name"); {
		case item.Value.Is(yamldoc.Scalar):
			// By value, so that an item that comes before it does not count as a change of it.
			inner.path, place.Path = key.path.Item(item.Value.Canonical()), key.path
			v[inner] = value{item.Value.Canonical(), place}
			continue
		case name != "":
			inner.path = key.path.Item("name=" + name)
		default:
			inner.path = key.path.Item(strconv.Itoa(i))
		}
		v.add(inner, place, item.Value)
	}
}

func (v values) equalAt(other values, key valueKey) bool {
	return v[key].canonical == other[key].canonical
}

// placesWhere returns the places of the values that match, as text for a message, or "" if none does.
func (v values) placesWhere(matches func(valueKey) bool) string {
	const most = 3
	var places []string
	for key, value := range v {
		if matches(key) {
			places = append(places, value.place.String())
		}
	}
	slices.Sort(places)
	return prose.Abridge(slices.Compact(places), most, ", ")
}
