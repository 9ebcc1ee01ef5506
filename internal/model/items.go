package model

import (
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/yamldoc"
)

// AlignItems says which item of the list old is which of the list next. Both stand at a place in r,
// whose kind gives the list's keys. Either list may be absent, and r may be nil if it is not known.
func AlignItems(r *Resource, at *Place, old, next *yamldoc.Node, crds ...*Package) *Alignment {
	var keys []listkeys.Key
	if r != nil && HasMappings(old, next) {
		keys = r.ListKeys(at, crds...)
	}
	return align(newList(old.Items(), keys), newList(next.Items(), keys))
}

// OldLabel returns how a field path names an item of the old list.
func (a *Alignment) OldLabel(i int) string { return a.old.ids[i].Label(i) }

// NewLabel returns how a field path names an item of the new list.
func (a *Alignment) NewLabel(j int) string { return a.next.ids[j].Label(j) }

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

// Item is one item of a list, by its position on each side of a merge. A side that lacks it has -1.
type Item struct {
	Base, Upstream, Local int
	// ID is what identifies the item in upstream or, failing that, in base.
	ID listkeys.Identity
	// Replaced says that a side put another item in its place, so that its fields must not be merged.
	Replaced bool
	// Ambiguous says that another item of local's fitted as well.
	Ambiguous bool
}

// MatchItems returns each item of three versions of a list once: base's, then those that upstream added, then local's.
func MatchItems(keys []listkeys.Key, baseItems, upstreamItems, localItems []*yamldoc.Entry) []Item {
	base, upstream, local := newList(baseItems, keys), newList(upstreamItems, keys), newList(localItems, keys)
	toUpstream, toLocal := align(base, upstream), align(base, local)
	toLocal.dropGuessesAgainst(toUpstream)
	toUpstream.dropGuessesAgainst(toLocal)
	added := alignAdded(toUpstream, toLocal)
	items := make([]Item, 0, len(baseItems)+1)
	for i, id := range base.ids {
		item := Item{
			Base: i, Upstream: toUpstream.Partner[i], Local: toLocal.Partner[i], ID: id,
			Replaced: toUpstream.guesses[i].replaced || toLocal.guesses[i].replaced, Ambiguous: toLocal.guesses[i].tied,
		}
		if item.Upstream >= 0 {
			item.ID = upstream.ids[item.Upstream]
		}
		items = append(items, item)
	}
	for i, source := range toUpstream.Source {
		if source < 0 {
			items = append(items, Item{Base: -1, Upstream: i, Local: added.Partner[i], ID: upstream.ids[i]})
		}
	}
	for i, source := range added.Source {
		if source == -1 {
			items = append(items, Item{Base: -1, Upstream: -1, Local: i})
		}
	}
	return items
}

// ItemLabels returns how a field path names each item of a list whose keys are not known.
func ItemLabels(list *yamldoc.Node) []string {
	labels := make([]string, len(list.Items()))
	for i, id := range listkeys.Identify(list.Items(), nil) {
		labels[i] = id.Label(i)
	}
	return labels
}
