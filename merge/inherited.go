package merge

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// A mapping has a key either as its own or from its merge key. One side can change such a value at the anchor and
// the other in the mapping, so that no single line is changed twice.

// decidedField is a key that must have a value in the result, or none, whatever the merged anchors bring.
type decidedField struct {
	place *place
	value *yamldoc.Node
}

// inheritedKey is one key of a mapping on each side.
type inheritedKey struct {
	// values are the key's own or inherited values. sources are the mappings that they are written in.
	values, sources nodes
}

// decideInheritedKeys raises a conflict for each key that the sides set at different places, and adds it to decided.
func (d *document) decideInheritedKeys(p *place, v nodes, decided map[string]regraft.Side) {
	if decided == nil || decided[mergeKey] != "" || v.upstream.Entry(mergeKey) == nil && v.local.Entry(mergeKey) == nil {
		return
	}
	for _, key := range inheritedKeys(v) {
		k := readInheritedKey(v, key)
		if decided[key] != "" || !k.clashes(v) {
			continue
		}
		field := p.field(key, v, v.local.Entry(key))
		decided[key] = d.decideConflict(field, conflictKind(k.values), k.values)
		kept := k.values.local
		if decided[key] == regraft.Upstream {
			kept = k.values.upstream
		}
		d.decidedFields = append(d.decidedFields, decidedField{field, kept})
	}
}

// inheritedKeys returns the keys that some side has from its merge key, each once.
func inheritedKeys(v nodes) (keys []string) {
	isListed := map[string]bool{}
	for _, mapping := range []*yamldoc.Node{v.upstream, v.local, v.base} {
		own := model.IndexFields(mapping.Fields())
		for _, entry := range mapping.MergedFields() {
			if !isListed[entry.Key] && own.Of(entry.Key) < 0 {
				keys, isListed[entry.Key] = append(keys, entry.Key), true
			}
		}
	}
	return keys
}

func readInheritedKey(v nodes, key string) inheritedKey {
	sourceIn := func(mapping *yamldoc.Node) *yamldoc.Node {
		if mapping.Entry(key) != nil {
			return mapping
		}
		inherited := mapping.Entry(mergeKey).Node()
		for _, item := range inherited.Items() {
			if item.Value.Get(key) != nil {
				return item.Value
			}
		}
		if inherited.Get(key) != nil {
			return inherited
		}
		return nil
	}
	return inheritedKey{
		values:  nodes{v.base.Get(key), v.upstream.Get(key), v.local.Get(key)},
		sources: nodes{sourceIn(v.base), sourceIn(v.upstream), sourceIn(v.local)},
	}
}

// clashes reports whether one side's change would be lost, with no conflict at an anchor or at a written key to say so.
func (k inheritedKey) clashes(holder nodes) bool {
	v, from := k.values, k.sources
	inBase, inUpstream, inLocal := from.base != nil && from.base == holder.base, from.upstream == holder.upstream, from.local == holder.local
	switch {
	case v.upstream.Equal(v.local), inUpstream && inLocal:
		return false
	case inBase: // one side deleted the key, and the other now inherits it
		return !inUpstream && !inLocal && (v.upstream == nil || v.local == nil)
	case inUpstream: // a new override hides the other side's change
		return !v.base.Equal(v.local)
	case inLocal:
		return !v.base.Equal(v.upstream)
	}
	// One of several anchors hides another.
	return bothChanged(v) && from.upstream != nil && from.local != nil && from.upstream.Alias() != from.local.Alias() &&
		holder.upstream.Get(mergeKey).Is(yamldoc.Sequence) && holder.local.Get(mergeKey).Is(yamldoc.Sequence)
}

// enforceDecidedFields returns a merged document in which no merge key undoes the decision of a conflict.
func (d *document) enforceDecidedFields(root *yamldoc.Node, v nodes) *yamldoc.Node {
	for _, field := range d.decidedFields {
		root = d.anchors.refreshAliases(field.place.parent.edit(root, field.enforce), v)
	}
	return root
}

func (f decidedField) enforce(mapping *yamldoc.Node) *yamldoc.Node {
	key := f.place.Key
	switch {
	case mapping.Entry(key) != nil || mapping.Get(key).Equal(f.value):
		return mapping
	case f.value != nil:
		return mapping.Set(f.value.WithAnchor(""), key)
	}
	// YAML cannot leave out one inherited key, so the others are written out.
	inherited := yamldoc.NewMapping(mapping.Entry(mergeKey)).MergedFields()
	others := slices.DeleteFunc(inherited, func(entry *yamldoc.Entry) bool { return entry.Key == key })
	return mapping.Set(yamldoc.NewMapping(others...), mergeKey)
}
