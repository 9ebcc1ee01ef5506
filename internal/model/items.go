package model

import (
	"slices"

	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/yamldoc"
)

// AlignItems says which item of the list old is which of the list next. Both stand at a place in r,
// whose kind gives the list's keys. Either list may be absent, and r may be nil if it is not known.
func AlignItems(r *Resource, at *Place, old, next *yamldoc.Node, crds ...*Package) *Alignment {
	var rule listkeys.Rule
	if r != nil && HasMappings(old, next) {
		rule = r.ListRule(at, crds...)
	}
	return align(newList(old.Items(), rule), newList(next.Items(), rule))
}

// OldLabel returns how a field path names an item of the old list.
func (a *Alignment) OldLabel(i int) string { return a.old.ids[i].Label(i) }

// NewLabel returns how a field path names an item of the new list.
func (a *Alignment) NewLabel(j int) string { return a.next.ids[j].Label(j) }

// IsNamed reports whether an item of the old list has a name or a key, as a flag has.
func (a *Alignment) IsNamed(i int) bool {
	id := a.old.ids[i]
	return !id.IsArgument && (id.Name != "" || id.Key != "")
}

// JoinLeftovers also matches, in order, the unmatched items that stand at the same place. That suits
// a list that a function has rewritten, since a function may change what identifies an item.
func (a *Alignment) JoinLeftovers() *Alignment {
	next := 0
	for i, j := range a.Partner {
		if j < 0 && next < len(a.Source) && a.Source[next] < 0 {
			a.join(i, next)
		}
		if a.Partner[i] >= 0 {
			next = a.Partner[i] + 1
		}
	}
	return a
}

// JoinInPlace also matches each unmatched mapping with an unmatched one that has the same position and the same keys.
func (a *Alignment) JoinInPlace() {
	for i, j := range a.Partner {
		if j >= 0 || i >= len(a.Source) || a.Source[i] >= 0 {
			continue
		}
		old, next := a.old.value(i).Fields(), a.next.value(i).Fields()
		if len(old) > 0 && slices.EqualFunc(old, next, func(a, b *yamldoc.Entry) bool { return a.Key == b.Key }) {
			a.join(i, i)
		}
	}
}

// UpdateTo returns want's value in as much of old's spelling, comments included, as can stay.
func UpdateTo(old, want *yamldoc.Node) *yamldoc.Node {
	return old.UpdateMatched(want, func(old, want *yamldoc.Node) []int {
		return AlignItems(nil, nil, old, want).JoinLeftovers().Source
	})
}

// HasMappings reports whether any item of the lists is a mapping. Only such lists can have keys.
func HasMappings(lists ...*yamldoc.Node) bool {
	for _, list := range lists {
		for _, item := range list.Items() {
			if item.Value.Kind == yamldoc.Mapping {
				return true
			}
		}
	}
	return false
}

// ItemLabels returns how a field path names each item of a list whose keys are not known.
func ItemLabels(list *yamldoc.Node) []string {
	labels := make([]string, len(list.Items()))
	for i, id := range listkeys.Identify(list.Items(), listkeys.Rule{}) {
		labels[i] = id.Label(i)
	}
	return labels
}
