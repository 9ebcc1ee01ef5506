package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/kubeschema"
	"github.com/regraft/regraft/internal/yamldoc"
)

// changedByRules returns the fields of a custom resource that differ although a rule "self == oldSelf" holds them.
// As on a server, a rule applies only where both sides have a value, and in a list only if its items have keys.
func changedByRules(schema *kubeschema.Type, old *yamldoc.Node, next *field) (changed []*field) {
	if schema == nil {
		return nil
	}
	old, value := orDefault(schema, old), orDefault(schema, next.value)
	if old == nil || value == nil || old.Equal(value) {
		return nil
	}
	for _, rule := range schema.Rules {
		if keys, isImmutability := heldByRule(rule); isImmutability {
			held := schema
			for _, key := range keys {
				held, _ = held.Field(key)
			}
			if !asStored(held, old.Get(keys...)).Equal(asStored(held, value.Get(keys...))) {
				changed = append(changed, next.at(keys...))
			}
		}
	}
	for _, key := range keysOf(old, value) {
		if below, _ := schema.Field(key); next.parent != nil || key != "status" {
			changed = append(changed, changedByRules(below, old.Get(key), next.at(key))...)
		}
	}
	if schema.ListKeys != nil {
		olds := map[string]*yamldoc.Node{}
		for _, item := range old.Items() {
			olds[listKey(schema, item.Value)] = item.Value
		}
		for _, item := range next.each() {
			if oldItem := olds[listKey(schema, item.value)]; oldItem != nil {
				changed = append(changed, changedByRules(schema.Element(), oldItem, item)...)
			}
		}
	}
	return changed
}

// listKey identifies an item exactly as the API server does, which guesses no rename.
func listKey(list *kubeschema.Type, item *yamldoc.Node) (key string) {
	for _, name := range list.ListKeys {
		schema, _ := list.Element().Field(name)
		key += asStored(schema, item.Get(name)).Canonical()
	}
	return key
}

// heldByRule reads a rule such as "self == oldSelf" or "self.zone == oldSelf.zone", and returns the keys after self.
func heldByRule(rule string) (keys []string, ok bool) {
	left, right, _ := strings.Cut(strings.Join(strings.Fields(rule), ""), "==")
	if strings.HasPrefix(left, "oldSelf") {
		left, right = right, left
	}
	keys = strings.Split(left, ".")
	return keys[1:], keys[0] == "self" && right == "oldSelf"+left[len("self"):] && !strings.ContainsAny(left, "()[]")
}

func orDefault(schema *kubeschema.Type, value *yamldoc.Node) *yamldoc.Node {
	switch {
	case !value.IsNull():
		return value
	case schema != nil:
		return schema.Default
	}
	return nil
}

// asStored returns a value in a form in which equal means equal to a rule: defaults, which the server
// fills in, are left out, and sets are in order.
func asStored(schema *kubeschema.Type, value *yamldoc.Node) *yamldoc.Node {
	switch value = orDefault(schema, value); {
	case value == nil:
		return nil
	case value.Is(yamldoc.Scalar):
		return yamldoc.String(canonicalText(value))
	case value.Is(yamldoc.Sequence):
		var items []*yamldoc.Node
		for _, item := range value.Entries() {
			items = append(items, cmp.Or(asStored(schema.Element(), item.Value), item.Value))
		}
		if schema != nil && schema.IsUnordered {
			slices.SortFunc(items, func(a, b *yamldoc.Node) int { return cmp.Compare(a.Hash(), b.Hash()) })
		}
		return yamldoc.NewSequence(items...)
	}
	var fields []*yamldoc.Entry
	for _, entry := range value.MergedFields() {
		below, _ := schema.Field(entry.Key)
		if stored := asStored(below, entry.Value); !stored.Equal(asStored(below, nil)) {
			fields = append(fields, yamldoc.NewEntry(entry.Key, stored))
		}
	}
	return yamldoc.NewMapping(fields...)
}
