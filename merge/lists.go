package merge

import (
	"cmp"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// listItem is one item of a list that is being merged.
type listItem struct {
	place *place
	from  sides[*yamldoc.Entry]
	// merged is nil if the item is not in the result.
	merged *yamldoc.Entry
}

// mergeList merges a list item by item. It returns nil, and reports nothing, if the list is one value.
func (d *document) mergeList(p *place, v nodes) *yamldoc.Node {
	var rule listkeys.Rule
	if model.HasMappings(v.upstream, v.local) {
		rule = d.track.upstream.ListRule(p.inModel(), d.merger.local, d.options.crds)
	} else if p.matches(commands...) && areDifferentPrograms(v) || p.matches("*args") && areDifferentSubcommands(v) {
		return nil
	}
	matched, ok := model.MatchItems(rule, v.base.Items(), v.upstream.Entries(), v.local.Entries())
	if !ok {
		return nil
	}
	slots := make([]slot, len(matched))
	for i, item := range matched {
		slots[i] = slot{base: item.Base, upstream: item.Upstream, local: item.Local, stays: item.Ambiguous, ref: i}
	}
	slots, reordered := arrange(slots, orderingFor(v, itemOrder))
	if reordered {
		d.reportChange(p, v)
	}
	items, count := make([]listItem, len(slots)), 0
	for i, s := range slots {
		from := entriesAt(s, v.base.Items(), v.upstream.Entries(), v.local.Entries())
		at := p.item(matched[s.ref], count, v, from.local)
		items[i] = listItem{at, from, d.mergeEntry(at, from, matched[s.ref].Whole)}
		if items[i].merged != nil {
			count++
		}
	}
	if !isOneSided(v) {
		d.keepFlagsOfArguments(items, slots, matched)
		d.resolveDuplicates(rule, v, items)
	}
	var result collected
	for _, item := range items {
		item.place.index, item.place.isGone = len(result.entries), item.merged == nil
		result.add(item.merged, item.from)
	}
	return d.buildCollection(v, result.entries)
}

// keepFlagsOfArguments brings back a flag that one side deleted, if a conflict has kept its argument.
func (d *document) keepFlagsOfArguments(items []listItem, slots []slot, matched []model.Item) {
	for i := 1; i < len(items); i++ {
		argument, flag := items[i], &items[i-1]
		deletedByOne := (argument.from.upstream == nil) != (argument.from.local == nil)
		if matched[slots[i].ref].ID.IsArgument && slots[i].base > 0 && slots[i-1].base == slots[i].base-1 &&
			deletedByOne && argument.merged != nil && flag.merged == nil {
			d.override(flag, cmp.Or(flag.from.local, flag.from.upstream))
		}
	}
}

// override makes an entry, or nil, the result for an item, and withdraws the changes reported for the item.
func (d *document) override(item *listItem, entry *yamldoc.Entry) {
	item.merged = trackingAnchors(entry)
	d.withdrawChanges(item.place)
}

// claim is a name or a key that only one item of a list may have.
type claim struct{ name, key string }

// claimsOf returns, for each claim, the entries that make it.
func claimsOf(rule listkeys.Rule, entries []*yamldoc.Entry) (owners map[claim][]*yamldoc.Entry, inOrder []claim) {
	owners = map[claim][]*yamldoc.Entry{}
	for i, id := range listkeys.Identify(entries, rule) {
		if !entries[i].Value.Is(yamldoc.Mapping) || rule.NamesRepeat() {
			id.Name = ""
		}
		if rule.Origin == listkeys.FromPipeline {
			id.Key = ""
		}
		for _, c := range []claim{{key: id.Key}, {name: id.Name}} {
			if c != (claim{}) {
				owners[c], inOrder = append(owners[c], entries[i]), append(inOrder, c)
			}
		}
	}
	return owners, inOrder
}

// resolveDuplicates raises a conflict wherever the merge gave two items one name or key that no side has twice.
func (d *document) resolveDuplicates(rule listkeys.Rule, v nodes, items []listItem) {
	asked := map[*listItem]bool{}
	// Each resolution may give an item back an old key, which another item may have taken.
	for {
		duplicates := findDuplicates(rule, v, items)
		if len(duplicates) == 0 {
			return
		}
		for _, pair := range duplicates {
			owner, intruder := pair[0], pair[1]
			values := valuesOf(intruder.from)
			values.local = cmp.Or(owner.from.local, intruder.from.local).Node()
			switch {
			case owner.merged.Value.Equal(intruder.merged.Value):
				intruder.merged = nil
			case !asked[intruder] && d.decideConflict(intruder.place, regraft.Exclusive, values) == regraft.Upstream:
				d.override(owner, owner.from.upstream)
				d.override(intruder, intruder.from.upstream)
			default:
				d.override(intruder, intruder.from.local)
			}
			asked[intruder] = true
		}
	}
}

// findDuplicates returns pairs of items that make one claim, and each item at most once. The first of a
// pair has the claim in local, if either has.
func findDuplicates(rule listkeys.Rule, v nodes, items []listItem) (pairs [][2]*listItem) {
	var entries []*yamldoc.Entry
	itemOf := make(map[*yamldoc.Entry]*listItem, len(items))
	for i, item := range items {
		if item.merged != nil {
			entries, itemOf[item.merged] = append(entries, item.merged), &items[i]
		}
	}
	merged, inOrder := claimsOf(rule, entries)
	if len(merged) == len(inOrder) {
		return nil
	}
	base, _ := claimsOf(rule, v.base.Items())
	upstream, _ := claimsOf(rule, v.upstream.Entries())
	local, _ := claimsOf(rule, v.local.Entries())
	isPaired := map[*listItem]bool{}
	for _, c := range inOrder {
		if len(merged[c]) < 2 || max(len(base[c]), len(upstream[c]), len(local[c])) > 1 {
			continue
		}
		owner, intruder := itemOf[merged[c][0]], itemOf[merged[c][1]]
		if slices.Contains(local[c], intruder.from.local) {
			owner, intruder = intruder, owner
		}
		// Where the flag before an argument changed, local's own item may have a new claim, and must stay.
		if !isPaired[owner] && !isPaired[intruder] && !intruder.merged.Value.Equal(intruder.from.local.Node()) {
			pairs, isPaired[owner], isPaired[intruder] = append(pairs, [2]*listItem{owner, intruder}), true, true
		}
	}
	return pairs
}
