package yamldoc

import (
	"slices"
	"strings"
)

// Anchor returns the node's anchor name, or "".
func (n *Node) Anchor() string {
	if n == nil || n.Alias() != "" {
		return ""
	}
	return n.props().anchor
}

// Alias returns the name of the anchor that the node was written as, or "".
func (n *Node) Alias() string {
	if n == nil {
		return ""
	}
	return n.props().alias
}

// HasAliases reports whether the node is an alias or holds one.
func (n *Node) HasAliases() bool { return n != nil && n.hasAliases }

// WithAnchor returns the node under the given anchor. An alias can have none, and stays as it is.
func (n *Node) WithAnchor(name string) *Node {
	if name == n.props().anchor || n.Alias() != "" {
		return n
	}
	props := *n.props()
	props.anchor, props.text, props.abuts = name, props.tag, false
	if name != "" {
		props.text = strings.TrimSpace("&" + name + " " + props.tag)
	}
	return n.withProps(props)
}

// TrackAnchors marks every alias in the tree, so that [Node.RefreshAliases] gives the alias its anchor's
// new value. An unmarked alias keeps its value, and is expanded if the anchor's value differs.
func (n *Node) TrackAnchors() *Node {
	if n == nil || !n.hasAliases {
		return n
	}
	if n.Alias() != "" {
		props := *n.props()
		props.tracksAnchor = true
		return n.withProps(props)
	}
	return n.mapValues((*Node).TrackAnchors)
}

// RefreshAliases gives each alias that [Node.TrackAnchors] marked the present value of its anchor.
// anchorFor returns the name that an alias's anchor has now, or "" if the alias is to keep its value.
func (n *Node) RefreshAliases(anchorFor func(alias string) string) *Node {
	anchors := map[string]*Node{}
	var refresh func(*Node) *Node
	refresh = func(n *Node) *Node {
		if n.Alias() != "" {
			name := anchorFor(n.Alias())
			if target := anchors[name]; n.props().tracksAnchor && target != nil && (name != n.Alias() || !target.Equal(n)) {
				return target.asAlias(name)
			}
			return n
		}
		n = n.mapValues(refresh)
		if n.props().anchor != "" {
			anchors[n.props().anchor] = n
		}
		return n
	}
	return refresh(n)
}

// WithAnchorsFirst moves each key that uses an alias below the key that has the anchor. One side may
// have reordered the keys while the other added the alias, which would otherwise have to be expanded.
func (n *Node) WithAnchorsFirst() *Node { return n.withAnchorsFirst(map[string]bool{}) }

func (n *Node) withAnchorsFirst(defined map[string]bool) *Node {
	if !n.hasAliases || n.Alias() != "" {
		n.collectAnchors(defined)
		return n
	}
	// waiting holds keys by the position of the last key whose anchor they need.
	waiting, positions := map[int][]*Entry{}, map[string]int{}
	for i, entry := range slices.Backward(n.Fields()) {
		for name := range entry.Value.Anchors() {
			positions[name] = i
		}
	}
	entries := make([]*Entry, 0, n.Len())
	for i, entry := range n.Entries() {
		position := i
		entry.Value.eachAlias(func(name string) {
			if !defined[name] {
				position = max(position, positions[name])
			}
		})
		group := append([]*Entry{entry}, waiting[i]...)
		if position > i {
			waiting[position] = append(waiting[position], group...)
			continue
		}
		for _, ready := range group {
			entries = append(entries, ready.WithValue(ready.Value.withAnchorsFirst(defined)))
		}
	}
	if n.props().anchor != "" {
		defined[n.props().anchor] = true
	}
	return n.WithEntries(entries)
}

func (n *Node) eachAlias(visit func(name string)) {
	if n.Alias() != "" {
		visit(n.Alias())
	} else if n.hasAliases {
		for _, entry := range n.Entries() {
			entry.Value.eachAlias(visit)
		}
	}
}

// Anchors returns the names of the anchors in the tree.
func (n *Node) Anchors() map[string]bool {
	names := map[string]bool{}
	n.collectAnchors(names)
	return names
}

func (n *Node) collectAnchors(names map[string]bool) {
	if name := n.Anchor(); name != "" {
		names[name] = true
	}
	if n.isBlockAsRead() && !n.block.mayHaveAnchors {
		return
	}
	for _, entry := range n.ownEntries() {
		entry.Value.collectAnchors(names)
	}
}

func (n *Node) asAlias(name string) *Node {
	props := *n.props()
	props.alias, props.tracksAnchor = name, false
	alias := n.withProps(props)
	alias.hasAliases, alias.source.text = true, ""
	return alias
}

func (n *Node) mapValues(change func(*Node) *Node) *Node {
	entries := make([]*Entry, n.Len())
	for i, entry := range n.Entries() {
		entries[i] = entry.WithValue(change(entry.Value))
	}
	return n.WithEntries(entries)
}
