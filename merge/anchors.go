package merge

import (
	"cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamldoc"
)

// mergeKey is the key by which a mapping inherits the entries of others.
const mergeKey = "<<"

// mergedAnchors holds the anchored values of a document that both sides have, by each side's name for the anchor.
type mergedAnchors map[string]mergedAnchor

type mergedAnchor struct {
	value *yamldoc.Node
	// onBothSides says that upstream and local both have an anchor on this value.
	onBothSides bool
}

// attach gives a merged value local's anchor, which local's aliases may need, or one that upstream added.
func (a *mergedAnchors) attach(merged *yamldoc.Node, v nodes) *yamldoc.Node {
	upstream, local := v.upstream.Anchor(), v.local.Anchor()
	if upstream == "" && local == "" {
		return merged
	}
	if local != "" || v.base.Anchor() == "" {
		merged = merged.WithAnchor(cmp.Or(local, upstream))
	}
	if *a == nil {
		*a = mergedAnchors{}
	}
	for _, name := range []string{upstream, local} {
		if name != "" {
			(*a)[name] = mergedAnchor{merged, upstream != "" && local != ""}
		}
	}
	return merged
}

// refreshAliases gives the aliases of a merged document the merged values of their anchors.
func (a mergedAnchors) refreshAliases(root *yamldoc.Node, v nodes) *yamldoc.Node {
	if !root.HasAliases() {
		return root
	}
	inBase, inUpstream, inLocal := v.base.Anchors(), v.upstream.Anchors(), v.local.Anchors()
	return root.WithAnchorsFirst().RefreshAliases(func(alias string) string {
		switch merged := a[alias]; {
		case merged.onBothSides && !inLocal[alias]:
			return merged.value.Anchor() // the sides have different names for one anchor
		case inUpstream[alias] && inLocal[alias] && !inBase[alias] && (!merged.onBothSides || merged.value.Anchor() != alias):
			return "" // each side gave this name to another value
		}
		return alias
	})
}

// mergeAlias returns the alias that is the result at a place, or nil if the values there have to be merged.
// An alias counts as it is written: its value is merged where its anchor is.
func (d *document) mergeAlias(p *place, v nodes) *yamldoc.Node {
	base, upstream, local := v.base.Alias(), v.upstream.Alias(), v.local.Alias()
	switch {
	case local != "" && (v.base.Equal(v.upstream) || local == upstream && (v.base == nil || base == local)):
		return v.local.TrackAnchors()
	case local != "" && base == "" && v.base.Equal(v.local) && local != upstream:
		// Local made an alias of the value that upstream changed.
		if d.anchors[local].value.Equal(v.upstream) || d.decideConflict(p, regraft.BothChanged, v) == regraft.Local {
			return v.local.TrackAnchors()
		}
		return v.upstream.TrackAnchors()
	case upstream != "" && base == "" && local == "" && v.local.Anchor() == "" && v.base.Equal(v.local) && v.base.Equal(v.upstream):
		return v.upstream.TrackAnchors()
	}
	return nil
}

// trackingAnchors lets the aliases in what one side alone has take their anchors' merged values.
func trackingAnchors(e *yamldoc.Entry) *yamldoc.Entry {
	if e == nil {
		return nil
	}
	return e.WithValue(e.Value.TrackAnchors())
}
