package yamldoc

import "strings"

// Anchor returns the node's anchor name, or "".
func (n *Node) Anchor() string {
	if n == nil || n.alias != "" {
		return ""
	}
	return n.anchor
}

// Alias returns the name of the anchor that the node was written as, or "".
func (n *Node) Alias() string {
	if n == nil {
		return ""
	}
	return n.alias
}

// HasAliases reports whether the node is an alias or holds one.
func (n *Node) HasAliases() bool { return n != nil && n.hasAliases }

// WithAnchor returns the node under the given anchor. An alias can have none, and stays as it is.
func (n *Node) WithAnchor(name string) *Node {
	if name == n.anchor || n.alias != "" {
		return n
	}
	edited := *n
	edited.anchor, edited.properties = name, n.writtenTag
	if name != "" {
		edited.properties = strings.TrimSpace("&" + name + " " + n.writtenTag)
	}
	return &edited
}

// TrackAnchors marks every alias in the tree, so that [Node.RefreshAliases] gives the alias its anchor's
// new value. An unmarked alias keeps its value, and is expanded if the anchor's value differs.
func (n *Node) TrackAnchors() *Node {
	if n == nil || !n.hasAliases {
		return n
	}
	if n.alias != "" {
		tracking := *n
		tracking.tracksAnchor = true
		return &tracking
	}
	return n.mapValues((*Node).TrackAnchors)
}

// RefreshAliases gives each alias that [Node.TrackAnchors] marked the present value of its anchor. Only
// anchors that known also has count, since a new anchor may have the same name by chance.
func (n *Node) RefreshAliases(known *Node) *Node {
	if !n.hasAliases || known == nil {
		return n
	}
	anchors := map[string]*Node{}
	known.collectAnchors(anchors)
	var refresh func(*Node) *Node
	refresh = func(n *Node) *Node {
		if n.alias != "" {
			if target := anchors[n.alias]; n.tracksAnchor && target != nil && !target.Equal(n) {
				return target.asAlias(n.alias)
			}
			return n
		}
		n = n.mapValues(refresh)
		if _, isKnown := anchors[n.anchor]; isKnown {
			anchors[n.anchor] = n
		}
		return n
	}
	return refresh(n)
}

// collectAnchors adds the name of every anchor in the tree, with no value.
func (n *Node) collectAnchors(anchors map[string]*Node) {
	if n.alias != "" {
		return
	}
	if n.anchor != "" {
		anchors[n.anchor] = nil
	}
	for _, entry := range n.Entries {
		entry.Value.collectAnchors(anchors)
	}
}

func (n *Node) asAlias(name string) *Node {
	alias := *n
	alias.alias, alias.tracksAnchor, alias.hasAliases, alias.source = name, false, true, ""
	return &alias
}

func (n *Node) mapValues(change func(*Node) *Node) *Node {
	entries := make([]*Entry, len(n.Entries))
	for i, entry := range n.Entries {
		entries[i] = entry.WithValue(change(entry.Value))
	}
	return n.WithEntries(entries)
}
