package yamldoc

import "strings"

// Anchor returns the name that aliases know the node by, or "".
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

// Follow returns the tree with each of its aliases set to take, in [Node.Relink], whatever value
// its anchor has by then. Other aliases keep their value, and are expanded if the anchor's differs.
func (n *Node) Follow() *Node {
	if n == nil || !n.hasAliases {
		return n
	}
	if n.alias != "" {
		following := *n
		following.follows = true
		return &following
	}
	return n.mapValues((*Node).Follow)
}

// Relink gives the aliases that follow their anchor its present value, provided that the anchor
// is also one of known's. Another anchor of that name may be a namesake.
func (n *Node) Relink(known *Node) *Node {
	if !n.hasAliases || known == nil {
		return n
	}
	anchors := map[string]*Node{}
	known.noteAnchors(anchors)
	var relink func(*Node) *Node
	relink = func(n *Node) *Node {
		if n.alias != "" {
			if target := anchors[n.alias]; n.follows && target != nil && !target.Equal(n) {
				return target.asAlias(n.alias)
			}
			return n
		}
		n = n.mapValues(relink)
		if _, isKnown := anchors[n.anchor]; isKnown {
			anchors[n.anchor] = n
		}
		return n
	}
	return relink(n)
}

// noteAnchors adds the name of every anchor in the tree, with no value.
func (n *Node) noteAnchors(anchors map[string]*Node) {
	if n.alias != "" {
		return
	}
	if n.anchor != "" {
		anchors[n.anchor] = nil
	}
	for _, entry := range n.Entries {
		entry.Value.noteAnchors(anchors)
	}
}

func (n *Node) asAlias(name string) *Node {
	alias := *n
	alias.alias, alias.follows, alias.hasAliases, alias.source = name, false, true, ""
	return &alias
}

func (n *Node) mapValues(change func(*Node) *Node) *Node {
	entries := make([]*Entry, len(n.Entries))
	for i, entry := range n.Entries {
		entries[i] = entry.WithValue(change(entry.Value))
	}
	return n.WithEntries(entries)
}
