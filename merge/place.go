package merge

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// place is a key or an item in a document that is being merged. A nil *place is the whole document.
type place struct {
	model.Place
	parent *place
	// holder is the mapping or list that the place is in, and local is the place's entry on local's side, if any.
	holder nodes
	local  *yamldoc.Entry

	id listkeys.Identity
	// index is the item's position in the result. upstreamIndex is that in upstream or, failing that, in base.
	index, upstreamIndex int
	isGone               bool
}

func (p *place) field(key string, holder nodes, local *yamldoc.Entry) *place {
	holders := [...]*yamldoc.Node{holder.upstream, holder.local, holder.base}
	return &place{Place: model.Place{Parent: p.inModel(), Holders: holders, Key: key}, parent: p, holder: holder, local: local}
}

func (p *place) item(matched model.Item, index int, holder nodes, local *yamldoc.Entry) *place {
	item := p.field("", holder, local)
	item.IsItem, item.id, item.index, item.upstreamIndex = true, matched.ID, index, matched.Upstream
	if matched.Upstream < 0 {
		item.upstreamIndex = max(matched.Base, 0)
	}
	return item
}

func (p *place) inModel() *model.Place {
	if p == nil {
		return nil
	}
	return &p.Place
}

func (p *place) holdsSecret(v nodes) bool {
	return p != nil && model.IsSetToPassword(p.local) || p.inModel().HoldsSecret(v.base, v.upstream, v.local)
}

// paths returns the path in the result, and upstreamPath one that owes nothing to local.
func (p *place) paths() (path, upstreamPath regraft.FieldPath) {
	if p == nil {
		return "", ""
	}
	path, upstreamPath = p.parent.paths()
	if p.IsItem {
		return path.Item(p.id.Label(p.index)), upstreamPath.Item(p.id.Label(p.upstreamIndex))
	}
	return path.Key(p.Key), upstreamPath.Key(p.Key)
}

func (p *place) matches(patterns ...model.Pattern) bool { return p.inModel().Matches(patterns...) }

// isWithin reports whether the place is outer or lies inside it.
func (p *place) isWithin(outer *place) bool {
	return p == outer || p != nil && p.parent.isWithin(outer)
}

// find returns the entry at the place in the merged document or, if it is not there, the nearest that would hold it.
func (p *place) find(root *yamldoc.Node) (entry *yamldoc.Entry, isThere bool) {
	if p == nil {
		return nil, true
	}
	holder, isThere := p.parent.find(root)
	if holder != nil {
		root = holder.Value
	}
	switch {
	case !isThere || root.Alias() != "":
	case p.IsItem && !p.isGone && p.index < len(root.Items()):
		return root.Entries()[p.index], true
	case !p.IsItem && root.Entry(p.Key) != nil:
		return root.Entry(p.Key), true
	}
	return holder, false
}

// edit returns the merged document with another value at the place, if the document has the place.
func (p *place) edit(root *yamldoc.Node, change func(*yamldoc.Node) *yamldoc.Node) *yamldoc.Node {
	if p == nil {
		return change(root)
	}
	entry, isThere := p.find(root)
	if !isThere {
		return root
	}
	return p.parent.edit(root, func(holder *yamldoc.Node) *yamldoc.Node {
		return holder.Replace(slices.Index(holder.Entries(), entry), entry.WithValue(change(entry.Value)))
	})
}

// inLocal returns the entry at the place in local, or the nearest that would hold it.
func (p *place) inLocal() *yamldoc.Entry {
	for ; p != nil; p = p.parent {
		if p.local != nil {
			return p.local
		}
	}
	return nil
}
